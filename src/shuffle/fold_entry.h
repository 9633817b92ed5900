/* A key and its number, as the hot table and the fold table keep them. */
#pragma once

#include "base/bytes.h"
#include "base/decimal.h"

enum { MR_INLINE_KEY_SIZE = 22, MR_ENTRY_PADDING = 32 };

/* A short key fills `words`, padded with zeros. A long one has its hash, address and size there.
 * The last two bytes are the number's scale and a tag: the size + 1, 0xff if long, 0 if unused.
 * So numbers of different scales fold apart, and comparing keys is comparing three words. */
typedef struct {
    uint64_t words[3];
    int64_t units;
} mr_fold_entry;

MR_HOT_INLINE bool mr_starts_in(mr_bytes bytes, mr_bytes whole) {
    return (uintptr_t)bytes.data - (uintptr_t)whole.data < whole.size;
}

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
