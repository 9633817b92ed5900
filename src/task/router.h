/* The last link of a map task: puts each record in its bucket of the map output.
 * Call order: start, put through the sink (any number), finish the writer, free. */
#pragma once

#include "runtime/runtime.h"
#include "shuffle/map_writer.h"
#include "shuffle/partition.h"

typedef struct {
    mr_sink sink;
    const mr_job *job;
    mr_runtime *runtime;
    mr_partitioner *supplied; /* Set if the job's partitioning is not one of the engine's own. */
    mr_ranges ranges;
    mr_buffer coded, group_code;
    mr_map_writer writer;
} mr_router;

/* Borrows its arguments, and takes at most half of `memory`. Free it only if this succeeds. */
mr_status mr_router_start(mr_router *router, const mr_job *job, mr_runtime *runtime,
                          mr_file *output, uint64_t input_size, mr_arena *memory, mr_error *err);
/* Finds a record's bucket, and the form in which it is shuffled, which lives until the next call. A
 * failure is in the error of the runtime's account. */
mr_status mr_router_place(mr_router *router, mr_bytes key, mr_bytes value, mr_record *shuffled,
                          uint32_t *bucket);
/* Leaves the file open. */
void mr_router_free(mr_router *router);
