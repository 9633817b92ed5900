/* Turns a record's offset into the place where a person would look for it. */
#pragma once

#include "job/job.h"

/* Remembers how far a plain file's lines have been counted. Starts zeroed. */
typedef struct {
    const mr_input_file *input;
    uint64_t offset, lines;
} mr_line_counter;

/* The lines that end in a piece of the file's content. */
uint64_t mr_count_lines(const mr_input_file *input, const mr_format_spec *format, mr_bytes text);

/* "PATH:LINE", found by reading the content up to `offset`. For fixed-size records the number is
 * the record's. Just "PATH" for a whole file, or if reading fails. The caller frees it. */
char *mr_input_locate(mr_line_counter *counter, const mr_input_file *input,
                      const mr_format_spec *format, uint64_t offset);
