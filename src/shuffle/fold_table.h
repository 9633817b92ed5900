/* Shrinks a stream of records before it is shuffled or sorted, by folding each key's values in a
 * hash table.
 *
 * It only ever makes partial results, so it may pass any record on as it is: when a total would
 * overflow, when a key is very long, and for a while after it finds that keys seldom repeat.
 * Call order: start, put through the sink or add (any number), flush. */
#pragma once

#include "base/arena.h"
#include "base/decimal.h"
#include "shuffle/record.h"

/* As an mr_fold: pass values on unless they equal the key's last one. */
#define MR_DROP_REPEATS MR_FOLD_NONE

enum {
    MR_INLINE_KEY_SIZE = 22,
    MR_FOLD_QUEUE_SIZE = 128,
    MR_FOLD_VALUE_SIZE = 4 * MR_KIB, /* Longer values are not checked for repeats. */
};

/* A short key fills `words`, padded with zeros. A long one has its hash, address and size there.
 * The last two bytes are the number's scale and a tag: the size + 1, 0xff if long, 0 if unused.
 * So numbers of different scales fold apart, and comparing keys is comparing three words. */
typedef struct {
    uint64_t words[3];
    int64_t units;
} mr_fold_entry;

typedef struct {
    mr_sink sink;
    mr_sink *next;
    mr_fold fold;
    uint64_t seed;
    /* The caller's current input. A key inside it is loaded without regard to its end, so 24
     * bytes after it must be readable. */
    mr_bytes padded_input;
    uint64_t resting; /* Records still to pass on before folding is tried again. */

    mr_fold_entry *slots;
    unsigned shift; /* A hash shifted by this is a slot's index. */
    size_t count;
    uint64_t added; /* Since the table was last empty. */
    mr_arena slot_memory, key_memory, queued_key_memory;
    size_t keys_size, queued_keys_size;

    /* Entries wait here while their slots are prefetched. */
    size_t queued;
    mr_fold_entry queue[MR_FOLD_QUEUE_SIZE];
    uint64_t hashes[MR_FOLD_QUEUE_SIZE];

    /* MR_DROP_REPEATS: an entry's `units` is the generation of the last value passed on. */
    int64_t generation;
    mr_bytes value;
    char value_copy[MR_FOLD_VALUE_SIZE];
} mr_fold_table;

/* Takes up to `budget` bytes, and at least 1 MiB, from `memory`. Tables in a row need different
 * seeds: keys that arrive in the order of their slots would pile up. */
void mr_fold_table_start(mr_fold_table *table, mr_fold fold, uint64_t seed, mr_sink *next,
                         mr_arena *memory, size_t budget);
mr_status mr_fold_table_flush(mr_fold_table *table, mr_error *err);

/* The slow halves of mr_fold_table_add. */
mr_status mr_fold_table_drain(mr_fold_table *table, mr_error *err);
mr_status mr_fold_table_add_slowly(mr_fold_table *table, mr_bytes key, mr_decimal number,
                                   mr_error *err);

MR_HOT_INLINE uint64_t mr_fold_hash(uint64_t seed, uint64_t a, uint64_t b, uint64_t c) {
    __uint128_t product = (__uint128_t)(a ^ seed) * (b ^ 0xe7037ed1a0b428db);
    return ((uint64_t)product ^ (uint64_t)(product >> 64) ^ c ^ c >> 32) * 0x9e3779b97f4a7c15;
}

MR_HOT_INLINE mr_status mr_fold_table_enqueue(mr_fold_table *table, mr_fold_entry entry,
                                              uint64_t hash, mr_error *err) {
    const mr_fold_entry *slot = &table->slots[hash >> table->shift];
    __builtin_prefetch(slot);
    size_t at = table->queued++;
    table->queue[at] = entry;
    table->hashes[at] = hash;
    return MR_UNLIKELY(at + 1 == MR_FOLD_QUEUE_SIZE) ? mr_fold_table_drain(table, err) : MR_OK;
}

/* Reads 24 bytes at `key.data`. */
MR_HOT_INLINE mr_status mr_fold_table_add_short(mr_fold_table *table, mr_bytes key,
                                                mr_decimal number, mr_error *err) {
    static const uint64_t ones_then_zeros[6] = {UINT64_MAX, UINT64_MAX, UINT64_MAX};
    const char *mask = (const char *)ones_then_zeros + 24 - key.size;
    uint64_t a = mr_load64(key.data) & mr_load64(mask);
    uint64_t b = mr_load64(key.data + 8) & mr_load64(mask + 8);
    uint64_t c = mr_load64(key.data + 16) & mr_load64(mask + 16);
    c |= (uint64_t)number.scale << 48 | (uint64_t)(key.size + 1) << 56;
    return mr_fold_table_enqueue(table, (mr_fold_entry){{a, b, c}, number.units},
                                 mr_fold_hash(table->seed, a, b, c), err);
}

/* Folds a number in, without the parsing that the sink does. */
MR_HOT_INLINE mr_status mr_fold_table_add(mr_fold_table *table, mr_bytes key, mr_decimal number,
                                          mr_error *err) {
    bool padded =
        (uintptr_t)key.data - (uintptr_t)table->padded_input.data < table->padded_input.size;
    if (MR_LIKELY(key.size <= MR_INLINE_KEY_SIZE && padded && !table->resting))
        return mr_fold_table_add_short(table, key, number, err);
    return mr_fold_table_add_slowly(table, key, number, err);
}
