/* Cuts input into the records that an app asked for, and calls its map on each. */
#pragma once

#include "input/reader.h"
#include "task/context.h"

typedef struct {
    mr_context *context;
    mr_bytes *padded_input; /* If set, is told of each chunk. See mr_fold_table. */
    bool line_by_line;      /* See Assignment. */
    mr_reader reader;       /* Starts zeroed; the caller frees it. */
    mr_line_counter lines;
} mr_feed;

/* Maps the records that start in a byte range of a file. */
mr_status mr_feed_range(mr_feed *feed, const mr_input_file *input, uint64_t offset,
                        uint64_t length);
