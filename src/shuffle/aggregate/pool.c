#include "shuffle/aggregate/pool.h"

#include "base/memory.h"

#include <stdlib.h>

enum { HEAP_SHARE = 8 }; /* The budget leaves the heap a share of the arena: see plan/budget.c. */

void *mr_pool_take(mr_pool *pool, size_t size) {
    size = (size + 7) & ~(size_t)7;
    if (size <= pool->memory.size - pool->used) {
        pool->used += size;
        return pool->memory.data + pool->used - size;
    }
    pool->heap_size += size;
    MR_PUSH(pool->borrowed, pool->borrowed_count, mr_resize(NULL, size, 1));
    return pool->borrowed[pool->borrowed_count - 1];
}

bool mr_pool_is_full(const mr_pool *pool) {
    return pool->used > pool->memory.size / 8 * 7 ||
           pool->heap_size > pool->memory.size / HEAP_SHARE;
}

void mr_pool_clear(mr_pool *pool) {
    for (size_t i = 0; i < pool->borrowed_count; i++) free(pool->borrowed[i]);
    free(pool->borrowed);
    *pool = (mr_pool){.memory = pool->memory};
}
