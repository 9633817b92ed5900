#include "support.h"

#include "base/folder.h"
#include "shuffle/sorter.h"

enum { SMALL_BUFFER = 4 * MR_KIB };

static mr_sorter *start_sorter(const char *folder) {
    mr_sorter *sorter = temp_memory(sizeof *sorter);
    mr_sorter_start(sorter, temp_arena(2 * MR_MIB), folder);
    return sorter;
}

/* So that a little data makes many spills. */
static void shrink_buffer(mr_sorter *sorter) {
    mr_sort_buffer_start(&sorter->buffer, temp_arena(SMALL_BUFFER));
}

static void finish_and_check(mr_sorter *sorter, record_list *added) {
    mr_iter *sorted;
    assert_ok(mr_sorter_finish(sorter, &sorted, &test_error));
    records_sort(added);
    assert_true(records_equal(records_read(sorted), added));
    mr_sorter_clear(sorter);
}

static void a_sort_that_fits_needs_no_disk(void **state) {
    mr_sorter *sorter = start_sorter(temp_path("absent"));
    for (size_t count = 0; count < 10000; count = 4 * count + 1) {
        record_list *records = records_new();
        records_add_random(records, count, 6);
        records_put(records, &sorter->sink);
        finish_and_check(sorter, records);
    }
}

static void records_in_order_or_nearly_so_come_out_in_order(void **state) {
    mr_sorter *sorter = start_sorter(temp_folder());
    for (size_t round = 0; round < 4; round++) {
        record_list *records = records_new();
        records_add_random(records, 3000, 4);
        records_sort(records);
        if (round % 2) records_add(records, mr_str(""), mr_str("late"));
        if (round == 2) shrink_buffer(sorter);
        records_put(records, &sorter->sink);
        finish_and_check(sorter, records);
    }
}

static void five_hundred_spills_merge_stably_with_few_descriptors(void **state) {
    limit_open_files(64);
    mr_sorter *sorter = start_sorter(temp_folder());
    shrink_buffer(sorter);
    record_list *records = records_new();
    records_add_random(records, 50000, 10);
    records_put(records, &sorter->sink);
    assert_true(sorter->runs.count >= 500);
    finish_and_check(sorter, records);

    char **names;
    size_t count;
    assert_ok(mr_list_folder(temp_folder(), &names, &count, &test_error));
    assert_int_equal(count, 0);
    free(names);
}

static void records_larger_than_the_buffer_keep_their_place(void **state) {
    mr_sorter *sorter = start_sorter(temp_folder());
    mr_bytes large = random_bytes(3 * MR_MIB);
    record_list *records = records_new();
    for (size_t i = 0; i < 2; i++) {
        records_add(records, mr_str("a"), mr_bytes_after(large, i));
        records_add_random(records, 500, 2);
        records_add(records, large, random_bytes(4));
        records_add_random(records, 500, 2);
    }
    records_put(records, &sorter->sink);
    finish_and_check(sorter, records);
}

static void blocks_sort_as_their_records_would(void **state) {
    mr_sorter *sorter = start_sorter(temp_folder());
    shrink_buffer(sorter);
    record_list *records = records_new();
    while (records->count < 5000) {
        size_t first = records->count, count = random_below(150);
        records_add_random(records, count, 6);
        char block[8 * MR_KIB], *end = block;
        for (size_t i = first; i < records->count; i++)
            end = mr_record_encode(end, records->items[i].key, records->items[i].value);
        assert_ok(mr_sorter_add_block(sorter, (mr_block){mr_bytes_between(block, end), count},
                                      &test_error));
    }
    finish_and_check(sorter, records);
}

static void a_failed_spill_names_the_folder(void **state) {
    mr_sorter *sorter = start_sorter(temp_path("absent"));
    shrink_buffer(sorter);
    assert_int_equal(
        sorter->sink.put(&sorter->sink, random_bytes(SMALL_BUFFER), MR_NO_VALUE, &test_error),
        MR_FAILED);
    assert_non_null(strstr(test_error.message, "absent"));
    mr_sorter_clear(sorter);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_sort_that_fits_needs_no_disk),
        TEST(records_in_order_or_nearly_so_come_out_in_order),
        TEST(five_hundred_spills_merge_stably_with_few_descriptors),
        TEST(records_larger_than_the_buffer_keep_their_place),
        TEST(blocks_sort_as_their_records_would),
        TEST(a_failed_spill_names_the_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
