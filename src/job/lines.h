/* Cuts a line into key and value. */
#pragma once

#include "job/job.h"

/* millrace's own: the key ends at the first tab, and every byte is kept. */
static inline mr_line_syntax mr_tabbed_lines(void) {
    mr_line_syntax syntax = MR__LINE_SYNTAX__INIT;
    syntax.separator = mr_to_binary(mr_str("\t"));
    syntax.key_fields = 1;
    return syntax;
}

/* Returns the key. */
static inline mr_bytes mr_cut_line(const mr_line_syntax *syntax, mr_bytes line, mr_bytes *value) {
    const mr_bytes separator = mr_from_binary(syntax->separator);
    const char *from = line.data, *end = line.data + line.size;
    for (uint32_t left = syntax->key_fields; left > 0; left--) {
        const char *found = mr_bytes_find(mr_bytes_between(from, end), separator);
        if (!found) break;
        from = found + separator.size;
        if (left > 1) continue;
        *value = mr_bytes_between(from, end);
        return mr_bytes_between(line.data, found);
    }
    *value = syntax->always_value ? mr_str("") : MR_NO_VALUE;
    return line;
}
