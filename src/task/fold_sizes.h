/* How many keys a slot's last fold tables held. A job's tasks are much alike, so the next table
 * starts at that size, and is spared its growing. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    size_t keys_per_bucket;
    size_t keys_per_split;
    uint64_t split_size; /* Of the split that had so many. */
} mr_fold_sizes;
