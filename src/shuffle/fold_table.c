/* Open addressing with linear probing. The table outgrows the caches, so its speed is set by how
 * many misses are in flight: keys wait in a queue, and no slot is read unless it was prefetched. */
#include "shuffle/fold_table.h"

#include "base/hash.h"

enum {
    LINE_SLOTS = 2,
    PREFETCH_AHEAD = 16,
    PROMOTED_SHARE = 16, /* Of the keys that miss the hot table, one in so many moves in. */
    FIRST_SLOTS = 1 << 12,
    TRIAL_SLOTS = 1 << 18, /* From this size on, the table must show that it pays. */
    MAX_SLOTS = 1 << 22,
    LONG_TAG = 0xff,
    MAX_KEY_SIZE = 16 * MR_KIB,
    QUEUED_KEYS_SIZE = 64 * MR_KIB,
    REST_FACTOR = 32, /* So a failed trial wastes about a thirtieth of the work. */
};

_Static_assert((int)MR_BLOCK_PADDING >= MR_ENTRY_PADDING, "keys are loaded from blocks");

static size_t slot_count(const mr_fold_table *table) {
    return (size_t)1 << (64 - table->shift);
}

MR_HOT_INLINE mr_fold_entry *line_of(mr_fold_entry *slots, unsigned shift, uint64_t hash) {
    return slots + (hash >> shift & -(uint64_t)LINE_SLOTS);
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

MR_HOT_INLINE uint64_t hash_of(const mr_fold_table *table, const mr_fold_entry *entry) {
    const uint64_t *words = entry->words, second = is_long(entry) ? 0 : words[1];
    __uint128_t product = (__uint128_t)(words[0] ^ table->seed) * (second ^ 0xe7037ed1a0b428db);
    return ((uint64_t)product ^ (uint64_t)(product >> 64) ^ words[2] ^ words[2] >> 32) *
           0x9e3779b97f4a7c15;
}

MR_HOT_INLINE unsigned scale_of(const mr_fold_entry *entry) {
    return entry->words[2] >> 48 & 0xff;
}

static mr_status pass_on(mr_fold_table *table, mr_bytes key, mr_decimal number, mr_error *err) {
    table->has_leaked = true;
    mr_number_text room;
    mr_bytes value =
        table->fold == MR_DROP_REPEATS ? table->value : mr_decimal_format(number, &room);
    return table->next->put(table->next, key, value, err);
}

static mr_status pass_entry_on(mr_fold_table *table, const mr_fold_entry *entry, mr_error *err) {
    mr_decimal number = {entry->units, scale_of(entry)};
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
        size_t at =
            (size_t)(line_of(table->slots, table->shift, hash_of(table, &old[i])) - table->slots);
        while (table->slots[at].words[2]) at = (at + 1) & (count - 1);
        table->slots[at] = old[i];
    }
    return true;
}

static bool holds(size_t slots, size_t keys) {
    return keys + MR_FOLD_QUEUE_SIZE <= slots / 4 * 3;
}

/* Ensures that another queue's worth of new keys will fit. */
static mr_status make_room(mr_fold_table *table, mr_error *err) {
    bool keys_fit = table->keys_size + QUEUED_KEYS_SIZE <= table->key_memory.size;
    if (keys_fit && holds(slot_count(table), table->count)) return MR_OK;
    /* A growing table is judged leniently, since repeats get likelier as it grows. */
    size_t new_percent = 100 * table->count / MR_MAX(table->added, 1);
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

/* Probes one cache line. Returns false if that is full of other keys. */
MR_HOT_INLINE bool find_in_line(mr_fold_entry **slot, const mr_fold_entry *entry) {
    for (int i = 0; i < LINE_SLOTS; i++, ++*slot)
        if (same_key(*slot, entry) || (*slot)->words[2] == 0) return true;
    return false;
}

/* An entry that must go on to another line waits for the next pass, while that is prefetched.
 * It is compiled once for each fold, so that the loop does not branch on it. */
MR_HOT_INLINE mr_status drain_queue(mr_fold_table *table, mr_fold fold, mr_error *err) {
    mr_fold_entry *const slots = table->slots;

    const unsigned shift = table->shift;
    uint64_t hashes[MR_FOLD_QUEUE_SIZE + PREFETCH_AHEAD];
    for (size_t i = 0; i < table->queued; i++) {
        hashes[i] = hash_of(table, &table->queue[i]);
        if (i < PREFETCH_AHEAD) __builtin_prefetch(line_of(slots, shift, hashes[i]));
    }
    for (size_t count = table->queued, waiting; count > 0; count = waiting) {
        memset(hashes + count, 0, PREFETCH_AHEAD * sizeof *hashes);
        for (size_t i = waiting = 0; i < count; i++) {
            __builtin_prefetch(line_of(slots, shift, hashes[i + PREFETCH_AHEAD]));
            const mr_fold_entry *entry = &table->queue[i];
            mr_fold_entry *slot = line_of(slots, shift, hashes[i]);
            if (MR_UNLIKELY(!find_in_line(&slot, entry))) {
                table->queue[waiting] = *entry;
                hashes[waiting] = hashes[i] + ((uint64_t)LINE_SLOTS << shift);
                __builtin_prefetch(line_of(slots, shift, hashes[waiting++]));
            } else if (slot->words[2]) {
                MR_TRY(fold_into(table, fold, slot, entry, err));
            } else {
                *slot = *entry;
                table->count++;
                if (is_long(entry)) keep_long_key(table, slot);
                if (fold == MR_DROP_REPEATS) MR_TRY(pass_entry_on(table, entry, err));
            }
        }
    }
    return MR_OK;
}

/* A key gets in by chance, so the more often it comes, the more of the time it is there. */
static void promote_some(mr_fold_table *table) {
    for (size_t i = 0; i < table->queued / PROMOTED_SHARE; i++) {
        mr_fold_entry *entry = &table->queue[i];
        if (is_long(entry)) continue;
        mr_fold_entry *slot = mr_hot_slot(table->hot, entry->words[0], entry->words[1]),
                      evicted = *slot;
        *slot = *entry;
        *entry = evicted.words[2] ? evicted : table->queue[--table->queued];
    }
}

static mr_status drain(mr_fold_table *table, mr_error *err) {
    switch (table->fold) {
    case MR_FOLD_SUM:
    case MR_FOLD_COUNT: MR_TRY(drain_queue(table, MR_FOLD_SUM, err)); break;
    case MR_FOLD_MIN: MR_TRY(drain_queue(table, MR_FOLD_MIN, err)); break;
    case MR_FOLD_MAX: MR_TRY(drain_queue(table, MR_FOLD_MAX, err)); break;
    case MR_DROP_REPEATS: MR_TRY(drain_queue(table, MR_DROP_REPEATS, err)); break;
    }
    table->queued = table->queued_keys_size = 0;
    return make_room(table, err);
}

static mr_status drain_full_queue(mr_fold_table *table, mr_error *err) {
    if (table->hot.slots && !table->hot.drops_repeats) promote_some(table);
    return drain(table, err);
}

MR_HOT_INLINE mr_status enqueue(mr_fold_table *table, mr_fold_entry entry, bool is_wanted,
                                mr_error *err) {
    table->queue[table->queued] = entry;
    table->queued += is_wanted;
    table->added++;
    return MR_UNLIKELY(table->queued == MR_FOLD_QUEUE_SIZE) ? drain_full_queue(table, err) : MR_OK;
}

static mr_status add_long(mr_fold_table *table, mr_bytes key, mr_decimal number, mr_error *err) {
    char *copy = table->queued_key_memory.data + table->queued_keys_size;
    table->queued_keys_size += (size_t)(mr_put_bytes(copy, key) - copy);
    uint64_t tail = (uint64_t)LONG_TAG << 56 | (uint64_t)number.scale << 48 | key.size;
    mr_fold_entry entry = {{mr_hash(0, key), (uintptr_t)copy, tail}, number.units};
    MR_TRY(enqueue(table, entry, true, err));
    return table->queued_keys_size + MAX_KEY_SIZE > QUEUED_KEYS_SIZE ? drain(table, err) : MR_OK;
}

MR_HOT_INLINE mr_status add_short(mr_fold_table *table, mr_bytes key, mr_decimal number,
                                  mr_error *err) {
    mr_fold_entry entry = mr_short_entry(key, number);
    return enqueue(table, entry, !table->hot.slots || !mr_hot_table_take(table->hot, entry), err);
}

__attribute__((noinline)) static mr_status add_slowly(mr_fold_table *table, mr_bytes key,
                                                      mr_decimal number, mr_error *err) {
    if (table->resting > 0 || key.size > MAX_KEY_SIZE) {
        table->resting -= table->resting > 0;
        return pass_on(table, key, number, err);
    }
    if (key.size > MR_INLINE_KEY_SIZE) return add_long(table, key, number, err);
    char padded[24] = {0};
    mr_put_bytes(padded, key);
    return add_short(table, (mr_bytes){padded, key.size}, number, err);
}

MR_HOT_INLINE mr_status add(mr_fold_table *table, mr_bytes key, mr_decimal number, mr_error *err) {
    if (MR_LIKELY(mr_key_loads_whole(key, table->padded_input) && !table->resting))
        return add_short(table, key, number, err);
    return add_slowly(table, key, number, err);
}

mr_status mr_fold_table_add(mr_fold_table *table, mr_bytes key, mr_decimal number, mr_error *err) {
    return add(table, key, number, err);
}

__attribute__((noinline)) static mr_status put_wide_number(mr_fold_table *table, mr_bytes key,
                                                           mr_bytes value, mr_error *err) {
    mr_wide checked;
    MR_TRY(mr_wide_parse(value, &checked, err));
    table->has_leaked = true;
    return table->next->put(table->next, key, value, err);
}

MR_HOT_INLINE mr_status put_number(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    mr_fold_table *table = (mr_fold_table *)sink;
    mr_decimal number;
    bool is_narrow = mr_starts_in(value, table->padded_input)
                         ? mr_decimal_parse_padded(value, &number)
                         : mr_decimal_parse(value, &number);
    if (MR_UNLIKELY(!is_narrow)) return put_wide_number(table, key, value, err);
    if (table->resting == 0) return add(table, key, number, err);
    table->resting--;
    table->has_leaked = true;
    return table->next->put(table->next, key, value, err);
}

static mr_status put_one(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    return add((mr_fold_table *)sink, key, (mr_decimal){1, 0}, err);
}

static bool is_current_value(const mr_fold_table *table, mr_bytes value) {
    if (!value.data || !table->value.data) return value.data == table->value.data;
    return mr_bytes_equal(value, table->value);
}

static mr_status change_value(mr_fold_table *table, mr_bytes value, mr_error *err) {
    MR_TRY(drain(table, err));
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
    if (MR_UNLIKELY(!is_current_value(table, value))) {
        MR_TRY(change_value(table, value, err));
        if (value.size > MR_FOLD_VALUE_SIZE) return table->next->put(table->next, key, value, err);
    }
    return add(table, key, (mr_decimal){table->generation, 0}, err);
}

/* Whether the hot table can take a value as it is, and what it would add. */
static bool as_hot_number(const mr_fold_table *table, mr_bytes value, mr_decimal *out) {
    if (!table->hot.slots || table->resting) return false;
    if (table->fold == MR_FOLD_SUM) return mr_decimal_parse(value, out);
    *out = (mr_decimal){table->fold == MR_FOLD_COUNT ? 1 : table->generation, 0};
    return table->fold == MR_FOLD_COUNT || is_current_value(table, value);
}

mr_status mr_fold_table_put_each(mr_fold_table *table, const mr_bytes *keys, size_t count,
                                 mr_bytes value, mr_error *err) {
    for (size_t taken; count > 0; keys += taken, count -= taken) {
        mr_decimal number;
        if (!mr_key_loads_whole(*keys, table->padded_input) ||
            !as_hot_number(table, value, &number)) {
            MR_TRY(table->sink.put(&table->sink, *keys, value, err));
            taken = 1;
            continue;
        }
        mr_fold_entry *missed = table->queue + table->queued;
        taken = mr_hot_table_take_each(table->hot, keys,
                                       MR_MIN(count, MR_FOLD_QUEUE_SIZE - table->queued),
                                       table->padded_input, number, &missed);
        table->queued = (size_t)(missed - table->queue);
        table->added += taken;
        if (table->queued >= MR_FOLD_QUEUE_SIZE / 2) MR_TRY(drain_full_queue(table, err));
    }
    return MR_OK;
}

mr_status mr_fold_table_put_block(mr_fold_table *table, mr_block block, mr_error *err) {
    const char *at = block.bytes.data, *end = at + block.bytes.size;
    table->padded_input = block.bytes;
    for (mr_record record; at < end;) {
        if (!(at = mr_record_decode(at, end, &record))) return mr_malformed_block(err);
        MR_TRY(put_number(&table->sink, record.key, record.value, err));
    }
    return MR_OK;
}

void mr_fold_table_start(mr_fold_table *table, mr_fold fold, mr_phase phase, mr_sink *next,
                         mr_arena *memory, size_t budget) {
    /* Keys that arrive in the order of another table's slots would pile up, so the seeds differ. */
    *table = (mr_fold_table){.next = next, .fold = fold, .seed = mr_hash_number(0, phase + 1)};
    table->sink.put = fold == MR_DROP_REPEATS ? put_unless_repeated
                      : fold == MR_FOLD_COUNT ? put_one
                                              : put_number;
    /* The largest table needs room for itself and for the one before; long keys get the rest. */
    size_t largest = FIRST_SLOTS * sizeof(mr_fold_entry);
    while (largest < MAX_SLOTS * sizeof(mr_fold_entry) && 4 * largest <= budget) largest *= 2;
    mr_arena share = mr_arena_take(memory, MR_MIN(budget, 4 * largest));
    table->slot_memory = mr_arena_take(&share, largest + largest / 2);
    table->queued_key_memory = mr_arena_take(&share, QUEUED_KEYS_SIZE);
    /* A reduce meets a key once for each map, however frequent it was. */
    const size_t hot_size = MR_HOT_SLOTS * sizeof(mr_fold_entry);
    if (phase == MR_MAP && fold != MR_FOLD_MIN && fold != MR_FOLD_MAX && share.size >= 2 * hot_size)
        table->hot = (mr_hot_table){memset(mr_arena_take(&share, hot_size).data, 0, hot_size),
                                    fold == MR_DROP_REPEATS};
    table->key_memory = share;
    use_slots(table, table->slot_memory.data, FIRST_SLOTS);
}

void mr_fold_table_expect(mr_fold_table *table, size_t keys) {
    const size_t most = table->slot_memory.size / sizeof *table->slots / 3 * 2;
    size_t count = FIRST_SLOTS;
    while (count < most && !holds(count, keys + keys / 16)) count *= 2;
    if (count > FIRST_SLOTS) use_slots(table, table->slot_memory.data, count);
}

static mr_status empty_hot_table(mr_fold_table *table, mr_error *err) {
    for (mr_fold_entry *slot = table->hot.slots; slot && slot < table->hot.slots + MR_HOT_SLOTS;
         slot++) {
        if (table->queued + 1 == MR_FOLD_QUEUE_SIZE) MR_TRY(drain(table, err));
        if (slot->words[2] && table->fold != MR_DROP_REPEATS)
            MR_TRY(enqueue(table, *slot, true, err));
        *slot = (mr_fold_entry){0};
    }
    return drain(table, err);
}

mr_status mr_fold_table_flush(mr_fold_table *table, bool *is_whole, mr_error *err) {
    MR_TRY(empty_hot_table(table, err));
    *is_whole = !table->has_leaked;
    MR_TRY(pass_all_on(table, err));
    for (size_t i = 0; *is_whole && i < table->count; i++)
        *is_whole = scale_of(&table->slots[i]) == scale_of(table->slots);
    use_slots(table, table->slot_memory.data, FIRST_SLOTS);
    table->count = table->keys_size = table->added = 0;
    table->has_leaked = false;
    return MR_OK;
}
