/* Writes a row of cells in a format, and has the `write_row` of those that are tables. */
#pragma once

#include "format/format.h"

/* Quotes a cell only if it would not be read back the same without. */
mr_status mr_write_csv_row(const mr_row_style *style, const mr_cell *cells, size_t count,
                           mr_buffer *out, mr_error *err);
/* Writes cells as they are. One that holds the separator or a line end fails, unless the format
 * has `quotes_breaks`. */
mr_status mr_write_plain_row(const mr_row_style *style, const mr_cell *cells, size_t count,
                             mr_buffer *out, mr_error *err);

/* Appends a row as the style's format has it, with no ending. A failure is MR_BAD_INPUT. */
mr_status mr_write_row(const mr_row_style *style, const mr_cell *cells, size_t count,
                       mr_buffer *out, mr_error *err);
/* Appends the style's titles as a row. */
mr_status mr_write_titles(const mr_row_style *style, mr_buffer *out, mr_error *err);
