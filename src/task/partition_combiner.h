/* Runs a combine command by Hadoop's rules: each run reads records of one partition, in the job's
 * key order, and what it prints stays in that partition, whatever its keys.
 * Call order: start, put through the sink (any number), flush, free. */
#pragma once

#include "shuffle/map_writer.h"
#include "shuffle/sort_buffer.h"
#include "task/filter.h"

typedef struct {
    mr_sink sink;
    mr_sink sorted;   /* Takes the buffer's records. */
    mr_sink combined; /* Takes what the command prints. */
    mr_map_writer *writer;
    mr_filter filter;
    uint32_t partition; /* Of the run that is under way. */
    mr_buffer sort_key, coded_in, coded_out;
    mr_sort_buffer buffer;
} mr_partition_combiner;

/* Borrows `writer`. Takes up to half of `memory`. */
void mr_partition_combiner_start(mr_partition_combiner *combiner, mr_context *context,
                                 mr_map_writer *writer, mr_arena *memory);
mr_status mr_partition_combiner_flush(mr_partition_combiner *combiner, mr_error *err);
/* Accepts a zeroed combiner. */
void mr_partition_combiner_free(mr_partition_combiner *combiner);
