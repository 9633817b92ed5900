/* A list of names, in which one is found in constant time. A list starts zeroed, borrows the names'
 * bytes, and its memory may serve every task. */
#pragma once

#include "buffer.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

typedef struct {
    buffer names; /* Of mr_bytes. */
    buffer slots; /* Of size_t: 0, or a name's place plus 1. Their number is a power of two. */
} name_list;

static const mr_bytes *listed_names(const name_list *list) {
    return (const mr_bytes *)list->names.data;
}

static size_t count_names(const name_list *list) {
    return list->names.size / sizeof(mr_bytes);
}

static void clear_names(name_list *list) {
    list->names.size = list->slots.size = 0;
}

/* The name's slot, or the empty one that it would take. */
static size_t *slot_for(const name_list *list, mr_bytes name) {
    size_t *slots = (size_t *)list->slots.data;
    const size_t mask = list->slots.size / sizeof *slots - 1;
    size_t at = XXH3_64bits(name.data, name.size) & mask;
    while (slots[at] && !bytes_equal(listed_names(list)[slots[at] - 1], name)) at = (at + 1) & mask;
    return &slots[at];
}

/* The first place of a name, or SIZE_MAX. */
static size_t place_of_name(const name_list *list, mr_bytes name) {
    const size_t slot = list->slots.size > 0 ? *slot_for(list, name) : 0;
    return slot > 0 ? slot - 1 : SIZE_MAX;
}

static void index_name(name_list *list, size_t place) {
    size_t *slot = slot_for(list, listed_names(list)[place]);
    if (!*slot) *slot = place + 1;
}

static int grow_slots(mr_task *task, name_list *list) {
    enum { FIRST_SLOTS = 32, GROWTH = 4 };
    buffer *slots = &list->slots;
    const size_t size = slots->size > 0 ? GROWTH * slots->size : FIRST_SLOTS * sizeof(size_t);
    if (reserve(task, slots, size)) return 1;
    slots->size = size;
    memset(slots->data, 0, size);
    for (size_t place = 0; place < count_names(list); place++) index_name(list, place);
    return 0;
}

static int list_name(mr_task *task, name_list *list, mr_bytes name) {
    const size_t place = count_names(list);
    const bool is_half_full = 2 * place * sizeof(size_t) >= list->slots.size;
    if ((is_half_full && grow_slots(task, list)) ||
        append(task, &list->names, (mr_bytes){(const char *)&name, sizeof name}))
        return 1;
    index_name(list, place);
    return 0;
}
