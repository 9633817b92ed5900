/* Open addressing with linear probing, in a table that is at most half full. It starts small, to
 * stay in the cache, and grows only when it is emptied, so nothing is ever moved. */
#include "shuffle/first_filter.h"

#include "base/hash.h"

enum {
    FIRST_SLOTS = 1 << 12,
    MAX_SLOTS = 1 << 18,
    MAX_KEYS_SIZE = 16 * MR_MIB,
    MAX_KEY_SIZE = UINT16_MAX,
    BYPASS_FACTOR = 32
};

typedef struct mr_met_key {
    uint32_t offset;
    uint16_t size;
    uint16_t tag; /* Some bits of the hash; 0 if the slot is unused. */
} met_key;

static void forget(mr_first_filter *filter) {
    memset(filter->slots, 0, filter->slot_count * sizeof *filter->slots);
    filter->keys_size = filter->count = filter->dropped = 0;
}

/* Remembers the key if it is new. */
static bool has_met(mr_first_filter *filter, mr_bytes key) {
    const uint64_t hash = mr_hash(0, key), mask = filter->slot_count - 1;
    const uint16_t tag = (uint16_t)(hash >> 48 | 1);
    met_key *slot;
    for (uint64_t at = hash; (slot = &filter->slots[at & mask])->tag; at++)
        if (slot->tag == tag &&
            mr_bytes_equal(key, (mr_bytes){filter->keys.data + slot->offset, slot->size}))
            return true;
    *slot = (met_key){(uint32_t)filter->keys_size, (uint16_t)key.size, tag};
    mr_put_bytes(filter->keys.data + filter->keys_size, key);
    filter->keys_size += key.size;
    filter->count++;
    return false;
}

static mr_status put_if_new(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    mr_first_filter *filter = (mr_first_filter *)sink;
    if (filter->bypass > 0 || key.size > MAX_KEY_SIZE) {
        filter->bypass -= filter->bypass > 0;
    } else if (has_met(filter, key)) {
        filter->dropped++;
        return MR_OK;
    } else if (filter->count == filter->slot_count / 2 ||
               filter->keys_size + MAX_KEY_SIZE > filter->keys.size) {
        if (filter->slot_count < filter->most_slots)
            filter->slot_count *= 2;
        else if (filter->dropped < filter->count / 8)
            filter->bypass = BYPASS_FACTOR * filter->count;
        forget(filter);
    }
    return filter->next->put(filter->next, key, value, err);
}

void mr_first_filter_start(mr_first_filter *filter, mr_sink *next, mr_arena *memory) {
    *filter =
        (mr_first_filter){{put_if_new}, next, .slot_count = FIRST_SLOTS, .most_slots = MAX_SLOTS};
    while (filter->most_slots * sizeof(met_key) > memory->size / 2) filter->most_slots /= 2;
    filter->slots = (met_key *)mr_arena_take(memory, filter->most_slots * sizeof(met_key)).data;
    filter->keys = mr_arena_take(memory, MR_MIN(memory->size, (size_t)MAX_KEYS_SIZE));
    forget(filter);
}
