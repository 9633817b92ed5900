#include "base/arena.h"

#include "base/units.h"

#include <sys/mman.h>

mr_status mr_arena_map(size_t size, mr_arena *out, mr_error *err) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    void *data = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (data == MAP_FAILED) {
        mr_error_errno(err, "reserve %s of memory", mr_size_text(size).text);
        return mr_error_append(err, "; give a smaller --memory");
    }
    /* Hash tables and sort buffers are read at random. The advice may be ignored. */
    madvise(data, size, MADV_HUGEPAGE);
    *out = (mr_arena){data, size};
    return MR_OK;
}

void mr_arena_unmap(mr_arena arena) {
    if (arena.data) munmap(arena.data, arena.size);
}

void mr_arena_resize(mr_arena *arena, size_t size) {
    void *data = mremap(arena->data, arena->size, size, MREMAP_MAYMOVE);
    if (data == MAP_FAILED) mr_arena_unmap(*arena);
    *arena = data == MAP_FAILED ? (mr_arena){0} : (mr_arena){data, size};
}
