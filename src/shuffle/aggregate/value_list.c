#include "shuffle/aggregate/value_list.h"

enum { FIRST_BLOCK_SIZE = 32, MAX_BLOCK_SIZE = 2 * MR_KIB };

void mr_value_list_grow(mr_value_list *list, mr_pool *pool, size_t size) {
    size = MR_MAX(size, MR_CLAMP(2 * (size_t)list->capacity, FIRST_BLOCK_SIZE, MAX_BLOCK_SIZE));
    mr_value_block *block = mr_pool_take(pool, sizeof *block + size);
    block->earlier = *list;
    *list = (mr_value_list){.last = block, .capacity = (uint32_t)size};
}

bool mr_value_list_save(mr_aggregator *self, void *state, mr_buffer *out) {
    mr_value_list *list = state;
    if (!list->last) return false;
    mr_buffer_append(out, (mr_bytes){list->last->bytes, list->used});
    *list = list->last->earlier;
    return list->last != NULL;
}
