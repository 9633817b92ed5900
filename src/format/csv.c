#include "format/csv.h"

static const char *skip_spaces(const char *at, const char *end, mr_row_syntax syntax) {
    while (at < end && *at == ' ' && syntax.separator != ' ') at++;
    return at;
}

static const char *skip_blanks(const char *at, const char *end) {
    while (at < end && (*at == ' ' || *at == '\t')) at++;
    return at;
}

/* The next quote that is not escaped, or NULL. */
static const char *find_quote(const char *at, const char *end, char escape) {
    if (!escape) return memchr(at, '"', (size_t)(end - at));
    for (; at < end; at++) {
        if (*at == '"') return at;
        if (*at == escape && at + 1 < end) at++;
    }
    return NULL;
}

/* Returns the byte after the field that starts at `at`, or NULL if its quotes are not closed. */
static const char *field_end(const char *at, const char *end, mr_row_syntax syntax) {
    at = skip_spaces(at, end, syntax);
    while (at < end && *at == '"') { /* A doubled quote is just two quoted pieces in a row. */
        if (!(at = find_quote(at + 1, end, syntax.escape))) return NULL;
        at++;
    }
    while (at < end && !mr_is_separator(syntax, *at) && *at != '\n' && *at != '\r') at++;
    return at;
}

size_t mr_csv_row_end(mr_bytes text, mr_row_syntax syntax) {
    const char *at = text.data, *end = at + text.size;
    while ((at = field_end(at, end, syntax)) && at < end && mr_is_separator(syntax, *at)) at++;
    return at ? (size_t)(at - text.data) : SIZE_MAX;
}

bool mr_holds_break(mr_bytes text, char separator) {
    for (const char *at = text.data; at < text.data + text.size; at++)
        if (*at == separator || *at == '\n' || *at == '\r') return true;
    return false;
}

/* Under `quotes_breaks`: the byte after the field that starts at `at`, or NULL if it is bare. */
static const char *quoted_break_end(const char *at, const char *end, char separator) {
    assert(at);
    const char *start = at;
    while (at < end && *at == '"') {
        if (!(at = find_quote(at + 1, end, 0))) return NULL;
        at++;
    }
    const bool is_whole = at == end || *at == separator || *at == '\n';
    const mr_bytes field = mr_bytes_between(start, at);
    const bool needed_quotes =
        mr_holds_break(field, separator) || mr_bytes_start_with(field, mr_str("\"\"\""));
    return is_whole && needed_quotes ? at : NULL;
}

/* Whether the line that starts at `at` ends in a field of a number, as a whole total's does. */
static bool ends_with_total(const char *at, const char *end, char separator) {
    const char *line_end = memchr(at, '\n', (size_t)(end - at)), *start = line_end;
    if (!line_end) return false;
    while (start > at && start[-1] && strchr("0123456789.+-eE", start[-1])) start--;
    return start > at && start < line_end && start[-1] == separator;
}

/* A key such as "Hello is printed bare, and a later line's quote must not seem to close it. */
size_t mr_quoted_line_end(mr_bytes text, char separator, bool is_last) {
    const char *at = text.data, *end = at + text.size;
    for (;; at++) {
        const char *seen = at;
        while (seen && seen < end && *seen == '"')
            if ((seen = find_quote(seen + 1, end, 0))) seen++;
        if (!is_last && (!seen || seen == end)) return SIZE_MAX;
        const char *closed = quoted_break_end(at, end, separator);
        if (closed && !ends_with_total(at, closed, separator)) at = closed;
        while (at < end && *at != separator && *at != '\n') at++;
        if (at == end || *at == '\n') return (size_t)(at - text.data);
    }
}

/* Returns the separator after the field that starts at `at`, or `end`. */
static const char *find_separator(const char *at, const char *end, mr_row_syntax syntax) {
    const char *closed = syntax.quotes_breaks ? quoted_break_end(at, end, syntax.separator) : NULL;
    if (closed) return closed;
    if (syntax.quotes)
        at = field_end(at, end, syntax);
    else if (!syntax.blanks)
        at = memchr(at, syntax.separator, (size_t)(end - at));
    else
        while (at < end && !mr_is_separator(syntax, *at)) at++;
    return at ? at : end;
}

mr_bytes mr_take_written_field(mr_bytes *row, mr_row_syntax syntax) {
    assert(row->data);
    const char *end = row->data + row->size;
    const char *start = syntax.blanks ? skip_blanks(row->data, end) : row->data;
    const char *stop = find_separator(start, end, syntax);
    const bool is_last = (syntax.blanks ? skip_blanks(stop, end) : stop) == end;
    *row = is_last ? MR_NO_VALUE : mr_bytes_between(stop + 1, end);
    return mr_bytes_between(start, stop);
}

static mr_bytes unquote(mr_bytes field, char escape, mr_buffer *room) {
    const char *end = field.data + field.size;
    if (memchr(field.data + 1, '"', field.size - 1) == end - 1 &&
        !(escape && memchr(field.data, escape, field.size)))
        return mr_bytes_between(field.data + 1, end - 1);
    char *start = room->data + room->size, *to = start;
    bool quoted = true;
    for (const char *at = field.data + 1; at < end; at++) {
        const bool has_next = at + 1 < end;
        if (quoted && has_next && escape && *at == escape && (at[1] == '"' || at[1] == escape)) {
            *to++ = *++at;
        } else if (!quoted || *at != '"') {
            *to++ = *at;
        } else if (has_next && at[1] == '"') {
            *to++ = *at++;
        } else {
            quoted = false;
        }
    }
    room->size += (size_t)(to - start);
    return mr_bytes_between(start, to);
}

mr_bytes mr_field_value(mr_bytes written, mr_row_syntax syntax, mr_buffer *room) {
    if (!syntax.quotes) {
        const bool is_quoted =
            syntax.quotes_breaks &&
            quoted_break_end(written.data, written.data + written.size, syntax.separator);
        return is_quoted ? unquote(written, 0, room) : written;
    }
    const char *stop = written.data + written.size,
               *start = skip_spaces(written.data, stop, syntax);
    while (stop > start && stop[-1] == ' ') stop--;
    const mr_bytes field = mr_bytes_between(start, stop);
    return field.size > 0 && *start == '"' ? unquote(field, syntax.escape, room) : field;
}

static bool needs_quotes(mr_bytes field, char separator) {
    for (const char *at = field.data; at < field.data + field.size; at++)
        if (*at == separator || *at == '"' || *at == '\n' || *at == '\r') return true;
    return field.size > 0 && (*field.data == ' ' || field.data[field.size - 1] == ' ');
}

void mr_csv_append_field(mr_buffer *row, mr_bytes field, char separator) {
    const bool quoted = needs_quotes(field, separator);
    char *to = mr_buffer_reserve(row, 2 * field.size + 2);
    if (quoted) *to++ = '"';
    for (size_t i = 0; i < field.size; i++)
        if ((*to++ = field.data[i]) == '"') *to++ = '"';
    if (quoted) *to++ = '"';
    row->size = (size_t)(to - row->data);
}
