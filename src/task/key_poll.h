/* Finds a reduce's hottest key from a sample of its blocks, so that the key can be named before
 * reduce has got through it. The result goes in the attempt's progress. Start it zeroed. */
#pragma once

#include "job/record.h"
#include "runtime/progress.h"

enum { MR_POLL_CANDIDATES = 16 };

typedef struct {
    uint64_t hash;
    uint64_t weight;    /* The most that the key can have had. */
    uint64_t inherited; /* How much of that came from the key which it displaced. */
    uint32_t votes;     /* Its own sampled records. */
} mr_poll_candidate;

typedef struct {
    uint64_t bytes, polled_bytes;
    uint64_t unpolled_records; /* Since the last block that was looked at. */
    uint64_t total_weight;
    uint64_t draws;
    uint32_t gap; /* Records to pass before the next that votes. */
    mr_poll_candidate candidates[MR_POLL_CANDIDATES], leader;
} mr_key_poll;

/* `order` is the job's, or NULL. A malformed block is left for the sorter to refuse. */
void mr_key_poll_add(mr_key_poll *poll, mr_block block, const mr_key_fields *order,
                     mr_progress *progress);
