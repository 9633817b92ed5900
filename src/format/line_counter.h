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

/* The records in some whole ones, or in one damaged one. */
uint64_t mr_count_records(const mr_format_spec *format, mr_bytes text);
/* As mr_line_number, for the record that starts at `offset`. The counter then counts records. */
uint64_t mr_record_number(mr_line_counter *counter, const mr_input_file *input,
                          const mr_format_spec *format, uint64_t offset);
