#include "format/number_columns.h"

#include "base/text.h"

bool mr_is_printed_number(mr_bytes text, char point) {
    if (mr_bytes_equal(text, mr_str("NaN"))) return true;
    mr_take_byte(&text, '-');
    if (mr_bytes_equal(text, mr_str("Infinity"))) return true;
    const mr_bytes whole = mr_take_digits(&text);
    if (whole.size == 0 || (whole.size > 1 && *whole.data == '0')) return false;
    if (mr_take_byte(&text, point) && mr_take_digits(&text).size == 0) return false;
    if (!mr_take_byte(&text, 'e')) return text.size == 0;
    const bool has_sign = mr_take_byte(&text, '+') || mr_take_byte(&text, '-');
    return has_sign && mr_take_digits(&text).size > 0 && text.size == 0;
}

static void mark_number(const mr_format_spec *format, mr_cell *cell) {
    if (cell->text.size == 0 || mr_is_printed_number(cell->text, mr_format_point(format)))
        cell->kind = MR_CELL_NUMBER;
}

void mr_mark_numbers(const mr_format_spec *format, mr_cell *cells, size_t count) {
    for (size_t i = 0; i < format->n_number_columns; i++)
        if (format->number_columns[i] < count)
            mark_number(format, &cells[format->number_columns[i]]);
}

void mr_mark_number(const mr_format_spec *format, size_t column, mr_cell *cell) {
    for (size_t i = 0; i < format->n_number_columns; i++)
        if (format->number_columns[i] == column) mark_number(format, cell);
}
