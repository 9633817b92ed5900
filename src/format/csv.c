#include "format/csv.h"

static const char *skip_spaces(const char *at, const char *end, char separator) {
    while (at < end && *at == ' ' && separator != ' ') at++;
    return at;
}

/* Returns the byte after the field that starts at `at`, or NULL if its quotes are not closed. */
static const char *field_end(const char *at, const char *end, char separator) {
    at = skip_spaces(at, end, separator);
    while (at < end && *at == '"') { /* A doubled quote is just two quoted pieces in a row. */
        if (!(at = memchr(at + 1, '"', (size_t)(end - at - 1)))) return NULL;
        at++;
    }
    while (at < end && *at != separator && *at != '\n' && *at != '\r') at++;
    return at;
}

size_t mr_csv_row_end(mr_bytes text, char separator) {
    const char *at = text.data, *end = at + text.size;
    while ((at = field_end(at, end, separator)) && at < end && *at == separator) at++;
    return at ? (size_t)(at - text.data) : SIZE_MAX;
}

static mr_bytes unquote(mr_bytes field, mr_buffer *room) {
    const char *end = field.data + field.size;
    if (memchr(field.data + 1, '"', field.size - 1) == end - 1)
        return mr_bytes_between(field.data + 1, end - 1);
    char *start = room->data + room->size, *to = start;
    bool quoted = true;
    for (const char *at = field.data + 1; at < end; at++) {
        if (quoted && *at == '"' && (++at == end || *at != '"')) quoted = false;
        if (at < end)
            *to++ = *at;
        else
            break;
    }
    room->size += (size_t)(to - start);
    return mr_bytes_between(start, to);
}

mr_bytes mr_csv_take_field(mr_bytes *row, char separator, mr_buffer *room) {
    assert(row->data);
    const char *end = row->data + row->size, *start = skip_spaces(row->data, end, separator);
    const char *stop = field_end(start, end, separator);
    if (!stop) stop = end;
    *row = stop < end ? mr_bytes_between(stop + 1, end) : MR_NO_VALUE;
    while (stop > start && stop[-1] == ' ') stop--;
    mr_bytes field = mr_bytes_between(start, stop);
    return field.size > 0 && *start == '"' ? unquote(field, room) : field;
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
