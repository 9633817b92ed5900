/* Sorts any number of records within an arena, spilling runs to disk when it is full. Equal keys
 * keep the order in which they were added.
 * Call order: start, then (add any number, finish, close the iterator, clear) any number. */
#pragma once

#include "shuffle/run_set.h"
#include "shuffle/sort_buffer.h"

typedef struct {
    mr_sink sink; /* Adds one record. */
    mr_arena memory, spill_memory;
    mr_run_set runs;
    mr_sort_buffer buffer;
} mr_sorter;

/* Borrows `memory`, which is at least 2 MiB, and `spill_folder`. */
void mr_sorter_start(mr_sorter *sorter, mr_arena memory, const char *spill_folder);
mr_status mr_sorter_add_block(mr_sorter *sorter, mr_block block, mr_error *err);
mr_status mr_sorter_finish(mr_sorter *sorter, mr_iter **out, mr_error *err);
/* Also deletes the spills. After a failure, only this is valid. */
void mr_sorter_clear(mr_sorter *sorter);

/* Puts each record of a block into a sink. */
static inline mr_status mr_block_drain(mr_block block, mr_sink *sink, mr_error *err) {
    for (const char *at = block.bytes.data, *end = at + block.bytes.size; at < end;) {
        mr_record record;
        if (!(at = mr_record_decode(at, end, &record))) return mr_malformed_block(err);
        MR_TRY(sink->put(sink, record.key, record.value, err));
    }
    return MR_OK;
}
