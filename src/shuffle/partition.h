/* Which bucket a key belongs to. A partition is one bucket, or several adjacent key ranges. */
#pragma once

#include "base/error.h"
#include "base/hash.h"
#include "job/job.h"

/* Fixed for ever: it decides which part holds a key. */
static inline uint32_t mr_partition_of_hash(uint64_t hash, uint32_t partitions) {
    return (uint32_t)((hash >> 32) * partitions >> 32);
}

static inline uint32_t mr_hash_partition(mr_bytes key, uint32_t partitions) {
    return mr_partition_of_hash(mr_hash(0, key), partitions);
}

/* Another system's way to choose a key's partition. `fields` is Job.partition_fields, or NULL. */
typedef uint32_t mr_partitioner(mr_bytes key, const mr_key_fields *fields, uint32_t partitions);

/* Makes a partitioner known by a number that Partitioning reserves. A program does this when it
 * starts, so that every process of a job has the same ones. */
void mr_partitioner_supply(Mr__Partitioning number, mr_partitioner *partitioner);
/* Fails if none was supplied under that number. */
mr_status mr_partitioner_find(Mr__Partitioning number, mr_partitioner **out, mr_error *err);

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
/* Frees what mr_ranges_new allocated. */
void mr_ranges_free(mr_ranges *ranges);
