/* Shrinks a stream of records by dropping those whose key it has met before. It forgets when it is
 * full, and looks away for a while when keys seldom repeat, so it may pass any record on; but a
 * key's first always passes. Call order: start, put through the sink (any number). */
#pragma once

#include "base/arena.h"
#include "job/record.h"

typedef struct {
    mr_sink sink;
    mr_sink *next;
    struct mr_met_key *slots;
    size_t slot_count, most_slots;
    mr_arena keys;
    size_t keys_size, count;
    uint64_t dropped; /* Since it was last empty. */
    uint64_t bypass;  /* Records still to pass on unseen. */
} mr_first_filter;

/* Takes what it needs of `memory`, which is at least 1 MiB. */
void mr_first_filter_start(mr_first_filter *filter, mr_sink *next, mr_arena *memory);
