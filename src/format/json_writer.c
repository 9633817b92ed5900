#include "format/json_writer.h"

#include "base/log.h"
#include "base/text.h"
#include "format/cells.h"

#include <utf8proc.h>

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

mr_status mr_write_json_text(mr_buffer *out, mr_bytes text, mr_error *err) {
    mr_buffer_append_byte(out, '"');
    for (mr_bytes rest = text; rest.size > 0;) {
        size_t size = 0;
        while (size < rest.size && mr_is_plain_in_json(rest.data[size])) size++;
        mr_buffer_append(out, (mr_bytes){rest.data, size});
        if (size == 0) size = append_json_character(out, rest);
        if (size == 0)
            return mr_error_set(err, MR_BAD_INPUT,
                                "%s is not UTF-8, so JSON cannot hold it; name the input's "
                                "encoding, as in --encoding windows-1252",
                                mr_quote(text).text);
        rest = mr_bytes_after(rest, size);
    }
    mr_buffer_append_byte(out, '"');
    return MR_OK;
}

/* The size of the run at the front that a JSON string holds as it is. */
static size_t plain_size(mr_bytes text) {
    size_t size = 0;
    for (;;) {
        while (size < text.size && mr_is_plain_in_json(text.data[size])) size++;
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
    if (out->data[out->size - 1] != '{') mr_buffer_append_byte(out, ',');
    mr_buffer_append_byte(out, '"');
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
    if (!mr_bytes_hold(json, '\n') && !mr_bytes_hold(json, '\r')) {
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
    const mr_bytes text = mr_cell_text(cell);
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
    mr_buffer_append_byte(out, '{');
    const size_t start = out->size;
    for (size_t i = 0; i < count; i++) {
        if (cells[i].kind == MR_CELL_ABSENT) continue;
        if (out->size > start) mr_buffer_append_byte(out, ',');
        if (i < style->title_count)
            MR_TRY(mr_write_json_text(out, style->titles[i], err));
        else
            mr_buffer_printf(out, "\"%zu\"", i + 1);
        mr_buffer_append_byte(out, ':');
        mr_cell cell = cells[i];
        if (style->format->is_typed && cell.kind == MR_CELL_NULL && cell.text.size > 0)
            cell.kind = MR_CELL_NUMBER; /* Python tells NaN from None. */
        MR_TRY(append_json_value(out, cell, err));
    }
    mr_buffer_append_byte(out, '}');
    return MR_OK;
}
