/* Cuts input into records, and hands each to the app's map or to the map command.
 * Call order: start, range (any number), finish, free. */
#pragma once

#include "format/locate.h"
#include "task/mapper.h"

typedef struct {
    mr_context *context;
    bool glances; /* Read only the first chunk of each range. */
    mr_reader reader;
    mr_line_counter lines;
    mr_buffer cleaned;
    mr_mapper mapper; /* Zeroed if there is no map command. */
} mr_feed;

/* The context's sink must be in place. `part` is what that belongs to, or NULL. */
void mr_feed_start(mr_feed *feed, mr_context *context, mr_part_writer *part);
/* Maps the records that start in a byte range of a file. */
mr_status mr_feed_range(mr_feed *feed, const mr_input_file *input, uint64_t offset,
                        uint64_t length);
mr_status mr_feed_finish(mr_feed *feed);
void mr_feed_free(mr_feed *feed);
