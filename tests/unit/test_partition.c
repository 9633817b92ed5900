#include "support.h"

#include "shuffle/key_hashes.h"
#include "shuffle/partition.h"

/* One key for each range of sizes that XXH3 treats differently. */
static void hash_partitions_never_change(void **state) {
    static const struct {
        size_t letters;
        uint64_t hash;
        uint32_t of_7, of_100000;
    } rows[] = {
        {0, 0x2d06800538d394c2, 1, 17588},    {1, 0xe6c632b61e964e1f, 6, 90146},
        {5, 0xeac56b243ef0083c, 6, 91707},    {12, 0x6d13ee7fa0a78768, 2, 42608},
        {60, 0x475ff9d8dc38eeb9, 1, 27880},   {200, 0xac2bd404bce6c995, 4, 67254},
        {2000, 0x6c137a3091e34b7c, 2, 42217},
    };
    for (size_t i = 0; i < MR_COUNT(rows); i++) {
        mr_bytes key = random_key_after(rows[i].letters, 0);
        assert_int_equal(mr_hash(0, key), rows[i].hash);
        assert_int_equal(mr_hash_partition(key, 1), 0);
        assert_int_equal(mr_hash_partition(key, 7), rows[i].of_7);
        assert_int_equal(mr_hash_partition(key, 100000), rows[i].of_100000);
    }
}

static void check_ranges(size_t count, size_t shared) {
    record_list *keys = records_new();
    while (keys->count < count)
        records_add(keys, random_key_after(shared + 8 * random_below(2), 5), MR_NO_VALUE);
    records_sort(keys);
    ProtobufCBinaryData *boundaries = temp_memory(count * sizeof *boundaries);
    for (size_t i = 0; i < count; i++) boundaries[i] = mr_to_binary(keys->items[i].key);
    while (keys->count < count + 300)
        records_add(keys, random_key_after(random_below(shared + 10), 6), MR_NO_VALUE);

    mr_ranges ranges = mr_ranges_new(boundaries, count);
    for (size_t k = 0; k < keys->count; k++) {
        mr_bytes key = keys->items[k].key;
        size_t below = 0;
        while (below < count && mr_bytes_compare(keys->items[below].key, key) <= 0) below++;
        require(mr_ranges_find(&ranges, key) == below, "%zu boundaries sharing %zu bytes", count,
                shared);
    }
    mr_ranges_free(&ranges);
}

static void a_range_search_equals_a_linear_search(void **state) {
    for (size_t count = 0; count < 400; count += 1 + count / 70 * 30)
        for (size_t shared = 0; shared <= 10; shared += 5) check_ranges(count, shared);
}

static void a_batch_gets_the_hash_of_each_key(void **state) {
    static const size_t SIZE_LIMITS[] = {1, 2, 20, 300};
    mr_record records[MR_BATCH_SIZE];
    uint64_t room[MR_BATCH_SIZE];
    for (size_t count = 0; count <= MR_BATCH_SIZE; count += 32)
        for (size_t limit = 0; limit < MR_COUNT(SIZE_LIMITS); limit++) {
            mr_batch batch = {records, count};
            for (size_t i = 0; i < count; i++)
                records[i].key = random_bytes(random_below(SIZE_LIMITS[limit]));
            mr_batch_hash_keys(&batch, room);
            for (size_t i = 0; i < count; i++)
                assert_int_equal(batch.hashes[i], mr_hash(0, records[i].key));
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_batch_gets_the_hash_of_each_key),
        TEST(hash_partitions_never_change),
        TEST(a_range_search_equals_a_linear_search),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
