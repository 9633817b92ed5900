#include "format/typed/output.h"

#include "base/base64.h"
#include "base/log.h"
#include "format/json_text.h"
#include "format/json_writer.h"
#include "parquet/json_cursor.h"

static const char ADVICE[] =
    "write it as JSON Lines or Parquet, with format=\"jsonl\" or format=\"parquet\"";

/* The letter after a string's mark, or 0 if it has none. */
static char mark_of(mr_bytes string) {
    const mr_bytes mark = mr_str(MR_TYPED_MARK);
    if (string.size < mark.size + 2 || !mr_bytes_start_with(string, mark)) return '\0';
    return string.data[mark.size];
}

/* Appends the bytes that a string stands for. */
static void decode(mr_bytes string, mr_buffer *out) {
    const size_t skipped = mark_of(string) ? strlen(MR_TYPED_MARK) + 1 : 1, start = out->size;
    const mr_bytes inside = {string.data + skipped, string.size - skipped - 1};
    mr_buffer_reserve(out, string.size);
    if (mr_json_decode(inside, out).data == inside.data) mr_buffer_append(out, inside);
    if (mark_of(string)) mr_json_narrow(out, start);
}

// NOLINTBEGIN(misc-no-recursion): a name's JSON has no names within it.

static void append_json(mr_bytes json, bool keeps_bytes, mr_buffer *out);

static void append_unmarked(mr_bytes string, mr_buffer *out) {
    mr_buffer text = {0}, name = {0};
    mr_error ignored;
    decode(string, &text);
    if (mark_of(string) == MR_TYPED_BYTES) {
        mr_buffer_append(out, mr_str("\""));
        mr_append_base64(out, mr_buffer_bytes(&text));
        mr_buffer_append(out, mr_str("\""));
    } else if (mark_of(string) == MR_TYPED_NAME) {
        append_json(mr_buffer_bytes(&text), false, &name);
        mr_write_json_text(out, mr_buffer_bytes(&name), &ignored);
    } else {
        mr_write_json_text(out, mr_buffer_bytes(&text), &ignored);
    }
    mr_buffer_free(&text);
    mr_buffer_free(&name);
}

static void append_json(mr_bytes json, bool keeps_bytes, mr_buffer *out) {
    mr_json_cursor cursor = {json.data, json.data + json.size};
    const char *copied = json.data;
    while ((cursor.at = memchr(cursor.at, '"', (size_t)(cursor.end - cursor.at)))) {
        const mr_bytes string = mr_json_take_value(&cursor);
        const char mark = mark_of(string);
        if (!mark || (mark == MR_TYPED_BYTES && keeps_bytes)) continue;
        mr_bytes before = mr_bytes_between(copied, string.data);
        if (mark == MR_TYPED_TUPLE && before.size > 0 && string.data[-1] == ',') before.size--;
        mr_buffer_append(out, before);
        if (mark != MR_TYPED_TUPLE) append_unmarked(string, out);
        copied = cursor.at;
    }
    mr_buffer_append(out, mr_bytes_between(copied, cursor.end));
}

// NOLINTEND(misc-no-recursion)

mr_bytes mr_typed_to_json(mr_bytes record, bool keeps_bytes, mr_buffer *room) {
    const mr_bytes mark = mr_str(MR_TYPED_MARK);
    room->size = 0;
    if (mr_typed_is_wrapped(record)) {
        mr_buffer_append(room, mr_str("{"));
        record = mr_bytes_after(record, strlen(MR_TYPED_WRAPPER));
    } else if (!memmem(record.data, record.size, mark.data, mark.size)) {
        return record;
    }
    append_json(record, keeps_bytes, room);
    return mr_buffer_bytes(room);
}

mr_status mr_typed_restore_bytes(mr_buffer *text, size_t start, mr_error *err) {
    if (text->size == start || !memchr(text->data + start, 0xed, text->size - start)) return MR_OK;
    uint8_t *to = (uint8_t *)text->data + start;
    for (const uint8_t *at = to, *end = (uint8_t *)text->data + text->size; at < end;) {
        if (end - at < 3 || at[0] != 0xed || at[1] < 0xa0) {
            *to++ = *at++;
            continue;
        }
        const unsigned code = 0xd000u | (at[1] & 0x3fu) << 6 | (at[2] & 0x3fu);
        if (code < 0xdc80 || code > 0xdcff)
            return mr_error_set(err, MR_BAD_INPUT,
                                "a str has the lone surrogate \\u%04x, which UTF-8 cannot hold; "
                                "replace it, or write JSON Lines, with format=\"jsonl\"",
                                code);
        *to++ = (uint8_t)code;
        at += 3;
    }
    text->size = (size_t)((char *)to - text->data);
    return MR_OK;
}

/* A line is read up to its LF or CRLF, and a pair's key up to the first tab. */
static mr_status check_field(mr_bytes text, bool is_bytes, bool is_last, mr_error *err) {
    const bool has_line_end = memchr(text.data, '\n', text.size) ||
                              (text.size > 0 && text.data[text.size - 1] == '\r') ||
                              ((is_bytes || !is_last) && memchr(text.data, '\r', text.size));
    if (!has_line_end && (is_last || !memchr(text.data, '\t', text.size))) return MR_OK;
    return mr_error_set(err, MR_BAD_INPUT,
                        "the %s %s holds a %s, so as text it would not be read back the same; %s%s",
                        is_bytes ? "bytes" : "str", mr_quote(text).text,
                        has_line_end ? "line end" : "tab", is_bytes ? "use its hex(), or " : "",
                        ADVICE);
}

static mr_status append_field(mr_bytes value, bool is_last, mr_buffer *out, mr_error *err) {
    if (value.size < 2 || *value.data != '"') {
        append_json(value, false, out);
        return MR_OK;
    }
    const size_t start = out->size;
    const bool is_bytes = mark_of(value) == MR_TYPED_BYTES;
    decode(value, out);
    if (!is_bytes) MR_TRY(mr_typed_restore_bytes(out, start, err));
    return check_field(mr_bytes_after(mr_buffer_bytes(out), start), is_bytes, is_last, err);
}

mr_status mr_typed_to_line(mr_bytes record, mr_buffer *room, mr_bytes *out, mr_error *err) {
    const mr_bytes head = mr_str(MR_TYPED_LINE "\""), tail = mr_str("\"}");
    if (record.size >= head.size + tail.size && mr_bytes_start_with(record, head)) {
        *out = (mr_bytes){record.data + head.size, record.size - head.size - tail.size};
        if (!memchr(out->data, '\\', out->size)) return MR_OK;
    }
    if (!mr_typed_is_wrapped(record)) {
        *out = mr_typed_to_json(record, false, room);
        return MR_OK;
    }
    mr_json_cursor cursor = {record.data + strlen(MR_TYPED_WRAPPER), record.data + record.size};
    room->size = 0;
    for (bool has_more = true; has_more;) {
        mr_json_take_value(&cursor);
        mr_json_accept(&cursor, ':');
        const mr_bytes value = mr_json_take_value(&cursor);
        has_more = mr_json_accept(&cursor, ',');
        MR_TRY(append_field(value, !has_more, room, err));
        if (has_more) mr_buffer_append(room, mr_str("\t"));
    }
    *out = mr_buffer_bytes(room);
    return MR_OK;
}
