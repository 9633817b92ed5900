/* Any number of runs, merged within a memory budget and the limit on open files. Equal keys come
 * in the order in which their runs were added.
 *
 * Spilled runs share one nameless file, so they cost one descriptor and cannot be left behind.
 * Start with a zeroed set and name its folder. Call order: add or spill (any number), merge,
 * close the iterator, free. */
#pragma once

#include "shuffle/run.h"

/* What spilling takes from its arena. Merging needs at least four times as much. */
enum { MR_SPILL_MEMORY = 256 * MR_KIB + MR_RUN_BLOCK_SIZE };

typedef struct {
    const char *folder; /* Borrowed. */
    mr_file spill_file;
    uint64_t spill_size;
    struct mr_stored_run *runs;
    size_t count;
} mr_run_set;

/* Whole blocks of a run in a file, which is opened only while it is being merged. */
void mr_run_set_add_range(mr_run_set *set, const char *path, uint64_t offset, uint64_t size);
mr_status mr_run_set_spill(mr_run_set *set, mr_iter *sorted, mr_arena memory, mr_error *err);
mr_status mr_run_set_spill_record(mr_run_set *set, mr_record record, mr_arena memory,
                                  mr_error *err);
/* The iterator borrows the set and `memory`. */
mr_status mr_run_set_merge(mr_run_set *set, mr_arena memory, mr_iter **out, mr_error *err);
/* Leaves the set empty and usable. */
void mr_run_set_free(mr_run_set *set);
