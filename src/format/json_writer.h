/* Writes JSON: a row of cells as an object, and the pieces that one is made of. */
#pragma once

#include "format/format.h"

/* The `write_row` of a format that holds JSON. It writes one object, and fails for text that is not
 * UTF-8. */
mr_status mr_write_json_row(const mr_row_style *style, const mr_cell *cells, size_t count,
                            mr_buffer *out, mr_error *err);

/* Appends a JSON string. Text that is not UTF-8, apart from lone surrogates, fails. */
mr_status mr_write_json_text(mr_buffer *out, mr_bytes text, mr_error *err);
/* Appends the escape for a quote, a backslash or a control character. */
void mr_write_json_escape(uint8_t byte, mr_buffer *out);
/* Appends the text of an MR_CELL_NUMBER as JSON. */
void mr_write_json_number(mr_buffer *out, mr_bytes text);
/* Appends a JSON value, less its line ends. */
void mr_write_json_on_one_line(mr_bytes json, mr_buffer *out);
/* Appends the inside of a JSON string that stands for any bytes. One that is no part of a UTF-8
 * character becomes an escape from \udc80 to \udcff, as under Python's "surrogateescape". */
void mr_write_json_bytes(mr_bytes bytes, mr_buffer *out);
/* Appends a member's name and colon to an open object, after a comma unless it is the first. */
void mr_write_json_name(mr_bytes name, mr_buffer *out);
