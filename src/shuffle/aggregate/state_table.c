/* The index is sparse, so nearly every key is found at the first place tried, without a branch.
 * The others, and new keys, are left for a second pass. Once the table outgrows the cache, each
 * step is a pass of its own that prefetches for the next. */
#include "shuffle/aggregate/state_table.h"

enum {
    FIRST_INDEX_BITS = 15,
    SPARSENESS = 4,        /* The index has at least so many places for each entry. */
    MAX_ENTRIES = 1 << 21, /* A larger table would save the shuffle less than it costs. */
    CACHED_ENTRIES = 2048,
    PREFETCH_AHEAD = 32,
    CACHE_LINE = 64,
};

/* The start of an mr_fold_entry. */
typedef struct {
    uint64_t words[3];
} key_words;

void mr_state_table_start(mr_state_table *table, size_t states_size, mr_arena memory,
                          mr_pool *pool) {
    size_t entry_size = MR_STATES_OFFSET + MR_MAX(states_size, sizeof(uint64_t));
    if (entry_size > CACHE_LINE / 4 * 3) entry_size = MR_MAX(entry_size, CACHE_LINE);
    size_t places = (size_t)1 << FIRST_INDEX_BITS;
    while (places < (size_t)SPARSENESS * MAX_ENTRIES &&
           2 * places * sizeof(uint32_t) + places / SPARSENESS * entry_size < memory.size)
        places *= 2;
    *table = (mr_state_table){.entry_size = entry_size, .pool = pool};
    table->index = (void *)mr_arena_take(&memory, places * sizeof(uint32_t)).data;
    table->entries = memset(memory.data, 0, entry_size);
    table->capacity = MR_MIN(places / SPARSENESS, memory.size / entry_size - 1);
    assert(table->capacity > 0);
    mr_state_table_clear(table);
}

static void empty_index(mr_state_table *table, int bits) {
    table->index_bits = bits;
    memset(table->index, 0, sizeof *table->index << bits);
}

void mr_state_table_clear(mr_state_table *table) {
    empty_index(table, FIRST_INDEX_BITS);
    table->count = 0;
}

MR_HOT_INLINE key_words words_of(mr_bytes key) {
    const mr_fold_entry entry = MR_LIKELY(key.size <= MR_INLINE_KEY_SIZE)
                                    ? mr_short_entry(key, (mr_decimal){0})
                                    : mr_long_entry(key, (mr_decimal){0});
    return (key_words){{entry.words[0], entry.words[1], entry.words[2]}};
}

MR_HOT_INLINE bool is_long(const key_words *key) {
    return key->words[2] >= (uint64_t)MR_LONG_TAG << 56;
}

/* A long key's second word is an address, which says nothing of the key. */
MR_HOT_INLINE uint32_t home_of(const key_words *key, int bits) {
    const uint64_t second = MR_UNLIKELY(is_long(key)) ? 0 : key->words[1];
    const __uint128_t product =
        (__uint128_t)(key->words[0] ^ 0xa0761d6478bd642f) * (second ^ 0xe7037ed1a0b428db);
    const uint64_t mixed = (uint64_t)product ^ (uint64_t)(product >> 64) ^ key->words[2];
    return (uint32_t)(mixed * 0x9e3779b97f4a7c15 >> (64 - bits));
}

MR_HOT_INLINE bool words_differ(const key_words *a, const key_words *b) {
    return (a->words[0] ^ b->words[0]) | (a->words[1] ^ b->words[1]) | (a->words[2] ^ b->words[2]);
}

static void grow_index(mr_state_table *table, size_t entries) {
    int bits = table->index_bits;
    while ((size_t)1 << bits < SPARSENESS * entries) bits++;
    if (bits == table->index_bits) return;
    if ((size_t)1 << bits < SPARSENESS * table->capacity) bits++;
    empty_index(table, bits);
    for (uint32_t number = 1; number <= table->count; number++) {
        uint32_t at = home_of((const key_words *)mr_state_table_entry(table, number), bits);
        while (table->index[at]) at = (at + 1) & ((1U << bits) - 1);
        table->index[at] = number;
    }
}

static char *insert(mr_state_table *table, uint32_t at, key_words words, mr_bytes key) {
    table->index[at] = (uint32_t)++table->count;
    char *entry = mr_state_table_entry(table, table->count);
    if (is_long(&words))
        words.words[1] = (uintptr_t)memcpy(mr_pool_take(table->pool, key.size), key.data, key.size);
    memcpy(entry, &words, sizeof words);
    memset(entry + sizeof words, 0, table->entry_size - sizeof words);
    return entry;
}

static char *find_slowly(mr_state_table *table, mr_bytes key) {
    const key_words words = words_of(key);
    uint32_t at = home_of(&words, table->index_bits);
    for (; table->index[at]; at = (at + 1) & ((1U << table->index_bits) - 1)) {
        char *entry = mr_state_table_entry(table, table->index[at]);
        const key_words *other = (const key_words *)entry;
        if (!words_differ(other, &words)) return entry;
        if (is_long(&words) && other->words[0] == words.words[0] &&
            mr_bytes_equal(mr_state_table_key(entry), key))
            return entry;
    }
    return insert(table, at, words, key);
}

/* This and the next return how many rows they have put in `missed`. */
static size_t guess_in_cache(const mr_state_table table, const mr_bytes *keys, size_t count,
                             char **entries, uint16_t *missed) {
    size_t misses = 0;
    for (size_t i = 0; i < count; i++) {
        if (MR_LIKELY(keys[i].size <= MR_INLINE_KEY_SIZE)) {
            const key_words words = words_of(keys[i]);
            entries[i] =
                mr_state_table_entry(&table, table.index[home_of(&words, FIRST_INDEX_BITS)]);
            if (MR_LIKELY(!words_differ((const key_words *)entries[i], &words))) continue;
        }
        missed[misses++] = (uint16_t)i;
    }
    return misses;
}

static size_t guess_in_passes(const mr_state_table table, const mr_bytes *keys, size_t count,
                              char **entries, uint16_t *missed) {
    key_words words[MR_MAX_ROWS];
    uint32_t homes[MR_MAX_ROWS];
    for (size_t i = 0; i < count; i++) {
        words[i] = words_of(keys[i]);
        homes[i] = home_of(&words[i], table.index_bits);
        __builtin_prefetch(&table.index[homes[i]]);
    }
    for (size_t i = 0; i < count; i++)
        entries[i] = mr_state_table_entry(&table, table.index[homes[i]]);
    for (size_t i = 0; i < MR_MIN(count, PREFETCH_AHEAD); i++) __builtin_prefetch(entries[i]);
    size_t misses = 0;
    for (size_t i = 0; i < count; i++) {
        const char *ahead = entries[MR_MIN(i + PREFETCH_AHEAD, count - 1)];
        __builtin_prefetch(ahead);
        __builtin_prefetch(ahead + table.entry_size - 1);
        missed[misses] = (uint16_t)i;
        misses += words_differ((const key_words *)entries[i], &words[i]);
    }
    for (size_t i = 0; i < misses; i++) {
        const uint32_t next = (homes[missed[i]] + 1) & ((1U << table.index_bits) - 1);
        __builtin_prefetch(mr_state_table_entry(&table, table.index[next]));
    }
    return misses;
}

void mr_state_table_find(mr_state_table *table, const mr_bytes *keys, size_t count,
                         char **entries) {
    _Static_assert(SPARSENESS * (CACHED_ENTRIES + MR_MAX_ROWS) <= 1 << FIRST_INDEX_BITS,
                   "a table in the cache has its first index");
    assert(count <= MR_MAX_ROWS && table->count + count <= table->capacity);
    grow_index(table, table->count + count);
    uint16_t missed[MR_MAX_ROWS];
    const size_t misses = table->count <= CACHED_ENTRIES
                              ? guess_in_cache(*table, keys, count, entries, missed)
                              : guess_in_passes(*table, keys, count, entries, missed);
    for (size_t i = 0; i < misses; i++) entries[missed[i]] = find_slowly(table, keys[missed[i]]);
}
