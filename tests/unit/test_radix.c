#include "support.h"

#include "base/buffer.h"
#include "shuffle/radix.h"

/* Each value is its key's offset, so equal lists show that the sort is stable. */
static bool sorts_like_the_reference(record_list *keys) {
    mr_buffer stored = {0};
    size_t count = keys->count;
    mr_sort_entry *entries = temp_memory(count * sizeof *entries);
    for (size_t i = 0; i < count; i++) {
        mr_bytes key = keys->items[i].key;
        entries[i] = (mr_sort_entry){0, (uint32_t)stored.size, (uint32_t)key.size};
        keys->items[i].value = temp_copy((mr_bytes){(const char *)&entries[i].key_offset, 4});
        mr_buffer_append(&stored, key);
        mr_buffer_append(&stored, random_bytes(1));
    }
    mr_buffer_append(&stored, random_bytes(7));
    const char *base = temp_copy(mr_buffer_bytes(&stored)).data;
    mr_buffer_free(&stored);

    mr_radix_sort(base, entries, temp_memory(count * sizeof *entries), count);
    record_list *sorted = records_new();
    for (size_t i = 0; i < count; i++)
        records_add(sorted, (mr_bytes){base + entries[i].key_offset, entries[i].key_size},
                    (mr_bytes){(const char *)&entries[i].key_offset, 4});
    records_sort(keys);
    return records_equal(sorted, keys);
}

static mr_bytes any_bytes(void) {
    return random_bytes(random_below(20));
}
static mr_bytes empty(void) {
    return mr_str("");
}
static mr_bytes all_equal(void) {
    return random_key_after(30, 0);
}
static mr_bytes duplicates(void) {
    return random_key(3);
}
static mr_bytes shared_prefix(void) {
    return random_key_after(45, 10);
}
static mr_bytes nested_prefixes(void) {
    return random_key_after(random_below(300), 2);
}
static mr_bytes only_nuls(void) {
    static const char nuls[40];
    return (mr_bytes){nuls, random_below(sizeof nuls)};
}

static void keys_sort_stably_in_byte_order(void **state) {
    static const struct {
        const char *name;
        mr_bytes (*key)(void);
    } rows[] = {
        {"any bytes", any_bytes},         {"empty", empty},
        {"all equal", all_equal},         {"duplicates", duplicates},
        {"shared prefix", shared_prefix}, {"nested prefixes", nested_prefixes},
        {"only NULs", only_nuls},
    };
    static const size_t counts[] = {0, 1, 2, 24, 25, 26, 300, 10000};
    for (size_t i = 0; i < MR_COUNT(rows); i++)
        for (size_t c = 0; c < MR_COUNT(counts); c++) {
            record_list *keys = records_new();
            while (keys->count < counts[c]) records_add(keys, rows[i].key(), MR_NO_VALUE);
            require(sorts_like_the_reference(keys), "%s, %zu keys", rows[i].name, counts[c]);
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(keys_sort_stably_in_byte_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
