/* For a stage that only puts records in order: each is the value of a key that sorts as it should.
 */
#pragma once

#include <millrace.h>

/* Takes a position and its tab off the front. With no tab, it takes all, and leaves no value. */
static inline mr_bytes take_position(mr_bytes *text) {
    const char *tab = memchr(text->data, '\t', text->size);
    const mr_bytes position = {text->data, tab ? (size_t)(tab - text->data) : text->size};
    *text = tab ? (mr_bytes){tab + 1, text->size - position.size - 1} : MR_NO_VALUE;
    return position;
}

/* A map for lines that start with their position and a tab. */
static inline int map_by_position(mr_task *task, mr_bytes line) {
    const mr_bytes position = take_position(&line);
    return mr_emit(task, position, line);
}

/* A reduce that outputs each value, and not the key. */
static inline int print_records(mr_task *task, mr_bytes key, mr_values *records) {
    for (mr_bytes record; mr_values_next(records, &record);)
        if (mr_emit(task, record, MR_NO_VALUE)) return 1;
    return 0;
}
