/* One of a file's first rows, cut as some format would cut it, to see whether that format fits.
 * Zero it. Call order: take (any number), free. */
#pragma once

#include "format/format.h"

typedef struct {
    mr_bytes text;
    mr_bytes *cells;
    size_t count, filled;
    bool is_quoted; /* Some cell is, though the format takes quotes for ordinary bytes. */
    mr_buffer room;
} mr_head_row;

/* Takes the next row that has anything in it off `head`. A row that is not well formed, as a
 * heading need not be, is its first line. Returns false if there is none. */
bool mr_head_row_take(const mr_format_spec *format, mr_bytes *head, mr_head_row *out);
/* Whether any cell is a number. */
bool mr_head_row_has_number(const mr_format_spec *format, const mr_head_row *self);
/* Frees the cells. */
void mr_head_row_free(mr_head_row *self);
