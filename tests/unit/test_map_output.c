#include "support.h"

#include "shuffle/block_prefix.h"
#include "shuffle/map_reader.h"
#include "shuffle/map_writer.h"
#include "shuffle/sorter.h"

#include <unistd.h>

typedef struct {
    const char *path;
    uint64_t checksum, size;
    bool has_several_segments;
    uint32_t buckets;
    record_list **expected; /* For each bucket. */
} map_output;

/* Deals the records to buckets at random. */
static map_output write_output(const record_list *records, uint32_t buckets) {
    map_output out = {temp_path("map"), .buckets = buckets,
                      .expected = temp_memory(buckets * sizeof(record_list *))};
    for (size_t i = 0; i < buckets; i++) out.expected[i] = records_new();
    mr_file file;
    mr_map_writer writer;
    mr_arena memory = temp_arena(8 * MR_MIB);
    assert_ok(mr_file_open(&file, out.path, MR_CREATE, &test_error));
    mr_map_writer_start(&writer, &file, buckets, mr_map_block_size(buckets, 0), &memory);
    assert_true(memory.size >= 4 * MR_MIB);
    for (size_t i = 0; i < records->count; i++) {
        mr_record record = records->items[i];
        uint32_t bucket = (uint32_t)random_below(buckets);
        records_add(out.expected[bucket], record.key, record.value);
        if (random_below(2)) {
            assert_ok(mr_map_writer_put(&writer, bucket, record.key, record.value, &test_error));
            continue;
        }
        record = (mr_record){padded_copy(record.key), padded_copy(record.value)};
        assert_ok(
            mr_map_writer_put_padded(&writer, &bucket, (mr_batch){&record, 1, true}, &test_error));
    }
    out.has_several_segments = writer.segment_start > 0;
    assert_ok(mr_map_writer_finish(&writer, &test_error));
    mr_file_close(&file);
    out.checksum = writer.checksum;
    out.size = writer.out.written;
    return out;
}

static map_output write_random_output(size_t count, size_t max_key_size, uint32_t buckets) {
    record_list *records = records_new();
    records_add_random(records, count, max_key_size);
    return write_output(records, buckets);
}

typedef struct {
    mr_block_sink sink;
    record_list *records;
} collector;

static mr_status collect(mr_block_sink *sink, mr_block block, mr_error *err) {
    record_list *records = ((collector *)sink)->records;
    size_t before = records->count;
    assert_ok(mr_block_drain(block, &records->sink, err));
    assert_int_equal(records->count - before, block.records);
    return MR_OK;
}

/* Returns whether the bucket was read whole. If not, it must be lost, with nothing wrong read. */
static bool read_bucket(const map_output *output, uint32_t bucket) {
    collector found = {{collect}, records_new()};
    mr_buffer buffer = {0};
    mr_status status = mr_map_output_read(output->path, output->checksum, bucket, &buffer,
                                          &found.sink, &test_error);
    mr_buffer_free(&buffer);
    assert_true(records_start_with(output->expected[bucket], found.records));
    bool whole = status == MR_OK && found.records->count == output->expected[bucket]->count;
    require(whole || status == MR_LOST_OUTPUT, "bucket %u: status %d", bucket, status);
    return whole;
}

typedef struct {
    mr_bucket_sink sink;
    collector *buckets;
} band_collector;

static mr_status collect_band(mr_bucket_sink *sink, uint32_t bucket, mr_block block,
                              mr_error *err) {
    assert_in_range(bucket, sink->first, sink->first + sink->count - 1);
    return collect(&((band_collector *)sink)->buckets[bucket - sink->first].sink, block, err);
}

/* As read_bucket, for several at once. */
static bool read_band(const map_output *output, uint32_t first, uint32_t count) {
    static char window[MR_MAP_BLOCK_SIZE];
    band_collector found = {{collect_band, first, count}, temp_memory(count * sizeof(collector))};
    for (uint32_t i = 0; i < count; i++) found.buckets[i] = (collector){{collect}, records_new()};
    mr_status status =
        mr_map_output_read_buckets(output->path, output->checksum,
                                   (mr_arena){window, sizeof window}, &found.sink, &test_error);
    require(status == MR_OK || status == MR_LOST_OUTPUT, "status %d", status);
    for (uint32_t i = 0; i < count && first + i < output->buckets; i++) {
        const record_list *expected = output->expected[first + i], *got = found.buckets[i].records;
        assert_true(records_start_with(expected, got));
        assert_true(status != MR_OK || got->count == expected->count);
    }
    return status == MR_OK;
}

static size_t readable_buckets(const map_output *output) {
    size_t count = 0;
    for (uint32_t bucket = 0; bucket < output->buckets; bucket++)
        count += read_bucket(output, bucket);
    return count;
}

static void each_bucket_gives_its_records_in_order(void **state) {
    static const struct {
        size_t records, max_key_size;
        uint32_t buckets;
    } rows[] = {
        {0, 0, 3}, {5, 10, 100}, {20000, 40, 1}, {20000, 200, 7}, {20, 3 * MR_MAP_BLOCK_SIZE, 2},
    };
    for (size_t i = 0; i < MR_COUNT(rows); i++) {
        map_output output =
            write_random_output(rows[i].records, rows[i].max_key_size, rows[i].buckets);
        require(readable_buckets(&output) == output.buckets, "row %zu", i);
        const uint32_t first = output.buckets / 3;
        require(read_band(&output, first, output.buckets - first), "row %zu", i);
        require(!read_band(&output, first, output.buckets + 1), "row %zu", i);
    }
}

static record_list *records_with_prefix(size_t count, size_t shared) {
    record_list *records = records_new();
    for (size_t i = 0; i < count; i++)
        records_add(records, random_key_after(shared, 8), i % 7 ? random_key(4) : MR_NO_VALUE);
    return records;
}

static void a_prefix_that_keys_share_is_stored_once(void **state) {
    enum { RECORDS = 5000, BUCKETS = 3 };
    static const size_t sizes[] = {15, 16, 17, 32, 33, 127, 128, 255, 256, 400};
    for (size_t i = 0; i < MR_COUNT(sizes); i++) {
        map_output output = write_output(records_with_prefix(RECORDS, sizes[i]), BUCKETS);
        require(output.size < RECORDS * (sizes[i] - MR_MIN(sizes[i], (size_t)255) + 16),
                "a prefix of %zu was kept", sizes[i]);
        require(readable_buckets(&output) == BUCKETS, "a prefix of %zu", sizes[i]);
        require(read_band(&output, 0, BUCKETS), "a prefix of %zu", sizes[i]);
    }
}

static void a_late_key_may_share_any_part_of_the_prefix(void **state) {
    enum { SHARED = 41 };
    for (size_t kept = 0; kept < SHARED; kept++) {
        for (int is_cut = 0; is_cut < 2; is_cut++) {
            record_list *records = records_with_prefix(40, SHARED);
            char key[SHARED];
            memcpy(key, records->items[0].key.data, SHARED);
            key[kept] ^= 1;
            records_add(records, (mr_bytes){key, is_cut ? kept : SHARED}, mr_str("late"));
            map_output output = write_output(records, 1);
            require(read_bucket(&output, 0), "%zu bytes kept", kept);
        }
    }
}

/* As if its checksum had been made to fit. */
static void restoring_a_damaged_block_stays_within_its_room(void **state) {
    enum { RECORDS = 20, GUARD = 0x5a };
    const record_list *records = records_with_prefix(RECORDS, 40);
    char whole[2048] = {0}, stripped[2048] = {0}, restored[2048], *end = whole;
    for (size_t i = 0; i < RECORDS; i++)
        end = mr_record_encode(end, records->items[i].key, records->items[i].value);
    const size_t size = (size_t)(end - whole);
    const size_t prefix_size = mr_block_strip((mr_block){{whole, size}, RECORDS}, stripped);
    const mr_block block = {{stripped, size - mr_block_saving(RECORDS, prefix_size)}, RECORDS};
    assert_true(prefix_size >= 40 && mr_block_restore(block, prefix_size, restored));
    assert_memory_equal(restored, whole, size);
    for (size_t at = 0; at < block.bytes.size; at++) {
        require(!mr_block_restore((mr_block){{stripped, at}, RECORDS}, prefix_size, restored),
                "cut to %zu bytes", at);
        for (int byte = 0; byte < 256; byte++) { /* The last puts it back as it was. */
            stripped[at] = (char)((unsigned char)stripped[at] + 1);
            restored[size + MR_COPY_PADDING] = GUARD;
            mr_block_restore(block, prefix_size, restored);
            assert_int_equal(restored[size + MR_COPY_PADDING], GUARD);
        }
    }
}

static void a_bucket_is_read_across_segments(void **state) {
    /* With this many buckets, blocks hold a record or two. */
    map_output output = write_random_output(4 * MR_SEGMENT_BLOCKS, 100, 40000);
    assert_true(output.has_several_segments);
    for (uint32_t bucket = 0; bucket < output.buckets; bucket += 199)
        assert_true(read_bucket(&output, bucket));
    assert_true(read_band(&output, 1000, 64));

    mr_file file;
    mr_map_footer last;
    assert_ok(mr_file_open(&file, output.path, O_RDONLY, &test_error));
    assert_ok(mr_file_read_at(&file, output.size - sizeof last, &last, sizeof last, &test_error));
    mr_file_close(&file);
    assert_int_equal(truncate(output.path, (off_t)last.start), 0);
    require(!read_bucket(&output, 0), "the loss of the last segment was missed");
}

static void any_flipped_byte_loses_a_bucket_and_corrupts_none(void **state) {
    map_output output = write_random_output(30, 8, 4);
    for (size_t at = 0; at < output.size; at++) {
        size_t bit = random_below(8);
        flip_bit(output.path, at, bit);
        require(readable_buckets(&output) < output.buckets, "damage at %zu was missed", at);
        require(!read_band(&output, 0, output.buckets), "a band missed damage at %zu", at);
        flip_bit(output.path, at, bit);
    }
    assert_int_equal(readable_buckets(&output), output.buckets);
}

static void a_truncated_or_missing_file_is_lost(void **state) {
    map_output output = write_random_output(30, 8, 4);
    for (size_t size = output.size; size-- > 0;) {
        assert_int_equal(truncate(output.path, (off_t)size), 0);
        require(readable_buckets(&output) == 0, "cut to %zu bytes", size);
    }
    assert_int_equal(unlink(output.path), 0);
    assert_int_equal(readable_buckets(&output), 0);
}

static void a_file_replaced_by_another_output_is_lost(void **state) {
    map_output first = write_random_output(30, 8, 4);
    write_random_output(30, 8, 4);
    assert_int_equal(readable_buckets(&first), 0);
}

static void freeing_the_first_buckets_shrinks_the_file_and_spares_the_rest(void **state) {
    enum { BUCKETS = 16 };
    map_output output = write_random_output(100000, 200, BUCKETS);
    struct stat before, after;
    assert_int_equal(stat(output.path, &before), 0);
    assert_ok(mr_map_output_free(output.path, BUCKETS / 2 - 1, &test_error));
    assert_int_equal(stat(output.path, &after), 0);
    assert_int_equal(after.st_size, before.st_size);
    assert_true(after.st_blocks < before.st_blocks * 6 / 10);
    for (uint32_t bucket = 0; bucket < BUCKETS; bucket++)
        assert_int_equal(read_bucket(&output, bucket), bucket >= BUCKETS / 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(each_bucket_gives_its_records_in_order),
        TEST(a_prefix_that_keys_share_is_stored_once),
        TEST(a_late_key_may_share_any_part_of_the_prefix),
        TEST(restoring_a_damaged_block_stays_within_its_room),
        TEST(a_bucket_is_read_across_segments),
        TEST(any_flipped_byte_loses_a_bucket_and_corrupts_none),
        TEST(freeing_the_first_buckets_shrinks_the_file_and_spares_the_rest),
        TEST(a_truncated_or_missing_file_is_lost),
        TEST(a_file_replaced_by_another_output_is_lost),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
