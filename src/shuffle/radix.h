/* A stable sort of keys in unsigned byte order. */
#pragma once

#include "base/base.h"

typedef struct {
    uint64_t prefix; /* The sort's own. */
    uint32_t key_offset, key_size;
} mr_sort_entry;

/* The keys are at `base + key_offset`, and the eight bytes after each must be readable.
 * `spare` is working space for `count` entries. */
void mr_radix_sort(const char *base, mr_sort_entry *entries, mr_sort_entry *spare, size_t count);
