/* What sum, uniq and top share: printing a key of named fields before its number.
 *
 * A later step reads these keys back, so they are quoted just as the engine's mr_write_plain_row
 * quotes them. An app cannot call that, and test_totals.c holds the two together. */
#pragma once

#include <millrace.h>

#include <stdlib.h>

enum { MOST_ADDED = sizeof "null" }; /* To a field: that, or its quotes, and a tab. */

static bool holds_break(mr_bytes text) {
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] == '\t' || text.data[i] == '\n' || text.data[i] == '\r') return true;
    return false;
}

/* Whether the first of the cells holds a tab or a line end, or could be mistaken for a field in
 * quotes, which a later cell might seem to close. */
static bool needs_quotes(const mr_cell *cells, size_t count) {
    const mr_bytes text = cells[0].text;
    if (holds_break(text) || (text.size >= 3 && memcmp(text.data, "\"\"\"", 3) == 0)) return true;
    size_t quotes = 0;
    for (size_t i = 0; i < text.size && *text.data == '"'; i++) quotes += text.data[i] == '"';
    for (size_t i = 1; i < count && quotes % 2 == 1; i++)
        if (holds_break(cells[i].text) || memchr(cells[i].text.data, '"', cells[i].text.size))
            return true;
    return false;
}

static char *put_field(char *to, mr_cell cell, bool is_quoted) {
    const mr_bytes text = cell.kind == MR_CELL_NULL && !cell.text.size ? mr_str("null") : cell.text;
    if (is_quoted) *to++ = '"';
    for (size_t i = 0; i < text.size; i++) {
        if (is_quoted && text.data[i] == '"') *to++ = '"';
        *to++ = text.data[i];
    }
    if (is_quoted) *to++ = '"';
    return to;
}

/* Puts tabs between them, and quotes as in CSV. Each takes at most twice its size and MOST_ADDED.
 */
static char *put_fields(char *to, const mr_cell *cells, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (i > 0) *to++ = '\t';
        to = put_field(to, cells[i], needs_quotes(cells + i, count - i));
    }
    return to;
}

/* A reduce for an app with a fold, whose keys are mr_use_key's. */
static inline int print_total(mr_task *task, mr_bytes key, mr_values *values) {
    const mr_cell *cells;
    const size_t count = mr_key_cells(task, key, &cells), size = 2 * key.size + MOST_ADDED * count;
    char small[1024], *line = size <= sizeof small ? small : malloc(size);
    if (!line) return mr_fail(task, "out of memory");
    const char *end = put_fields(line, cells, count);
    mr_bytes total;
    const int failed = !mr_values_next(values, &total) ||
                       mr_emit(task, (mr_bytes){line, (size_t)(end - line)}, total);
    if (line != small) free(line);
    return failed;
}
