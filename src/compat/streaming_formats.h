/* How a job's records are read and written: in its inputs, its commands' pipes and its parts. */
#pragma once

#include "compat/streaming_options.h"

/* Sets how files become records, and what of a record the mapper gets. The caller frees
 * commands->input. */
mr_status mr_streaming_input_format(const mr_streaming_options *options, bool has_map_command,
                                    mr_settings *settings, mr_commands *commands, mr_error *err);
/* Sets how the lines to and from a command are joined and cut. The caller frees
 * command->output. */
mr_status mr_streaming_pipe_format(const mr_streaming_options *options, mr_phase phase,
                                   mr_command *command, mr_error *err);
mr_status mr_streaming_output_format(const mr_streaming_options *options, mr_settings *settings,
                                     mr_error *err);
