/* Open addressing with linear probing. The table outgrows the caches, so its speed is set by how
 * many misses are in flight: each key is hashed and its slot prefetched when it is added, and
 * probed only when the queue is drained. */
#include "shuffle/fold_table.h"

#include "base/hash.h"

enum {
    FIRST_SLOTS = 1 << 12,
    TRIAL_SLOTS = 1 << 18, /* From this size on, the table must show that it pays. */
    MAX_SLOTS = 1 << 22,
    LONG_TAG = 0xff,
    MAX_KEY_SIZE = 16 * MR_KIB,
    QUEUED_KEYS_SIZE = 64 * MR_KIB,
    REST_FACTOR = 32, /* So a failed trial wastes about a thirtieth of the work. */
};

static size_t slot_count(const mr_fold_table *table) {
    return (size_t)1 << (64 - table->shift);
}

static bool is_long(const mr_fold_entry *entry) {
    return entry->words[2] >> 56 == LONG_TAG;
}

static mr_bytes key_of(const mr_fold_entry *entry) {
    if (!is_long(entry)) return (mr_bytes){(const char *)entry->words, (entry->words[2] >> 56) - 1};
    const char *data;
    memcpy(&data, &entry->words[1], sizeof data);
    return (mr_bytes){data, (uint32_t)entry->words[2]};
}

static uint64_t hash_of(const mr_fold_table *table, const mr_fold_entry *entry) {
    const uint64_t *words = entry->words;
    return mr_fold_hash(table->seed, words[0], is_long(entry) ? 0 : words[1], words[2]);
}

static mr_status pass_on(mr_fold_table *table, mr_bytes key, mr_decimal number, mr_error *err) {
    mr_number_text room;
    mr_bytes value =
        table->fold == MR_DROP_REPEATS ? table->value : mr_decimal_format(number, &room);
    return table->next->put(table->next, key, value, err);
}

static mr_status pass_entry_on(mr_fold_table *table, const mr_fold_entry *entry, mr_error *err) {
    mr_decimal number = {entry->units, entry->words[2] >> 48 & 0xff};
    return pass_on(table, key_of(entry), number, err);
}

static void use_slots(mr_fold_table *table, char *memory, size_t count) {
    table->slots = memset(memory, 0, count * sizeof *table->slots);
    table->shift = (unsigned)__builtin_clzll(count) + 1;
}

static void clear(mr_fold_table *table) {
    use_slots(table, (char *)table->slots, slot_count(table));
    table->count = table->keys_size = table->added = 0;
}

/* Moves the entries to the front of the slots, without a branch on which are used. */
static void compact(mr_fold_entry *slots, size_t count) {
    for (size_t from = 0, to = 0; from < count; from++) {
        mr_fold_entry entry = slots[from];
        slots[to] = entry;
        to += entry.words[2] != 0;
    }
}

/* Leaves the slots fit only to be cleared. */
static mr_status pass_all_on(mr_fold_table *table, mr_error *err) {
    if (table->fold == MR_DROP_REPEATS) return MR_OK; /* They went when they were first seen. */
    compact(table->slots, slot_count(table));
    for (size_t i = 0; i < table->count; i++) MR_TRY(pass_entry_on(table, &table->slots[i], err));
    return MR_OK;
}

/* Successive tables lie at opposite ends of their memory. Returns false if there is no room. */
static bool grow(mr_fold_table *table) {
    mr_fold_entry *old = table->slots;
    size_t old_count = slot_count(table), room = table->slot_memory.size / sizeof *old - old_count;
    size_t count = old_count * (4 * old_count <= MR_MIN(room, (size_t)MAX_SLOTS / 4) ? 4 : 2);
    if (count > room || count > MAX_SLOTS) return false;
    char *low = table->slot_memory.data;
    size_t high_offset = (old_count + room - count) * sizeof *old;
    use_slots(table, (char *)old == low ? low + high_offset : low, count);
    compact(old, old_count);
    for (size_t i = 0; i < table->count; i++) {
        size_t at = hash_of(table, &old[i]) >> table->shift;
        while (table->slots[at].words[2]) at = (at + 1) & (count - 1);
        table->slots[at] = old[i];
    }
    return true;
}

/* Ensures that another queue's worth of new keys will fit. */
static mr_status make_room(mr_fold_table *table, mr_error *err) {
    bool keys_fit = table->keys_size + QUEUED_KEYS_SIZE <= table->key_memory.size;
    if (keys_fit && table->count + MR_FOLD_QUEUE_SIZE <= slot_count(table) / 8 * 5) return MR_OK;
    /* A growing table is judged leniently, since repeats get likelier as it grows. */
    size_t new_percent = 100 * table->count / table->added;
    bool hopeless = slot_count(table) >= TRIAL_SLOTS && new_percent >= 95;
    if (keys_fit && !hopeless && grow(table)) return MR_OK;
    if (new_percent >= 70) table->resting = REST_FACTOR * table->added;
    MR_TRY(pass_all_on(table, err));
    clear(table);
    return MR_OK;
}

static void keep_long_key(mr_fold_table *table, mr_fold_entry *slot) {
    char *copy = table->key_memory.data + table->keys_size;
    table->keys_size += (size_t)(mr_put_bytes(copy, key_of(slot)) - copy);
    slot->words[1] = (uintptr_t)copy;
}

MR_HOT_INLINE bool same_key(const mr_fold_entry *a, const mr_fold_entry *b) {
    if ((a->words[0] ^ b->words[0]) | (a->words[2] ^ b->words[2])) return false;
    return MR_LIKELY(a->words[1] == b->words[1]) ||
           (is_long(a) && mr_bytes_equal(key_of(a), key_of(b)));
}

MR_HOT_INLINE mr_status fold_into(mr_fold_table *table, mr_fold fold, mr_fold_entry *slot,
                                  const mr_fold_entry *entry, mr_error *err) {
    int64_t sum;
    switch (fold) {
    case MR_FOLD_MIN: slot->units = MR_MIN(slot->units, entry->units); return MR_OK;
    case MR_FOLD_MAX: slot->units = MR_MAX(slot->units, entry->units); return MR_OK;
    case MR_FOLD_SUM:
    case MR_FOLD_COUNT:
        if (MR_LIKELY(!__builtin_add_overflow(slot->units, entry->units, &sum))) {
            slot->units = sum;
            return MR_OK;
        }
        break;
    case MR_DROP_REPEATS:
        if (MR_LIKELY(slot->units == entry->units)) return MR_OK;
        break;
    }
    MR_TRY(pass_entry_on(table, slot, err));
    slot->units = entry->units;
    return MR_OK;
}

/* Compiled once for each fold, so that the loop does not branch on it. */
MR_HOT_INLINE mr_status drain_queue(mr_fold_table *table, mr_fold fold, mr_error *err) {
    mr_fold_entry *slots = table->slots;
    const size_t mask = slot_count(table) - 1, queued = table->queued;
    const unsigned shift = table->shift;
    for (size_t i = 0; i < queued; i++) {
        const mr_fold_entry *entry = &table->queue[i];
        for (size_t at = table->hashes[i] >> shift;; at = (at + 1) & mask) {
            if (MR_LIKELY(same_key(&slots[at], entry))) {
                MR_TRY(fold_into(table, fold, &slots[at], entry, err));
                break;
            }
            if (slots[at].words[2] == 0) {
                slots[at] = *entry;
                table->count++;
                if (is_long(entry)) keep_long_key(table, &slots[at]);
                if (fold == MR_DROP_REPEATS) MR_TRY(pass_entry_on(table, entry, err));
                break;
            }
        }
    }
    return MR_OK;
}

mr_status mr_fold_table_drain(mr_fold_table *table, mr_error *err) {
    switch (table->fold) {
    case MR_FOLD_SUM:
    case MR_FOLD_COUNT: MR_TRY(drain_queue(table, MR_FOLD_SUM, err)); break;
    case MR_FOLD_MIN: MR_TRY(drain_queue(table, MR_FOLD_MIN, err)); break;
    case MR_FOLD_MAX: MR_TRY(drain_queue(table, MR_FOLD_MAX, err)); break;
    case MR_DROP_REPEATS: MR_TRY(drain_queue(table, MR_DROP_REPEATS, err)); break;
    }
    table->added += table->queued;
    table->queued = table->queued_keys_size = 0;
    return make_room(table, err);
}

static mr_status add_long(mr_fold_table *table, mr_bytes key, mr_decimal number, mr_error *err) {
    char *copy = table->queued_key_memory.data + table->queued_keys_size;
    table->queued_keys_size += (size_t)(mr_put_bytes(copy, key) - copy);
    uint64_t tail = (uint64_t)LONG_TAG << 56 | (uint64_t)number.scale << 48 | key.size;
    mr_fold_entry entry = {{mr_hash(0, key), (uintptr_t)copy, tail}, number.units};
    MR_TRY(mr_fold_table_enqueue(table, entry, hash_of(table, &entry), err));
    bool full = table->queued_keys_size + MAX_KEY_SIZE > QUEUED_KEYS_SIZE;
    return full ? mr_fold_table_drain(table, err) : MR_OK;
}

mr_status mr_fold_table_add_slowly(mr_fold_table *table, mr_bytes key, mr_decimal number,
                                   mr_error *err) {
    if (table->resting > 0 || key.size > MAX_KEY_SIZE) {
        table->resting -= table->resting > 0;
        return pass_on(table, key, number, err);
    }
    if (key.size > MR_INLINE_KEY_SIZE) return add_long(table, key, number, err);
    char padded[24] = {0};
    mr_put_bytes(padded, key);
    return mr_fold_table_add_short(table, (mr_bytes){padded, key.size}, number, err);
}

static mr_status put_number(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    mr_fold_table *table = (mr_fold_table *)sink;
    mr_decimal number;
    if (MR_UNLIKELY(!mr_decimal_parse(value, &number))) {
        mr_wide checked;
        MR_TRY(mr_wide_parse(value, &checked, err));
    } else if (table->resting == 0) {
        return mr_fold_table_add(table, key, number, err);
    } else {
        table->resting--;
    }
    return table->next->put(table->next, key, value, err);
}

static mr_status put_one(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    return mr_fold_table_add((mr_fold_table *)sink, key, (mr_decimal){1, 0}, err);
}

static mr_status change_value(mr_fold_table *table, mr_bytes value, mr_error *err) {
    MR_TRY(mr_fold_table_drain(table, err));
    table->generation++;
    /* Every entry is now stale. Dropping them keeps the table as small as one value needs. */
    if (table->count > slot_count(table) / 8) clear(table);
    table->value = MR_NO_VALUE;
    if (value.data && value.size <= MR_FOLD_VALUE_SIZE)
        table->value = mr_bytes_between(table->value_copy, mr_put_bytes(table->value_copy, value));
    return MR_OK;
}

static mr_status put_unless_repeated(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    mr_fold_table *table = (mr_fold_table *)sink;
    if (MR_UNLIKELY(!value.data != !table->value.data || !mr_bytes_equal(value, table->value))) {
        MR_TRY(change_value(table, value, err));
        if (value.size > MR_FOLD_VALUE_SIZE) return table->next->put(table->next, key, value, err);
    }
    return mr_fold_table_add(table, key, (mr_decimal){table->generation, 0}, err);
}

void mr_fold_table_start(mr_fold_table *table, mr_fold fold, uint64_t seed, mr_sink *next,
                         mr_arena *memory, size_t budget) {
    *table = (mr_fold_table){.next = next, .fold = fold, .seed = mr_hash_number(0, seed)};
    table->sink.put = fold == MR_DROP_REPEATS ? put_unless_repeated
                      : fold == MR_FOLD_COUNT ? put_one
                                              : put_number;
    /* The largest table needs room for itself and for the one before; long keys get the rest. */
    size_t largest = FIRST_SLOTS * sizeof(mr_fold_entry);
    while (largest < MAX_SLOTS * sizeof(mr_fold_entry) && 4 * largest <= budget) largest *= 2;
    mr_arena share = mr_arena_take(memory, MR_MIN(budget, 4 * largest));
    table->slot_memory = mr_arena_take(&share, largest + largest / 2);
    table->queued_key_memory = mr_arena_take(&share, QUEUED_KEYS_SIZE);
    table->key_memory = share;
    use_slots(table, table->slot_memory.data, FIRST_SLOTS);
}

mr_status mr_fold_table_flush(mr_fold_table *table, mr_error *err) {
    MR_TRY(mr_fold_table_drain(table, err));
    MR_TRY(pass_all_on(table, err));
    use_slots(table, table->slot_memory.data, FIRST_SLOTS);
    table->count = table->keys_size = table->added = 0;
    return MR_OK;
}
