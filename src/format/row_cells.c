#include "format/row_cells.h"

#include "base/memory.h"
#include "format/csv.h"

#include <stdlib.h>

static mr_bytes take_cell(mr_row_cells *row, const mr_format_spec *format, mr_bytes *rest) {
    const char separator = mr_format_separator(format);
    if (mr_format_quotes_fields(format))
        return mr_take_field(rest, mr_row_syntax_of(format), &row->room);
    const mr_bytes whole = *rest;
    const char *end = memchr(whole.data, separator, whole.size);
    *rest = end ? mr_bytes_between(end + 1, whole.data + whole.size) : MR_NO_VALUE;
    return end ? mr_bytes_between(whole.data, end) : whole;
}

mr_status mr_row_cells_cut(mr_row_cells *row, const mr_format_spec *format, mr_bytes record,
                           mr_error *err) {
    if (mr_format_holds_json(format))
        return mr_error_set(err, MR_APP_FAILED, "JSON cannot be cut into cells");
    row->count = row->room.size = 0;
    mr_buffer_reserve(&row->room, record.size);
    while (record.data) {
        if (row->count == row->capacity) {
            row->capacity = 2 * row->capacity + 2;
            row->cells = mr_resize(row->cells, row->capacity, sizeof *row->cells);
        }
        row->cells[row->count++] = (mr_cell){take_cell(row, format, &record), MR_CELL_TEXT};
    }
    return MR_OK;
}

void mr_row_cells_free(mr_row_cells *row) {
    free(row->cells);
    mr_buffer_free(&row->room);
}
