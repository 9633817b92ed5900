/* Finds the files that -input names, by Hadoop's rules. */
#pragma once

#include "compat/streaming_options.h"

/* Appends tidy paths to the step's inputs, in input order. Never enters settings->output, which is
 * a tidy path too. The caller frees them, even on failure. */
mr_status mr_streaming_list_inputs(const mr_streaming_options *options, const char *working_folder,
                                   mr_settings *settings, mr_error *err);
