/* Open addressing, a cache line at a time. The table outgrows the caches, so its speed is set by
 * how many misses are in flight and how few branches are mispredicted: no line is read unless it
 * was prefetched, and finding, inserting and moving on to the next line are one path. */
#include "shuffle/key_table.h"

enum {
    LINE_SLOTS = 2,
    PREFETCH_AHEAD = 64,
    FIRST_SLOTS = 1 << 13,
    CACHED_KEYS_SIZE = 256 * MR_KIB,
    MAX_SLOTS = 1 << 22,
};

/* The index of the first slot in the entry's own line. */
MR_HOT_INLINE uint32_t home_line(uint64_t seed, size_t capacity, const mr_fold_entry *entry) {
    const uint64_t *words = entry->words, second = mr_entry_is_long(entry) ? 0 : words[1];
    __uint128_t product = (__uint128_t)(words[0] ^ seed) * (second ^ 0xe7037ed1a0b428db);
    uint64_t hash = ((uint64_t)product ^ (uint64_t)(product >> 64) ^ words[2] ^ words[2] >> 32) *
                    0x9e3779b97f4a7c15;
    return (uint32_t)(hash >> __builtin_clzll(capacity) >> 1) & -(uint32_t)LINE_SLOTS;
}

static void use_slots(mr_key_table *table, char *memory, size_t capacity) {
    table->slots = memset(memory, 0, capacity * sizeof *table->slots);
    table->capacity = capacity;
}

static bool holds(size_t capacity, size_t keys) {
    return keys + MR_KEY_BATCH_SIZE <= capacity / 4 * 3;
}

void mr_key_table_clear(mr_key_table *table, size_t keys) {
    const size_t most = table->slot_memory.size / sizeof *table->slots / 3 * 2;
    size_t capacity = FIRST_SLOTS;
    while (capacity < most && !holds(capacity, keys)) capacity *= 2;
    use_slots(table, table->slot_memory.data, capacity);
    table->count = table->keys_size = 0;
}

void mr_key_table_start(mr_key_table *table, uint64_t seed, mr_arena *memory, size_t budget) {
    /* The largest table needs room for itself and for the one before; long keys get the rest. */
    size_t largest = FIRST_SLOTS * sizeof(mr_fold_entry);
    while (largest < MAX_SLOTS * sizeof(mr_fold_entry) && 7 * largest <= 2 * budget) largest *= 2;
    *table = (mr_key_table){.seed = seed};
    table->key_memory = mr_arena_take(memory, MR_MIN(budget, 4 * largest));
    table->slot_memory = mr_arena_take(&table->key_memory, largest + largest / 2);
    mr_key_table_clear(table, 0);
}

static bool has_key_room(const mr_key_table *table) {
    return table->keys_size + MR_KEY_BATCH_BYTES + MR_ENTRY_PADDING <= table->key_memory.size;
}

bool mr_key_table_has_room(const mr_key_table *table) {
    return has_key_room(table) && holds(table->capacity, table->count);
}

double mr_key_table_mean_size(const mr_key_table *table) {
    size_t keys = 0, bytes = 0;
    for (const mr_fold_entry *slot = table->slots; slot < table->slots + FIRST_SLOTS; slot++) {
        if (!mr_entry_is_used(slot)) continue;
        keys++;
        bytes += mr_entry_key(slot).size;
    }
    return (double)bytes / (double)MR_MAX(keys, 1);
}

const mr_fold_entry *mr_key_table_drain(mr_key_table *table) {
    mr_fold_entry *to = table->slots;
    for (const mr_fold_entry *from = to, *end = from + table->capacity; from < end; from++) {
        const bool is_used = mr_entry_is_used(from);
        *to = *from;
        to += is_used;
    }
    return table->slots;
}

/* Successive tables lie at opposite ends of their memory. */
bool mr_key_table_grow(mr_key_table *table) {
    const size_t all = table->slot_memory.size / sizeof *table->slots, room = all - table->capacity;
    const bool is_small = 4 * table->capacity <= MR_MIN(room, (size_t)MAX_SLOTS / 2);
    const size_t capacity = table->capacity * (is_small ? 4 : 2);
    if (!has_key_room(table) || capacity > room || capacity > MAX_SLOTS) return false;
    const mr_fold_entry *old = mr_key_table_drain(table);
    char *low = table->slot_memory.data;
    use_slots(table, (char *)old == low ? low + (all - capacity) * sizeof *old : low, capacity);
    for (const mr_fold_entry *end = old + table->count; old < end; old++) {
        size_t at = home_line(table->seed, capacity, old);
        while (mr_entry_is_used(&table->slots[at])) at = (at + 1) & (capacity - 1);
        table->slots[at] = *old;
    }
    return true;
}

MR_HOT_INLINE bool same_key(const mr_fold_entry *slot, const mr_fold_entry *entry, bool is_long) {
    uint64_t differing = (slot->words[0] ^ entry->words[0]) | (slot->words[2] ^ entry->words[2]);
    if (is_long) return !differing && mr_bytes_equal(mr_entry_key(slot), mr_entry_key(entry));
    return !(differing | (slot->words[1] ^ entry->words[1]));
}

static uintptr_t keep_key(mr_key_table *table, mr_bytes key) {
    char *copy = table->key_memory.data + table->keys_size;
    table->keys_size += key.size;
    mr_put_bytes(copy, key);
    return (uintptr_t)copy;
}

/* Where the entries of a batch have gone so far. */
typedef struct {
    size_t inserted;
    mr_fold_entry *waiting, *leaving; /* The next places. */
} outcome;

/* Returns true if the line is full of other keys, so that the entry now waits. */
MR_HOT_INLINE bool probe(mr_key_table *table, mr_fold fold, mr_fold_entry *line,
                         mr_fold_entry entry, bool is_long, outcome *so_far) {
    const bool is_first = same_key(line, &entry, is_long);
    mr_fold_entry *slot = line + (mr_entry_is_used(line) & !is_first);
    const bool is_found = (is_long && is_first) || same_key(slot, &entry, is_long);
    const bool is_new = !mr_entry_is_used(slot), waits = !(is_found | is_new);
    if (is_long && !waits)
        entry.words[1] = is_new ? keep_key(table, mr_entry_key(&entry)) : slot->words[1];

    const int64_t if_found = -(int64_t)is_found, old = slot->units;
    int64_t units = entry.units;
    if (fold == MR_DROP_REPEATS) {
        *so_far->leaving = entry;
        so_far->leaving += is_new | (is_found & (old != units));
    } else if (fold != MR_FOLD_SUM) {
        int64_t best = fold == MR_FOLD_MIN ? MR_MIN(old, units) : MR_MAX(old, units);
        units ^= (units ^ best) & if_found;
    } else if (MR_UNLIKELY(__builtin_add_overflow(entry.units, old & if_found, &units))) {
        *so_far->leaving++ = *slot;
        units = entry.units;
    }
    mr_fold_entry *const places[] = {slot, so_far->waiting}, *place = places[waits];
    *place = entry;
    place->units = units;
    so_far->waiting += waits;
    so_far->inserted += is_new;
    return waits;
}

/* A long key lies elsewhere, so comparing it is a second miss, which its line tells of. */
static void prefetch_long_keys(const mr_fold_entry *slots, const mr_fold_entry *batch,
                               const uint32_t *lines, size_t count) {
    uint16_t longs[MR_KEY_BATCH_SIZE];
    size_t long_count = 0;
    for (size_t i = 0; i < count; i++) {
        longs[long_count] = (uint16_t)i;
        long_count += mr_entry_is_long(&batch[i]);
    }
    for (size_t i = 0; i < long_count; i++) __builtin_prefetch(slots + lines[longs[i]]);
    for (size_t i = 0; i < long_count; i++) {
        const mr_fold_entry *entry = &batch[longs[i]], *line = slots + lines[longs[i]];
        const mr_fold_entry *slot = line + (line->words[0] != entry->words[0]);
        const mr_fold_entry *const choices[] = {entry, slot};
        mr_entry_prefetch_key(
            choices[(slot->words[0] == entry->words[0]) & mr_entry_is_long(slot)]);
    }
}

/* Entries that wait gather at the front of the batch, and try their next lines in another pass. */
MR_HOT_INLINE size_t fold_batch(mr_key_table *table, mr_fold fold, mr_fold_entry *batch,
                                size_t count, mr_fold_entry *leaving) {
    mr_fold_entry *const slots = table->slots;
    const size_t capacity = table->capacity;
    uint32_t lines[MR_KEY_BATCH_SIZE + PREFETCH_AHEAD];
    for (size_t i = 0; i < count; i++) lines[i] = home_line(table->seed, capacity, &batch[i]);
    outcome so_far = {.leaving = leaving};
    for (; count > 0; count = (size_t)(so_far.waiting - batch)) {
        memset(lines + count, 0, PREFETCH_AHEAD * sizeof *lines);
        for (size_t i = 0; i < MR_MIN(count, (size_t)PREFETCH_AHEAD); i++)
            __builtin_prefetch(slots + lines[i]);
        if (table->keys_size > CACHED_KEYS_SIZE) prefetch_long_keys(slots, batch, lines, count);
        so_far.waiting = batch;
        uint32_t *line = lines, *next_line = lines;
        for (mr_fold_entry *entry = batch; entry < batch + count; entry++, line++) {
            __builtin_prefetch(slots + line[PREFETCH_AHEAD]);
            mr_fold_entry *first = slots + *line;
            *next_line = (*line + LINE_SLOTS) & (uint32_t)(capacity - 1);
            next_line += MR_UNLIKELY(mr_entry_is_long(entry))
                             ? probe(table, fold, first, *entry, true, &so_far)
                             : probe(table, fold, first, *entry, false, &so_far);
        }
    }
    table->count += so_far.inserted;
    return (size_t)(so_far.leaving - leaving);
}

/* The loop is compiled once for each fold, so that it does not branch on it. */
size_t mr_key_table_fold(mr_key_table *table, mr_fold fold, mr_fold_entry *batch, size_t count,
                         mr_fold_entry *leaving) {
    switch (fold) {
    case MR_FOLD_MIN: return fold_batch(table, MR_FOLD_MIN, batch, count, leaving);
    case MR_FOLD_MAX: return fold_batch(table, MR_FOLD_MAX, batch, count, leaving);
    case MR_FOLD_SUM:
    case MR_FOLD_COUNT: return fold_batch(table, MR_FOLD_SUM, batch, count, leaving);
    case MR_DROP_REPEATS: break;
    }
    return fold_batch(table, MR_DROP_REPEATS, batch, count, leaving);
}
