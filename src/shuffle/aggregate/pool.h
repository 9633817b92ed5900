/* Memory for what does not fit in a state. It is all given back at once. */
#pragma once

#include "base/arena.h"

/* Set `memory` and zero the rest. */
typedef struct {
    mr_arena memory;
    size_t used;
    size_t heap_size; /* What states hold on the heap. They add to it themselves. */
    void **borrowed;  /* From the heap, by a batch that found the memory full. */
    size_t borrowed_count;
} mr_pool;

/* Never fails. The bytes are aligned for a word, and are not zeroed. */
void *mr_pool_take(mr_pool *pool, size_t size);
/* Whether it should be cleared before another batch. */
bool mr_pool_is_full(const mr_pool *pool);
/* Takes back all that it gave out. */
void mr_pool_clear(mr_pool *pool);
