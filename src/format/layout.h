/* Settles what the options leave open about how a file is read: its framing by its suffix, and its
 * separator, quoting and titles by its first rows and the fields that the job names.
 *
 * The answer depends on nothing else, so every task that reads a part of the file agrees. */
#pragma once

#include "format/format.h"

/* The format that a path's suffix stands for, behind any codec's; or MR__FRAMING__AS_APP. */
Mr__Framing mr_framing_by_name(const char *path);
/* Turns TSV into CSV that keeps its separator, so that fields may be quoted. */
void mr_layout_allow_quotes(mr_format_spec *format);
/* How a file that has no shape is read, as far as its name tells. It borrows from `format`. */
mr_format_spec mr_layout_by_name(const mr_format_spec *format, const mr_input_file *file);
/* Lets a result's part be Parquet by its name. Its shape is that of the records within. */
void mr_layout_of_part(mr_format_spec *format, const mr_input_file *file);

/* Whether a file's first rows have a say in how it is read. */
bool mr_layout_needs_rows(const mr_format_spec *format, const mr_input_file *file);

/* What stands above a file's titles or its first record. */
typedef struct {
    size_t size, rows;
} mr_preamble;

/* Completes a format that came from mr_layout_by_name. `head` is the start of the content, after
 * any rows that the options skip. What cannot be read for certain is MR_BAD_INPUT. */
mr_status mr_layout_by_rows(mr_format_spec *format, const mr_input_file *file, mr_bytes head,
                            mr_preamble *out, mr_error *err);
