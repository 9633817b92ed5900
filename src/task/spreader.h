/* Takes the values of Job.spread_keys out of a map's output, and has the code's `spread` make
 * others of them, a bufferful at a time.
 * Call order: start, put through the sink (any number), flush, put (any number), free. */
#pragma once

#include "runtime/runtime.h"

typedef struct {
    mr_sink sink;
    mr_sink checked; /* Takes what the code emits. */
    mr_sink *next;
    mr_runtime *runtime;
    const mr_account *account;
    size_t count;    /* Of the job's keys; 0 if none is hot in this input. */
    mr_buffer *held; /* For each of those: stored records. */
    bool is_flushed; /* Teardown has freed what spread may need, so records now pass. */
    mr_groups groups;
} mr_spreader;

/* Borrows its arguments. */
void mr_spreader_start(mr_spreader *spreader, mr_runtime *runtime, mr_account *account,
                       mr_sink *next);
/* Spreads all that it holds. */
mr_status mr_spreader_flush(mr_spreader *spreader);
/* Frees its buffers. */
void mr_spreader_free(mr_spreader *spreader);
