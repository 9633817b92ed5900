/* Finds the files that -input names, by Hadoop's rules. */
#pragma once

#include "compat/streaming_options.h"

/* Appends tidy paths, in input order, and never enters `output`, which is a tidy path too. The
 * caller frees them, even on failure. */
mr_status mr_streaming_list_inputs(const mr_streaming_options *options, const char *working_folder,
                                   const char *output, mr_strings *files, mr_error *err);
