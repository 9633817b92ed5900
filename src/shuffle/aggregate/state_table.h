/* Finds the entry of each key in a batch: the key's words, and after them its states.
 * Call order: start, (find while it has room, read the entries, clear) any number. */
#pragma once

#include "shuffle/aggregate/pool.h"
#include "shuffle/fold_entry.h"

enum { MR_STATES_OFFSET = offsetof(mr_fold_entry, units) };

typedef struct {
    char *entries; /* In the order in which their keys came, from 1. The one before has no key. */
    size_t entry_size, count, capacity;
    uint32_t *index; /* Open addressing: the number of an entry, or 0. */
    int index_bits;
    mr_pool *pool; /* For long keys. */
} mr_state_table;

/* Borrows `memory` and the pool. */
void mr_state_table_start(mr_state_table *table, size_t states_size, mr_arena memory,
                          mr_pool *pool);
/* Forgets every key. */
void mr_state_table_clear(mr_state_table *table);

/* Sets entries[i] for each key. A new key's states are zeros. There must be room for `count` more,
 * and MR_ENTRY_PADDING bytes after each key must be readable. */
void mr_state_table_find(mr_state_table *table, const mr_bytes *keys, size_t count, char **entries);

/* `number` counts from 1. */
MR_HOT_INLINE char *mr_state_table_entry(const mr_state_table *table, size_t number) {
    return table->entries + number * table->entry_size;
}

/* The key of an entry. */
static inline mr_bytes mr_state_table_key(const char *entry) {
    return mr_entry_key((const mr_fold_entry *)entry);
}
