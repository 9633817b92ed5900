/* XXH3 has a branch for each range of sizes, which keys in their own order would mispredict. So the
 * keys of one range are hashed together. */
#include "shuffle/key_hashes.h"

#include "base/hash.h"

enum { RANGES = 7, COUNT_BITS = 9, COUNT_MASK = (1 << COUNT_BITS) - 1 };
_Static_assert(MR_BATCH_SIZE <= UINT8_MAX + 1, "a place in a batch fits a byte");

MR_HOT_INLINE size_t range_of(size_t size) {
    return (size_t)(size > 3) + (size > 8) + (size > 16) + MR_MIN((size - 1) / 32, 3);
}

__attribute__((flatten)) void mr_batch_hash_keys(mr_batch *batch, uint64_t room[MR_BATCH_SIZE]) {
    if (batch->hashes) return;
    assert(batch->count <= MR_BATCH_SIZE);
    const mr_record *records = batch->records;
    uint8_t places[RANGES][MR_BATCH_SIZE];
    uint64_t counts = 0; /* Of all ranges, so that they stay in a register. */
    for (size_t i = 0, count = batch->count; i < count; i++) {
        const size_t range = range_of(records[i].key.size);
        places[range][counts >> COUNT_BITS * range & COUNT_MASK] = (uint8_t)i;
        counts += (uint64_t)1 << COUNT_BITS * range;
    }
    for (size_t range = 0; range < RANGES; range++, counts >>= COUNT_BITS)
        for (size_t i = 0; i < (counts & COUNT_MASK); i++)
            room[places[range][i]] = mr_hash(0, records[places[range][i]].key);
    batch->hashes = room;
}
