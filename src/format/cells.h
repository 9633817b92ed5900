/* Cells, and lists of them. */
#pragma once

#include "base/buffer.h"
#include "base/memory.h"

#include <stdlib.h>

/* A cell with no text, which is padded as a column's must be. */
static inline mr_cell mr_cell_without_text(mr_cell_kind kind) {
    static const char PADDING[MR_CELL_PADDING];
    return (mr_cell){{PADDING, 0}, kind};
}

/* A cell of text, which may be empty. */
static inline mr_cell mr_text_cell(mr_bytes text) {
    return (mr_cell){text, text.size > 0 ? MR_CELL_TEXT : MR_CELL_EMPTY};
}

/* The text that a table has for a cell, which is empty for a null or an absent one. */
static inline mr_bytes mr_cell_text(mr_cell cell) {
    const bool has_text = cell.kind < MR_CELL_NULL && cell.text.data;
    return has_text ? cell.text : mr_str("");
}

/* A row's cells with their titles. A zeroed list is empty. */
typedef struct {
    mr_cell *cells;
    mr_bytes *titles;
    size_t count, capacity;
    mr_buffer room; /* For texts that had to be decoded. */
} mr_cell_list;

/* Empties the list, and makes room for `size` bytes of decoded text. */
static inline void mr_cell_list_start(mr_cell_list *list, size_t size) {
    list->count = list->room.size = 0;
    mr_buffer_reserve(&list->room, size);
}

/* Borrows both texts. */
static inline void mr_cell_list_add(mr_cell_list *list, mr_bytes title, mr_cell cell) {
    if (list->count == list->capacity) {
        list->capacity = 2 * list->capacity + 8;
        list->cells = mr_resize(list->cells, list->capacity, sizeof *list->cells);
        list->titles = mr_resize(list->titles, list->capacity, sizeof *list->titles);
    }
    list->titles[list->count] = title;
    list->cells[list->count++] = cell;
}

/* Leaves the list empty and usable. */
static inline void mr_cell_list_free(mr_cell_list *list) {
    free(list->cells);
    free(list->titles);
    mr_buffer_free(&list->room);
    *list = (mr_cell_list){0};
}
