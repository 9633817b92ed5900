/* Which bucket a key belongs to. A partition is one bucket, or several adjacent key ranges. */
#pragma once

#include "base/hash.h"
#include "job/job.h"

/* Fixed for ever: it decides which part holds a key. */
static inline uint32_t mr_hash_partition(mr_bytes key, uint32_t partitions) {
    return (uint32_t)((mr_hash(0, key) >> 32) * partitions >> 32);
}

/* The MIT lab's: 32-bit FNV-1a. */
static inline uint32_t mr_fnv_partition(mr_bytes key, uint32_t partitions) {
    uint32_t hash = 2166136261;
    for (size_t i = 0; i < key.size; i++) hash = (hash ^ (unsigned char)key.data[i]) * 16777619;
    return (hash & INT32_MAX) % partitions;
}

/* Sorted boundaries, prepared for searching. */
typedef struct mr_ranges {
    const ProtobufCBinaryData *boundaries;
    uint32_t count;
    mr_bytes shared;    /* What every boundary starts with. */
    uint64_t *prefixes; /* Of each boundary, after that. */
    /* By the top bits of a prefix: where to start a search that covers `span` boundaries. */
    uint32_t *starts, span;
    /* At the last of several boundaries with one prefix, such as a site's URLs: those alone. */
    struct mr_ranges **ties;
} mr_ranges;

/* Borrows the boundaries. */
mr_ranges mr_ranges_new(const ProtobufCBinaryData *boundaries, size_t count);
/* How many boundaries are less than or equal to the key. */
uint32_t mr_ranges_find(const mr_ranges *ranges, mr_bytes key);
void mr_ranges_free(mr_ranges *ranges);
