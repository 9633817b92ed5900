/* Rewrites the records of a result as --output-format asks. Rows and JSON are converted cell by
 * cell. Lines and pairs are cut at their tabs.
 * Call order: start, convert (any number), free. */
#pragma once

#include "format/converter.h"

typedef struct {
    const mr_job *job;
    mr_converter converter;
    mr_cell_list cells; /* Of a line or a pair. */
    mr_buffer line;
} mr_result_format;

/* Borrows the job, which has a `result_shape`. */
void mr_result_format_start(mr_result_format *format, const mr_job *job);
/* Says that the records do have the titles that were planned. Until then, cells have only numbers.
 */
void mr_result_format_use_titles(mr_result_format *format);
/* Lends a record's new text, with no ending, until the next call. */
mr_status mr_result_format_convert(mr_result_format *format, mr_bytes key, mr_bytes value,
                                   mr_bytes *out, mr_error *err);
/* Accepts a zeroed one. */
void mr_result_format_free(mr_result_format *format);
