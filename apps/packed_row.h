/* How join packs a row, for the shuffle or a side input: as its cells, or if both inputs are plain
 * text, as text, which is faster. */
#pragma once

#include "join_sides.h"

#include <stdio.h>

enum { KIND_BITS = 3, LONG_CELL = 0xff >> KIND_BITS };

/* A byte has the kind and the size. If that is LONG_CELL, the true size follows. */
static int pack_cell(mr_task *task, buffer *out, mr_cell cell) {
    const uint32_t size = (uint32_t)cell.text.size, shown = size < LONG_CELL ? size : LONG_CELL;
    return append_byte(task, out, (char)(shown << KIND_BITS | cell.kind)) ||
           (shown == LONG_CELL && append(task, out, (mr_bytes){(char *)&size, sizeof size})) ||
           append(task, out, cell.text);
}

static mr_cell unpack_cell(mr_bytes *packed) {
    const unsigned char first = (unsigned char)*packed->data;
    uint32_t size = first >> KIND_BITS;
    const char *text = packed->data + 1;
    if (size == LONG_CELL) {
        memcpy(&size, text, sizeof size);
        text += sizeof size;
    }
    *packed = (mr_bytes){text + size, packed->size - (size_t)(text + size - packed->data)};
    return (mr_cell){{text, size}, (mr_cell_kind)(first & ((1 << KIND_BITS) - 1))};
}

static const mr_cell NO_CELL = {{"", 0}, MR_CELL_ABSENT};

/* How many cells a row of `count` is given. Under titles it is made as wide as those, so that what
 * follows falls under the right ones. */
static size_t padded_width(const side_layout *side, size_t count) {
    const bool is_padded = sides[LEFT].table.titles || sides[RIGHT].table.titles;
    if (side->table.titles || (is_padded && count < side->table.width)) return side->table.width;
    return count;
}

static int pack_others(mr_task *task, const side_layout *side, const mr_cell *cells, size_t count,
                       buffer *out) {
    for (size_t i = 0, width = padded_width(side, count); i < width; i++)
        if (!is_key_place(side, i) && pack_cell(task, out, i < count ? cells[i] : NO_CELL))
            return 1;
    return 0;
}

/* A separator for each column from `first` to before `end` that is not of the key. */
static int append_blanks(mr_task *task, const side_layout *side, size_t first, size_t end,
                         buffer *out) {
    for (size_t place = first; place < end; place++)
        if (!is_key_place(side, place) && append_byte(task, out, shared_separator())) return 1;
    return 0;
}

/* Each cell that is not of the key, after a separator. */
static int pack_text(mr_task *task, const side_layout *side, mr_bytes record, buffer *out) {
    const char separator = shared_separator(), *end = record.data + record.size;
    const size_t most = side->table.titles ? side->table.width : SIZE_MAX;
    size_t place = 0;
    for (const char *at = record.data; at && place < most; place++) {
        const char *next = memchr(at, separator, (size_t)(end - at));
        if (!is_key_place(side, place) &&
            (append_byte(task, out, separator) ||
             append(task, out, (mr_bytes){at, (size_t)((next ? next : end) - at)})))
            return 1;
        at = next ? next + 1 : NULL;
    }
    return append_blanks(task, side, place, padded_width(side, place), out);
}

/* An object that goes into a table's row has the columns that its input's first ones have. */
static int pack_as_columns(mr_task *task, int side, size_t row, const mr_cell *cells,
                           const mr_bytes *names, size_t count, buffer *out) {
    static buffer room;
    const size_t width = sides[side].table.width;
    if (reserve(task, &room, width * sizeof(mr_cell))) return 1;
    mr_cell *columns = (mr_cell *)room.data;
    for (size_t place = 0; place < width; place++) columns[place] = NO_CELL;
    for (size_t i = 0; i < count; i++) {
        const size_t place = place_of_name(&side_titles[side], names[i]);
        if (place == SIZE_MAX)
            return mr_fail_row(task, row,
                               "the first objects lack \"%.*s\", so the table has no such column; "
                               "make the JSON input the left one",
                               (int)names[i].size, names[i].data);
        if (columns[place].kind == MR_CELL_ABSENT) columns[place] = cells[i];
    }
    return pack_others(task, &sides[side], columns, width, out);
}

/* Each name, and then its cell. Cells that have no titles go by their numbers. */
static int pack_members(mr_task *task, const mr_cell *cells, const mr_bytes *names, size_t count,
                        buffer *out) {
    for (size_t i = 0; i < count; i++) {
        char number[24];
        if (!names) snprintf(number, sizeof number, "%zu", i + 1);
        const mr_cell name = {names ? names[i] : mr_str(number), MR_CELL_TEXT};
        if (pack_cell(task, out, name) || pack_cell(task, out, cells[i])) return 1;
    }
    return 0;
}

/* Appends what draft_joined needs of a record, which is the batch's `row`. */
static int pack_row(mr_task *task, int side, size_t row, mr_bytes record, buffer *out) {
    const mr_cell *cells;
    const mr_bytes *names;
    size_t count;
    if (shared_separator()) return pack_text(task, &sides[side], record, out);
    if (mr_cells(task, record, &cells, &names, &count)) return 1;
    if (makes_objects()) return pack_members(task, cells, names, count, out);
    if (sides[side].table.is_json && names)
        return pack_as_columns(task, side, row, cells, names, count, out);
    return pack_others(task, &sides[side], cells, count, out);
}
