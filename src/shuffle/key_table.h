/* The hash table in which a fold table keeps its entries. It takes them in batches.
 * Call order: start, then (fold while it has room, grow or drain and clear) any number. */
#pragma once

#include "base/arena.h"
#include "shuffle/fold_entry.h"

enum {
    MR_KEY_BATCH_SIZE = 1024,
    MR_KEY_BATCH_BYTES = 64 * MR_KIB, /* The most that the long keys of a batch may hold. */
};

typedef struct {
    mr_fold_entry *slots;
    size_t capacity, count;
    uint64_t seed;
    mr_arena slot_memory, key_memory;
    size_t keys_size;
} mr_key_table;

/* Takes up to `budget` bytes from `memory`. */
void mr_key_table_start(mr_key_table *table, uint64_t seed, mr_arena *memory, size_t budget);
/* Empties it, and makes it large enough for so many keys if it can be. */
void mr_key_table_clear(mr_key_table *table, size_t keys);

/* The size of its average key, by a sample. */
double mr_key_table_mean_size(const mr_key_table *table);

/* Whether a batch of new keys would fit. */
bool mr_key_table_has_room(const mr_key_table *table);
/* Returns false if growing is impossible, or would not make room. */
bool mr_key_table_grow(mr_key_table *table);

/* Folds a batch in, and overwrites it. Returns how many entries it has put in `leaving`, which must
 * hold as many as the batch: totals that would overflow, or entries that are no repeats. */
size_t mr_key_table_fold(mr_key_table *table, mr_fold fold, mr_fold_entry *batch, size_t count,
                         mr_fold_entry *leaving);

/* Returns its `count` entries, and leaves it fit only to be cleared. */
const mr_fold_entry *mr_key_table_drain(mr_key_table *table);
