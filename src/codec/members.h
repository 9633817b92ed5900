/* A list of where a file's members or blocks start, which is made without decoding them. */
#pragma once

#include "base/memory.h"

/* Where one starts in the stored bytes, and in the content. */
typedef struct {
    uint64_t stored, offset;
} mr_member_start;

/* Lists those that start in a range of the stored bytes, and the first after it. Set the first five
 * fields and zero the rest. */
typedef struct {
    uint64_t start, end;
    uint64_t spacing;         /* The least content between two starts that are listed. */
    uint64_t longest;         /* A search gives up rather than decode a member with more content. */
    volatile uint64_t *pulse; /* Goes up meanwhile. */

    mr_member_start *starts; /* Only of those with content. The caller frees them. */
    size_t count;
    uint64_t size; /* Of the content of those in the range. */
    uint8_t state; /* Of xz, what a decompressor needs in order to resume at any of them. */
} mr_member_search;

/* Notes the next member, which has `size` bytes of content. Returns whether more are wanted. */
static inline bool mr_member_search_add(mr_member_search *search, uint64_t stored, uint64_t size) {
    if (size == 0 || stored < search->start) return true;
    if (search->count == 0 || stored >= search->end ||
        search->size - search->starts[search->count - 1].offset >= search->spacing)
        MR_PUSH(search->starts, search->count, (mr_member_start){stored, search->size});
    if (stored >= search->end) return false;
    search->size += size;
    return true;
}
