/* Finds the keys with the most records, as sorted records pass.
 *
 * A key's records are adjacent, so one that has many must touch an edge of some batch. Only the
 * edges are looked at: the cost is a few hashes for each batch, and the counts are exact.
 * Call order: (watch an iterator, read it to its end) any number, report. Start it zeroed. */
#pragma once

#include "job/job.h"
#include "job/record.h"
#include "runtime/progress.h"

enum { MR_HOT_KEYS = 3 };

typedef struct {
    uint64_t hash, records;
    size_t size;
    char start[MR_HOT_KEY_SIZE];
} mr_key_run;

typedef struct {
    mr_iter iter;
    mr_iter *sorted;
    uint32_t fields;
    mr_key_run current, hottest[MR_HOT_KEYS];
} mr_hot_keys;

/* Returns an iterator that borrows `sorted` and needs no closing. `fields` is as for mr_key_group.
 */
mr_iter *mr_hot_keys_watch(mr_hot_keys *keys, mr_iter *sorted, uint32_t fields);
/* The caller frees it with mr_message_free. */
Mr__Load *mr_hot_keys_report(const mr_hot_keys *keys, uint64_t elapsed_ms);
