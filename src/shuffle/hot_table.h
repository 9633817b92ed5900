/* A small table before the key table, with one place for each key. It stays in the cache, and
 * takes the few keys that make up most of a text without a branch to mispredict.
 *
 * It either adds numbers up, or drops an entry that equals the last one in its place. */
#pragma once

#include "shuffle/fold_entry.h"

enum { MR_HOT_BITS = 13, MR_HOT_SLOTS = 1 << MR_HOT_BITS, MR_HOT_BATCH_SIZE = 256 };

typedef struct {
    mr_fold_entry *slots; /* Zeroed at first. */
    bool drops_repeats;
} mr_hot_table;

/* A collision costs only a miss, so the hash is the cheapest that will do. */
MR_HOT_INLINE mr_fold_entry *mr_hot_slot(mr_hot_table hot, uint64_t first_word,
                                         uint64_t second_word) {
    return &hot.slots[(first_word + second_word) * 0x9e3779b97f4a7c15 >> (64 - MR_HOT_BITS)];
}

/* Returns false, changing nothing, if there is no match or the total would overflow. */
MR_HOT_INLINE bool mr_hot_slot_add(mr_fold_entry *slot, bool matches, int64_t units) {
    int64_t sum;
    if (MR_UNLIKELY(__builtin_add_overflow(slot->units, units & -(int64_t)matches, &sum)))
        return false;
    slot->units = sum;
    return matches;
}

MR_HOT_INLINE bool mr_hot_slot_matches(mr_hot_table hot, const mr_fold_entry *slot,
                                       mr_fold_entry entry) {
    return !((slot->words[0] ^ entry.words[0]) | (slot->words[1] ^ entry.words[1]) |
             (slot->words[2] ^ entry.words[2]) |
             (hot.drops_repeats ? (uint64_t)(slot->units ^ entry.units) : 0));
}

/* Returns whether it has dealt with a short entry. */
MR_HOT_INLINE bool mr_hot_table_take(mr_hot_table hot, mr_fold_entry entry) {
    mr_fold_entry *slot = mr_hot_slot(hot, entry.words[0], entry.words[1]);
    bool matches = mr_hot_slot_matches(hot, slot, entry);
    if (!hot.drops_repeats) return mr_hot_slot_add(slot, matches, entry.units);
    *slot = entry;
    return matches;
}

/* Takes a batch of keys, each with `number`. Entries that it has not dealt with go to *missed,
 * which moves on. Keys that do not load whole go to `unfit`, and it returns how many. Both have
 * room for `count`. */
size_t mr_hot_table_take_each(mr_hot_table hot, const mr_bytes *keys, size_t count, mr_bytes padded,
                              mr_decimal number, mr_fold_entry **missed, mr_bytes *unfit);
