/* Turns a record's offset into the place where a person would look for it. */
#pragma once

#include "format/format.h"

/* "PATH:NUMBER", or "PATH" if the number is 0. The caller frees it. */
char *mr_place_name(const mr_input_file *input, uint64_t number);

/* "PATH:LINE", found by reading the file. For fixed-size and framed records the number is the
 * record's. Just "PATH" for a whole file, or if reading fails. The caller frees it. */
char *mr_input_locate(mr_line_counter *counter, const mr_input_file *input,
                      const mr_format_spec *format, uint64_t offset);
