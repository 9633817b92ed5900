/* A list of where a file's members or blocks start, which is made without decoding them. */
#pragma once

#include "base/memory.h"

/* Where one starts in the stored bytes, and in the content. */
typedef struct {
    uint64_t stored, offset;
} mr_member_start;

/* Set the first three fields and zero the rest. */
typedef struct {
    uint64_t spacing;         /* The least content between two starts that are listed. */
    uint64_t longest;         /* A search gives up rather than decode a member with more content. */
    volatile uint64_t *pulse; /* Goes up meanwhile. */

    mr_member_start *starts; /* Of those with content, after the first. The caller frees them. */
    size_t count;
    uint64_t size; /* Of all the content. */
    uint8_t state; /* Of xz, what a decompressor needs in order to resume at any of them. */
} mr_member_search;

/* Notes the next member, which has `size` bytes of content. */
static inline void mr_member_search_add(mr_member_search *search, uint64_t stored, uint64_t size) {
    const uint64_t listed = search->count > 0 ? search->starts[search->count - 1].offset : 0;
    if (size > 0 && search->size > listed + search->spacing)
        MR_PUSH(search->starts, search->count, (mr_member_start){stored, search->size});
    search->size += size;
}
