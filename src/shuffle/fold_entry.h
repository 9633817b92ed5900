/* A key and its number, as the hot table and the key table keep them. */
#pragma once

#include "base/decimal.h"
#include "base/hash.h"

enum { MR_INLINE_KEY_SIZE = 22, MR_ENTRY_PADDING = 32, MR_LONG_TAG = 0xff };

/* As an mr_fold: pass values on unless they equal the key's last one. */
#define MR_DROP_REPEATS MR_FOLD_NONE

/* A short key fills `words`, padded with zeros. A long one has its hash, address and size there.
 * The last two bytes are the number's scale and a tag: the size + 1, long, or 0 if unused.
 * So numbers of different scales fold apart, and comparing keys is comparing three words. */
typedef struct {
    uint64_t words[3];
    int64_t units;
} mr_fold_entry;

/* Whether a key is short, and starts in `padded`, after which MR_ENTRY_PADDING bytes are readable.
 */
MR_HOT_INLINE bool mr_key_loads_whole(mr_bytes key, mr_bytes padded) {
    return key.size <= MR_INLINE_KEY_SIZE && mr_starts_in(key, padded);
}

/* 32 bytes, of which the first `size` are all ones. */
MR_HOT_INLINE const char *mr_key_mask(size_t size) {
    static const uint64_t ones_then_zeros[7] = {UINT64_MAX, UINT64_MAX, UINT64_MAX};
    return (const char *)ones_then_zeros + 24 - size;
}

/* For a key that loads whole. */
MR_HOT_INLINE mr_fold_entry mr_short_entry(mr_bytes key, mr_decimal number) {
    const char *mask = mr_key_mask(key.size);
    uint64_t tail = (uint64_t)number.scale << 48 | (uint64_t)(key.size + 1) << 56;
    return (mr_fold_entry){{mr_load64(key.data) & mr_load64(mask),
                            mr_load64(key.data + 8) & mr_load64(mask + 8),
                            (mr_load64(key.data + 16) & mr_load64(mask + 16)) | tail},
                           number.units};
}

/* For a longer key, which must outlive the entry. */
static inline mr_fold_entry mr_long_entry(mr_bytes key, mr_decimal number) {
    uint64_t tail = (uint64_t)MR_LONG_TAG << 56 | (uint64_t)number.scale << 48 | key.size;
    return (mr_fold_entry){{mr_hash(0, key), (uintptr_t)key.data, tail}, number.units};
}

MR_HOT_INLINE bool mr_entry_is_used(const mr_fold_entry *entry) {
    return entry->words[2] != 0;
}

MR_HOT_INLINE bool mr_entry_is_long(const mr_fold_entry *entry) {
    return entry->words[2] >= (uint64_t)MR_LONG_TAG << 56;
}

static inline mr_bytes mr_entry_key(const mr_fold_entry *entry) {
    if (!mr_entry_is_long(entry))
        return (mr_bytes){(const char *)entry->words, (entry->words[2] >> 56) - 1};
    const char *data;
    memcpy(&data, &entry->words[1], sizeof data);
    return (mr_bytes){data, (uint32_t)entry->words[2]};
}

/* For an entry that is used. */
MR_HOT_INLINE void mr_entry_prefetch_key(const mr_fold_entry *entry) {
    const mr_bytes key = mr_entry_key(entry);
    __builtin_prefetch(key.data);
    __builtin_prefetch(key.data + key.size / 2);
    __builtin_prefetch(key.data + key.size);
}

static inline mr_decimal mr_entry_number(const mr_fold_entry *entry) {
    return (mr_decimal){entry->units, entry->words[2] >> 48 & 0xff};
}
