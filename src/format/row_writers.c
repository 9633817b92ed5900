#include "format/row_writers.h"

#include "base/decimal.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/scan.h"
#include "format/cells.h"
#include "format/csv.h"

#include <stdlib.h>

/* As mr_cell_text, but a number gets the format's decimal comma, so that it is read back the same.
 */
static mr_bytes table_text_of(const mr_format_spec *format, mr_cell cell, mr_number_text *room) {
    const mr_bytes text = mr_cell_text(cell);
    if (!format->decimal_comma || cell.kind != MR_CELL_NUMBER || text.size > sizeof room->text)
        return text;
    char *point = memchr(memcpy(room->text, text.data, text.size), '.', text.size);
    if (point) *point = ',';
    return (mr_bytes){room->text, text.size};
}

static void append_escaped(mr_buffer *out, mr_bytes text, char escape) {
    mr_buffer_append_byte(out, '"');
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '"' || text.data[i] == escape) mr_buffer_append_byte(out, escape);
        mr_buffer_append_byte(out, text.data[i]);
    }
    mr_buffer_append_byte(out, '"');
}

mr_status mr_write_csv_row(const mr_row_style *style, const mr_cell *cells, size_t count,
                           mr_buffer *out, mr_error *err) {
    const char separator = mr_format_separator(style->format);
    const mr_bytes escape = mr_from_binary(style->format->escape);
    bool is_blank = true;
    for (size_t i = 0; i < count && is_blank; i++) is_blank = mr_cell_text(cells[i]).size == 0;
    if (is_blank) mr_buffer_append(out, mr_str("\"\"")); /* A reader passes over a blank row. */
    for (size_t i = 0; i < count; i++) {
        mr_number_text room;
        const mr_bytes text = table_text_of(style->format, cells[i], &room);
        if (i > 0) mr_buffer_append_byte(out, separator);
        if (escape.size > 0 && (mr_bytes_hold(text, '"') || mr_bytes_hold(text, *escape.data)))
            append_escaped(out, text, *escape.data);
        else
            mr_csv_append_field(out, text, separator);
    }
    return MR_OK;
}

/* Whether the first cell could be taken for one in quotes, which a later cell might seem to close.
 */
static bool seems_quoted(const mr_cell *cells, size_t count, char separator) {
    const mr_bytes text = mr_cell_text(cells[0]);
    if (mr_bytes_start_with(text, mr_str("\"\"\""))) return true;
    if (!mr_bytes_start_with(text, mr_str("\"")) || mr_count_byte(text, '"') % 2 == 0) return false;
    for (size_t i = 1; i < count; i++)
        if (mr_bytes_hold(mr_cell_text(cells[i]), '"') ||
            mr_holds_break(mr_cell_text(cells[i]), separator))
            return true;
    return false;
}

mr_status mr_write_plain_row(const mr_row_style *style, const mr_cell *cells, size_t count,
                             mr_buffer *out, mr_error *err) {
    const char separator = mr_format_separator(style->format);
    for (size_t i = 0; i < count; i++) {
        mr_number_text room;
        const mr_bytes text = table_text_of(style->format, cells[i], &room);
        const bool has_break = mr_holds_break(text, separator);
        if (has_break && !style->format->quotes_breaks)
            return mr_error_set(err, MR_BAD_INPUT,
                                "the value %s holds %s, which text without quotes, such as TSV, "
                                "cannot; give --output-format csv or jsonl",
                                mr_quote(text).text,
                                mr_bytes_hold(text, separator) ? "the separator" : "a line end");
        if (i > 0) mr_buffer_append_byte(out, separator);
        if (has_break ||
            (style->format->quotes_breaks && seems_quoted(cells + i, count - i, separator)))
            mr_csv_append_field(out, text, separator);
        else
            mr_buffer_append(out, text);
    }
    return MR_OK;
}

mr_status mr_write_row(const mr_row_style *style, const mr_cell *cells, size_t count,
                       mr_buffer *out, mr_error *err) {
    const mr_format *kind = mr_text_format_of(style->format);
    if (kind->write_row) return kind->write_row(style, cells, count, out, err);
    if (mr_format_quotes_fields(style->format))
        return mr_write_csv_row(style, cells, count, out, err);
    return mr_write_plain_row(style, cells, count, out, err);
}

mr_status mr_write_titles(const mr_row_style *style, mr_buffer *out, mr_error *err) {
    mr_cell *cells = mr_alloc(style->title_count, sizeof *cells);
    for (size_t i = 0; i < style->title_count; i++)
        cells[i] = (mr_cell){style->titles[i], MR_CELL_TEXT};
    mr_status status = mr_write_row(style, cells, style->title_count, out, err);
    free(cells);
    return status;
}
