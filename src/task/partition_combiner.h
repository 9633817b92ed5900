/* Runs a combiner that may change keys: each run reads records of one partition, in the job's key
 * order, and what it emits stays in that partition.
 * Call order: start, put through the sink (any number), flush, free. */
#pragma once

#include "shuffle/sort_buffer.h"
#include "task/router.h"

typedef struct {
    mr_sink sink;
    mr_iter one_partition; /* Gives the buffer's records until the partition changes. */
    mr_sink combined;      /* Takes what the combiner emits. */
    mr_router *router;
    uint32_t partition; /* Of the run that is under way. */
    mr_batch unread;    /* What is left of the buffer's current batch. */
    mr_record batch[MR_BATCH_SIZE];
    mr_buffer sort_key, coded;
    mr_sort_buffer buffer;
} mr_partition_combiner;

/* Borrows the router. Takes up to half of `memory`. */
void mr_partition_combiner_start(mr_partition_combiner *combiner, mr_router *router,
                                 mr_arena *memory);
/* Combines what is in the buffer, and writes it. `err` is that of the runtime's account. */
mr_status mr_partition_combiner_flush(mr_partition_combiner *combiner, mr_error *err);
/* Accepts a zeroed combiner. */
void mr_partition_combiner_free(mr_partition_combiner *combiner);
