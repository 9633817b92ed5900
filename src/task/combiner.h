/* Runs the combine callback or command on map output, a sorted bufferful at a time.
 * Call order: start, put through the sink (any number), flush, free. */
#pragma once

#include "shuffle/sort_buffer.h"
#include "task/filter.h"
#include "task/groups.h"

typedef struct {
    mr_sink sink;
    mr_sink checked; /* Takes what the callback emits. */
    mr_sink *next;
    mr_context *context;
    mr_groups groups;
    mr_filter filter; /* Its command is NULL for a callback. */
    uint64_t resting; /* Records still to pass on before combining is tried again. */
    mr_sort_buffer buffer;
} mr_combiner;

/* Takes up to half of `memory`. */
void mr_combiner_start(mr_combiner *combiner, mr_context *context, mr_sink *next, mr_arena *memory);
mr_status mr_combiner_flush(mr_combiner *combiner);
/* Accepts a zeroed combiner. */
void mr_combiner_free(mr_combiner *combiner);
