/* The state of an aggregator that needs all of a key's values, in any order. A map keeps them in
 * blocks of the pool, each of which is saved as a piece. A reduce gathers those in its spool. */
#pragma once

#include "shuffle/aggregate/aggregator.h"

typedef struct {
    struct mr_value_block *last;
    uint32_t used, capacity; /* Of that block. */
} mr_value_list;

typedef struct mr_value_block {
    mr_value_list earlier;
    char bytes[];
} mr_value_block;

/* Starts a block with room for at least `size` bytes. */
void mr_value_list_grow(mr_value_list *list, mr_pool *pool, size_t size);

/* Returns where to write a value of `size` bytes, which it counts as used. */
MR_HOT_INLINE char *mr_value_list_append(mr_value_list *list, mr_pool *pool, size_t size) {
    if (MR_UNLIKELY(list->used + size > list->capacity)) mr_value_list_grow(list, pool, size);
    char *to = list->last->bytes + list->used;
    list->used += (uint32_t)size;
    __builtin_prefetch(to + 64, 1);
    return to;
}

/* This is `save` of mr_aggregator_ops. */
bool mr_value_list_save(mr_aggregator *self, void *state, mr_buffer *out);
