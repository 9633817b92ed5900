/* The last stage of a map task: puts each record in its bucket of the map output.
 * Call order: start, put through the sink (any number), finish the writer, free. */
#pragma once

#include "shuffle/map_writer.h"
#include "shuffle/partition.h"
#include "task/context.h"

typedef struct {
    mr_sink sink;
    mr_context *context;
    mr_ranges ranges;
    mr_buffer coded, group_code;
    mr_map_writer writer;
} mr_router;

/* Takes at most half of `memory`. */
void mr_router_start(mr_router *router, mr_context *context, mr_file *output, mr_arena *memory);
void mr_router_free(mr_router *router);
