/* Opens some of a round's files before any task does, to learn early what their heads say. Every
 * task finds the same for itself, so the files that are left out are read as rightly. */
#pragma once

#include "format/inputs.h"

/* Refuses a file that cannot be read for certain, and sets `needs_scan` where it is so. Appends a
 * line to `remarks` for each way of reading that the options alone would not have led to. */
mr_status mr_inputs_read_heads(mr_inputs *inputs, const mr_format_spec *format, mr_buffer *remarks,
                               mr_error *err);
