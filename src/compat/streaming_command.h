/* Turns the text of a -mapper, -combiner or -reducer into a program and its arguments. */
#pragma once

#include "compat/streaming_shipment.h"

/* `option` is for messages. Adds the files that the command names to `shipment`. The caller frees
 * out->argv and its strings, even on failure. */
mr_status mr_streaming_command_parse(const char *option, const char *text,
                                     const mr_strings *lone_files, mr_shipment *shipment,
                                     mr_command *out, mr_error *err);
