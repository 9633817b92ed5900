/* What sum, uniq and top share: printing a key of named fields before its number. */
#pragma once

#include <millrace.h>

#include <stdlib.h>

static bool needs_quotes(mr_bytes text) {
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] == '\t' || text.data[i] == '\n' || text.data[i] == '\r') return true;
    return false;
}

/* A field that holds a tab or a line end is quoted, as in CSV. */
static char *put_field(char *to, mr_cell cell) {
    const mr_bytes text = cell.kind == MR_CELL_NULL && !cell.text.size ? mr_str("null") : cell.text;
    const bool is_quoted = needs_quotes(text);
    if (is_quoted) *to++ = '"';
    for (size_t i = 0; i < text.size; i++) {
        if (is_quoted && text.data[i] == '"') *to++ = '"';
        *to++ = text.data[i];
    }
    if (is_quoted) *to++ = '"';
    return to;
}

/* A reduce for an app with a fold, whose keys are mr_use_key's. */
static inline int print_total(mr_task *task, mr_bytes key, mr_values *values) {
    enum { MOST_ADDED = sizeof "null" }; /* To a field: that, or its quotes, and a tab. */
    const mr_cell *cells;
    const size_t count = mr_key_cells(task, key, &cells), size = 2 * key.size + MOST_ADDED * count;
    char small[1024], *line = size <= sizeof small ? small : malloc(size), *end = line;
    if (!line) return mr_fail(task, "out of memory");
    for (size_t i = 0; i < count; i++) {
        if (i > 0) *end++ = '\t';
        end = put_field(end, cells[i]);
    }
    mr_bytes total;
    const int failed = !mr_values_next(values, &total) ||
                       mr_emit(task, (mr_bytes){line, (size_t)(end - line)}, total);
    if (line != small) free(line);
    return failed;
}
