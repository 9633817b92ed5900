#include "format/row_writers.h"

#include "base/decimal.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/scan.h"
#include "format/csv.h"

#include <stdlib.h>
#include <utf8proc.h>

static void append_byte(mr_buffer *out, char byte) {
    *mr_buffer_reserve(out, 1) = byte;
    out->size++;
}

static mr_bytes text_of(mr_cell cell) {
    bool has_text = cell.kind != MR_CELL_NULL && cell.kind != MR_CELL_ABSENT && cell.text.data;
    return has_text ? cell.text : mr_str("");
}

/* As text_of, but a number gets the format's decimal comma, so that it is read back the same. */
static mr_bytes table_text_of(const mr_format_spec *format, mr_cell cell, mr_number_text *room) {
    const mr_bytes text = text_of(cell);
    if (!format->decimal_comma || cell.kind != MR_CELL_NUMBER || text.size > sizeof room->text)
        return text;
    char *point = memchr(memcpy(room->text, text.data, text.size), '.', text.size);
    if (point) *point = ',';
    return (mr_bytes){room->text, text.size};
}

static bool holds(mr_bytes text, char byte) {
    return memchr(text.data, byte, text.size);
}

static void append_escaped(mr_buffer *out, mr_bytes text, char escape) {
    append_byte(out, '"');
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '"' || text.data[i] == escape) append_byte(out, escape);
        append_byte(out, text.data[i]);
    }
    append_byte(out, '"');
}

mr_status mr_write_csv_row(const mr_row_style *style, const mr_cell *cells, size_t count,
                           mr_buffer *out, mr_error *err) {
    const char separator = mr_format_separator(style->format);
    const mr_bytes escape = mr_from_binary(style->format->escape);
    bool is_blank = true;
    for (size_t i = 0; i < count && is_blank; i++) is_blank = text_of(cells[i]).size == 0;
    if (is_blank) mr_buffer_append(out, mr_str("\"\"")); /* A reader passes over a blank row. */
    for (size_t i = 0; i < count; i++) {
        mr_number_text room;
        const mr_bytes text = table_text_of(style->format, cells[i], &room);
        if (i > 0) append_byte(out, separator);
        if (escape.size > 0 && (holds(text, '"') || holds(text, *escape.data)))
            append_escaped(out, text, *escape.data);
        else
            mr_csv_append_field(out, text, separator);
    }
    return MR_OK;
}

/* Whether the first cell could be taken for one in quotes, which a later cell might seem to close.
 */
static bool seems_quoted(const mr_cell *cells, size_t count, char separator) {
    const mr_bytes text = text_of(cells[0]);
    if (mr_bytes_start_with(text, mr_str("\"\"\""))) return true;
    if (!mr_bytes_start_with(text, mr_str("\"")) || mr_count_byte(text, '"') % 2 == 0) return false;
    for (size_t i = 1; i < count; i++)
        if (holds(text_of(cells[i]), '"') || mr_holds_break(text_of(cells[i]), separator))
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
                                holds(text, separator) ? "the separator" : "a line end");
        if (i > 0) append_byte(out, separator);
        if (has_break ||
            (style->format->quotes_breaks && seems_quoted(cells + i, count - i, separator)))
            mr_csv_append_field(out, text, separator);
        else
            mr_buffer_append(out, text);
    }
    return MR_OK;
}

void mr_write_json_escape(uint8_t byte, mr_buffer *out) {
    static const char SPECIAL[] = "\"\\\n\r\t", LETTERS[] = "\"\\nrt",
                      DIGITS[] = "0123456789abcdef";
    const char *special = memchr(SPECIAL, byte, sizeof SPECIAL - 1);
    const char escape[] = {'\\',
                           special ? LETTERS[special - SPECIAL] : 'u',
                           '0',
                           '0',
                           DIGITS[byte >> 4],
                           DIGITS[byte & 0xf]};
    mr_buffer_append(out, (mr_bytes){escape, special ? 2 : sizeof escape});
}

/* Appends the character at the front, and returns its size: 0 if it is not UTF-8. A lone surrogate,
 * which only JSON can have brought, goes back to being an escape. */
static size_t append_json_character(mr_buffer *out, mr_bytes text) {
    const uint8_t *at = (const uint8_t *)text.data;
    if (*at < ' ' || *at == '"' || *at == '\\') {
        mr_write_json_escape(*at, out);
        return 1;
    }
    if (text.size >= 3 && at[0] == 0xed && (at[1] & 0xe0) == 0xa0 && (at[2] & 0xc0) == 0x80) {
        mr_buffer_printf(out, "\\u%04x", 0xd000 | (at[1] & 0x3f) << 6 | (at[2] & 0x3f));
        return 3;
    }
    utf8proc_int32_t character;
    const utf8proc_ssize_t size = utf8proc_iterate(at, (utf8proc_ssize_t)text.size, &character);
    if (size <= 0) return 0;
    mr_buffer_append(out, (mr_bytes){text.data, (size_t)size});
    return (size_t)size;
}

static bool is_plain_ascii(char byte) {
    return (uint8_t)byte >= ' ' && (uint8_t)byte < 0x80 && byte != '"' && byte != '\\';
}

mr_status mr_write_json_text(mr_buffer *out, mr_bytes text, mr_error *err) {
    append_byte(out, '"');
    for (mr_bytes rest = text; rest.size > 0;) {
        size_t size = 0;
        while (size < rest.size && is_plain_ascii(rest.data[size])) size++;
        mr_buffer_append(out, (mr_bytes){rest.data, size});
        if (size == 0) size = append_json_character(out, rest);
        if (size == 0)
            return mr_error_set(err, MR_BAD_INPUT,
                                "%s is not UTF-8, so JSON cannot hold it; name the input's "
                                "encoding, as in --encoding windows-1252",
                                mr_quote(text).text);
        rest = mr_bytes_after(rest, size);
    }
    append_byte(out, '"');
    return MR_OK;
}

/* The size of the run at the front that a JSON string holds as it is. */
static size_t plain_size(mr_bytes text) {
    size_t size = 0;
    for (;;) {
        while (size < text.size && is_plain_ascii(text.data[size])) size++;
        if (size == text.size || (uint8_t)text.data[size] < 0x80) return size;
        utf8proc_int32_t character;
        const utf8proc_ssize_t length = utf8proc_iterate(
            (const uint8_t *)text.data + size, (utf8proc_ssize_t)(text.size - size), &character);
        if (length <= 0) return size;
        size += (size_t)length;
    }
}

void mr_write_json_bytes(mr_bytes bytes, mr_buffer *out) {
    static const char DIGITS[] = "0123456789abcdef";
    while (bytes.size > 0) {
        const size_t size = plain_size(bytes);
        mr_buffer_append(out, (mr_bytes){bytes.data, size});
        if (size == bytes.size) return;
        const uint8_t byte = (uint8_t)bytes.data[size];
        const char escape[] = {'\\', 'u', 'd', 'c', DIGITS[byte >> 4], DIGITS[byte & 0xf]};
        if (byte < 0x80)
            append_json_character(out, mr_bytes_after(bytes, size));
        else
            mr_buffer_append(out, (mr_bytes){escape, sizeof escape});
        bytes = mr_bytes_after(bytes, size + 1);
    }
}

void mr_write_json_name(mr_bytes name, mr_buffer *out) {
    assert(out->size > 0);
    if (out->data[out->size - 1] != '{') append_byte(out, ',');
    append_byte(out, '"');
    mr_write_json_bytes(name, out);
    mr_buffer_append(out, mr_str("\":"));
}

/* JSON has no decimal comma, and no infinity but the one that Python writes. */
void mr_write_json_number(mr_buffer *out, mr_bytes text) {
    static const char *const SPELLINGS[][2] = {
        {"inf", "Infinity"}, {"-inf", "-Infinity"}, {"nan", "null"}, {"", "null"}};
    for (size_t i = 0; i < MR_COUNT(SPELLINGS); i++)
        if (mr_bytes_equal(text, mr_str(SPELLINGS[i][0]))) text = mr_str(SPELLINGS[i][1]);
    mr_buffer_append(out, text);
    char *comma = memchr(out->data + out->size - text.size, ',', text.size);
    if (comma) *comma = '.';
}

/* A line end in JSON is never within a string, so it is only layout. */
void mr_write_json_on_one_line(mr_bytes json, mr_buffer *out) {
    if (!holds(json, '\n') && !holds(json, '\r')) {
        mr_buffer_append(out, json);
        return;
    }
    char *to = mr_buffer_reserve(out, json.size);
    const char *start = to;
    for (size_t i = 0; i < json.size; i++)
        if (json.data[i] != '\n' && json.data[i] != '\r') *to++ = json.data[i];
    out->size += (size_t)(to - start);
}

static mr_status append_json_value(mr_buffer *out, mr_cell cell, mr_error *err) {
    const mr_bytes text = text_of(cell);
    if (cell.kind == MR_CELL_NUMBER)
        mr_write_json_number(out, text);
    else if (cell.kind == MR_CELL_JSON)
        mr_write_json_on_one_line(text, out);
    else if (cell.kind == MR_CELL_NULL || (cell.kind == MR_CELL_EMPTY && text.size > 0))
        mr_buffer_append(out, mr_str("null"));
    else
        return mr_write_json_text(out, text, err);
    return MR_OK;
}

mr_status mr_write_json_row(const mr_row_style *style, const mr_cell *cells, size_t count,
                            mr_buffer *out, mr_error *err) {
    append_byte(out, '{');
    const size_t start = out->size;
    for (size_t i = 0; i < count; i++) {
        if (cells[i].kind == MR_CELL_ABSENT) continue;
        if (out->size > start) append_byte(out, ',');
        if (i < style->title_count)
            MR_TRY(mr_write_json_text(out, style->titles[i], err));
        else
            mr_buffer_printf(out, "\"%zu\"", i + 1);
        append_byte(out, ':');
        mr_cell cell = cells[i];
        if (style->format->is_typed && cell.kind == MR_CELL_NULL && cell.text.size > 0)
            cell.kind = MR_CELL_NUMBER; /* Python tells NaN from None. */
        MR_TRY(append_json_value(out, cell, err));
    }
    append_byte(out, '}');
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
