/* Runs the job's combiner on map output, a sorted bufferful at a time.
 * Call order: start, put through the sink (any number), flush, free. */
#pragma once

#include "runtime/runtime.h"
#include "shuffle/sort_buffer.h"

typedef struct {
    mr_sink sink;
    mr_sink checked; /* Takes what the combiner emits. */
    mr_sink *next;
    mr_runtime *runtime;
    mr_groups groups;
    uint64_t combined; /* The records that this flush has passed on. */
    uint64_t bypass;   /* Records still to pass on before combining is tried again. */
    mr_sort_buffer buffer;
} mr_combiner;

/* Takes up to half of `memory`. `err` is that of the runtime's account. */
void mr_combiner_start(mr_combiner *combiner, mr_runtime *runtime, mr_sink *next, mr_arena *memory,
                       mr_error *err);
/* Combines what is in the buffer, and passes it on. */
mr_status mr_combiner_flush(mr_combiner *combiner, mr_error *err);
/* Accepts a zeroed combiner. */
void mr_combiner_free(mr_combiner *combiner);
