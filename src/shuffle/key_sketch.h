/* Counts distinct keys to within about a tenth, by HyperLogLog. The count depends only on which
 * keys there are, however they were shared among the sketches that are merged. */
#pragma once

#include "base/hash.h"

enum { MR_SKETCH_BITS = 6, MR_SKETCH_SIZE = 1 << MR_SKETCH_BITS };

/* Start it zeroed. */
typedef struct {
    uint8_t ranks[MR_SKETCH_SIZE];
} mr_key_sketch;

/* Takes a key's mr_hash with seed 0. */
static inline void mr_key_sketch_add(mr_key_sketch *sketch, uint64_t hash) {
    const uint8_t rank = (uint8_t)(__builtin_ctzll(hash >> MR_SKETCH_BITS | 1ull << 63) + 1);
    uint8_t *highest = &sketch->ranks[hash % MR_SKETCH_SIZE];
    if (rank > *highest) *highest = rank;
}

/* Adds the keys of another sketch, given its `ranks`. */
void mr_key_sketch_merge(mr_key_sketch *sketch, mr_bytes ranks);
/* It overstates counts below a hundred or so. */
uint64_t mr_key_sketch_count(const mr_key_sketch *sketch);
