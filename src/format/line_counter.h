/* Counts the lines of a file's content. */
#pragma once

#include "base/error.h"
#include "job/job.h"

/* Remembers how far a plain file's lines have been counted. Starts zeroed. */
typedef struct {
    const mr_input_file *input;
    uint64_t offset, lines;
} mr_line_counter;

/* The lines that end in a piece of the file's content. */
uint64_t mr_count_lines(const mr_input_file *input, const mr_format_spec *format, mr_bytes text);

/* The number, from 1, of the line at `offset`, found by reading up to there; 0 if reading fails. */
uint64_t mr_line_number(mr_line_counter *counter, const mr_input_file *input,
                        const mr_format_spec *format, uint64_t offset);
