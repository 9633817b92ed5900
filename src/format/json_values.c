/* The format json: values laid out in any way, one after another or as the elements of one array.
 *
 * This only finds where values end, by their brackets and strings. Whoever asks for a value's
 * fields parses it. A record runs from its value's first byte up to the next value's. */
#include "format/json_values.h"

#include "format/implementations.h"
#include "format/json_writer.h"
#include "format/text_reader.h"

#include <limits.h>

static bool is_space(char byte) {
    return byte == ' ' || byte == '\n' || byte == '\t' || byte == '\r';
}

static const char *skip_space(const char *at, const char *end) {
    while (at < end && is_space(*at)) at++;
    return at;
}

/* Returns the byte after the string that opens at `at`, or NULL if it is not closed. */
static const char *string_end(const char *at, const char *end) {
    while ((at = memchr(at + 1, '"', (size_t)(end - at - 1)))) {
        const char *slashes = at;
        while (slashes[-1] == '\\') slashes--;
        if ((at - slashes) % 2 == 0) return at + 1;
    }
    return NULL;
}

static bool ends_word(char byte) {
    return is_space(byte) || (byte && strchr(",[]{}\"", byte));
}

/* Returns the byte after the value that starts at `at`, or NULL if it is not closed. That is `at`
 * itself if no value can start there. */
static const char *value_end(const char *at, const char *end) {
    if (*at == '"') return string_end(at, end);
    if (*at != '{' && *at != '[') {
        while (at < end && !ends_word(*at)) at++;
        return at;
    }
    for (size_t depth = 0; at && at < end;) {
        if (*at == '"') {
            at = string_end(at, end);
            continue;
        }
        const char byte = *at++;
        if (byte == '{' || byte == '[') depth++;
        if ((byte == '}' || byte == ']') && --depth == 0) return at;
    }
    return NULL;
}

/* The pieces of the first record of some text. */
typedef struct {
    mr_bytes value; /* No value if it is not closed. */
    char mark;      /* In an array, the comma or bracket that follows it; else 0. */
    size_t size;
} layout;

static layout lay_out(const mr_format_spec *format, mr_bytes text) {
    const char *end = text.data + text.size, *start = skip_space(text.data, end);
    const char *at = start < end ? value_end(start, end) : end;
    if (!at) return (layout){.size = text.size};
    layout record = {.value = mr_bytes_between(start, at)};
    at = skip_space(at, end);
    if (format->in_array && at < end && (*at == ',' || *at == ']')) {
        record.mark = *at;
        at = skip_space(at + 1, end);
    }
    record.size = (size_t)(at - text.data);
    return record;
}

static size_t extent(const mr_format_spec *format, mr_bytes text, bool is_last) {
    const layout record = lay_out(format, text);
    if (!record.value.data || (record.size == text.size && !is_last)) return 0;
    return record.size;
}

/* Whether the text starts as a value does. Python writes NaN and Infinity. */
static bool may_be_value(mr_bytes text) {
    static const char *const WORDS[] = {"true", "false", "null", "NaN", "Infinity"};
    if (text.size == 0) return false;
    if (*text.data && strchr("{[\"-0123456789", *text.data)) return true;
    for (size_t i = 0; i < MR_COUNT(WORDS); i++)
        if (mr_bytes_equal(text, mr_str(WORDS[i]))) return true;
    return false;
}

/* `rest` follows the record. Unless it ends the file, it is not empty. */
static const char *judge(const mr_format_spec *format, layout record, mr_bytes rest) {
    if (!record.value.data) return "the file ends within the JSON value that starts here";
    const bool is_only_end =
        record.value.size == 0 && (record.mark == ']' || (!record.mark && rest.size == 0));
    if (!is_only_end && !may_be_value(record.value))
        return "a JSON value should start here; to read lines, give --format lines";
    if (!format->in_array) return NULL;
    if (record.mark == ']' && rest.size > 0)
        return "the array ends here, but more follows; if each line is a record, give --format "
               "jsonl";
    if (record.mark != ']' && rest.size == 0) return "the file ends before its array is closed";
    return record.mark ? NULL : "a comma should follow the JSON value that starts here";
}

static size_t measure(const mr_format_spec *format, mr_bytes text, bool is_last) {
    mr_bytes rest = text;
    while (rest.size > 0) {
        const layout record = lay_out(format, rest);
        const mr_bytes after = mr_bytes_after(rest, record.size);
        if ((after.size == 0 && !is_last) || judge(format, record, after)) break;
        rest = after;
    }
    return text.size - rest.size;
}

static const char *fault(const mr_format_spec *format, mr_bytes text, bool is_last, size_t *at) {
    const layout record = lay_out(format, text);
    if (record.size == text.size && !is_last) return NULL;
    *at = (size_t)(skip_space(text.data, text.data + text.size) - text.data);
    return judge(format, record, mr_bytes_after(text, record.size));
}

static bool follow(const mr_format_spec *format, mr_bytes more, int *state) {
    enum { IN_STRING = 1, ESCAPED = 2, LEVEL = 4 };
    int now = *state;
    for (const char *at = more.data; at < more.data + more.size; at++) {
        if (now & ESCAPED)
            now -= ESCAPED;
        else if (*at == '"')
            now ^= IN_STRING;
        else if (now & IN_STRING)
            now += *at == '\\' ? ESCAPED : 0;
        else if (*at == '{' || *at == '[')
            now += LEVEL;
        else if (*at == '}' || *at == ']')
            now -= LEVEL;
        if ((now <= 0 && !is_space(*at)) || now > INT_MAX - LEVEL) return true;
    }
    *state = now;
    return false;
}

size_t mr_json_array_start(mr_bytes head) {
    const char *end = head.data + head.size, *start = skip_space(head.data, end);
    if (start == end || *start != '[') return 0;
    const char *after = value_end(start, end);
    if (after && skip_space(after, end) < end) return 0;
    /* A bracket that nothing follows is left to be refused as a value. */
    const char *first = skip_space(start + 1, end);
    return first < end ? (size_t)(first - head.data) : 0;
}

/* In an array, a record that has been measured ends in its mark and spaces. */
static mr_bytes trim(const mr_format_spec *format, mr_bytes whole) {
    const char *end = whole.data + whole.size, *start = skip_space(whole.data, end);
    while (end > start && is_space(end[-1])) end--;
    if (format->in_array && end > start) end--;
    while (end > start && is_space(end[-1])) end--;
    return end > start ? mr_bytes_between(start, end) : MR_NO_VALUE;
}

const mr_format mr_json_format = {
    .name = "json",
    .suffixes = {{".json"}},
    .is_text = true,
    .ends_anywhere = true,
    .holds_json = true,
    .has_rows = true,
    .division = mr_divide_by_scan,
    .ending = mr_newline_ending,
    .open = mr_text_open,
    .next = mr_text_next,
    .number = mr_line_number,
    .extent = extent,
    .measure = measure,
    .fault = fault,
    .follow = follow,
    .trim = trim,
    .write_row = mr_write_json_row,
};
