/* A span of memory that is handed out from the front and never freed piecemeal.
 *
 * Each slot maps one arena the size of its share of --memory, and its tasks carve every large
 * buffer from a copy of that struct. So the bound holds by construction, and the pages are faulted
 * in once per process rather than once per task. */
#pragma once

#include "base/error.h"

typedef struct {
    char *data;
    size_t size;
} mr_arena;

/* Pages cost nothing until they are touched. */
mr_status mr_arena_map(size_t size, mr_arena *out, mr_error *err);
/* Takes the arena as mr_arena_map made it, or a zeroed one. */
void mr_arena_unmap(mr_arena arena);
/* Changes the size of a mapped arena, which may move. The pages that it keeps stay in memory. If
 * that fails, it is unmapped and zeroed. */
void mr_arena_resize(mr_arena *arena, size_t size);

/* Removes `size` bytes, which must be there, from the front. They hold stale data. The next piece
 * starts on a new cache line. */
static inline mr_arena mr_arena_take(mr_arena *arena, size_t size) {
    assert(size <= arena->size);
    mr_arena piece = {arena->data, size};
    size_t step = MR_MIN((size + 63) & ~(size_t)63, arena->size);
    arena->data += step;
    arena->size -= step;
    return piece;
}
