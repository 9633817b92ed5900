/* Reads any format whose records lie end to end in the content, and are measured by its `extent`.
 */
#pragma once

#include "format/format.h"

/* The `open` of such a format. It also reads the byte order mark, skipped rows and header. */
mr_status mr_text_open(mr_reader *reader, uint64_t offset, uint64_t length, mr_error *err);
/* The `next` of such a format. */
mr_status mr_text_next(mr_reader *reader, mr_chunk *out, mr_error *err);

/* Measures something at the front of a text, as mr_record_extent does. */
typedef size_t mr_measure_fn(const mr_format_spec *format, mr_bytes text, bool is_last);
/* Reads until `measure` finds something. *size is 0 only if the content ends first. */
mr_status mr_text_read_until(mr_reader *reader, const mr_format_spec *format,
                             mr_measure_fn *measure, size_t *size, mr_error *err);
