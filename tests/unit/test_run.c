#include "support.h"

#include "shuffle/run.h"
#include "shuffle/run_set.h"

#include <unistd.h>

static char memory[2 * MR_RUN_BLOCK_SIZE];

/* Returns the run's size. */
static size_t write_run(const char *path, const record_list *records) {
    mr_file file;
    mr_arena arena = {memory, sizeof memory};
    assert_ok(mr_file_open(&file, path, MR_CREATE, &test_error));
    mr_writer out = mr_writer_start(&file, mr_arena_take(&arena, 4 * MR_KIB));
    mr_run_writer run = mr_run_writer_start(&out, &arena);
    records_put(records, &run.sink);
    assert_ok(mr_run_writer_flush(&run, &test_error));
    mr_file_close(&file);
    return out.written;
}

static mr_status read_run(const char *path, size_t size, record_list *out) {
    mr_file file;
    assert_ok(mr_file_open(&file, path, O_RDONLY, &test_error));
    mr_iter *run = mr_run_reader_open(&file, 0, size, &(mr_arena){memory, sizeof memory});
    mr_status status = mr_iter_drain(run, &out->sink, &test_error);
    mr_iter_close(run);
    mr_file_close(&file);
    return status;
}

static void records_of_any_size_come_back_as_written(void **state) {
    const char *path = temp_path("run");
    record_list *written = records_new(), *found = records_new();
    records_add_random(written, 5000, 200);
    mr_bytes large = random_bytes(MR_RUN_BLOCK_SIZE + 2);
    for (size_t skip = 0; skip < 20; skip++)
        records_add(written, mr_str(""), mr_bytes_after(large, skip));
    records_sort(written);
    assert_ok(read_run(path, write_run(path, written), found));
    assert_true(records_equal(found, written));
}

static void an_empty_run_has_no_records(void **state) {
    const char *path = temp_path("run");
    record_list *records = records_new();
    assert_ok(read_run(path, write_run(path, records), records));
    assert_int_equal(records->count, 0);
}

static void check_refused(const char *path, size_t size, const record_list *written, size_t at) {
    record_list *found = records_new();
    require(read_run(path, size, found) == MR_FAILED, "damage at %zu was missed", at);
    require(records_start_with(written, found), "damage at %zu was passed on", at);
}

static void damage_is_an_error_and_never_an_early_end(void **state) {
    static const struct {
        size_t value_size, stride;
    } rows[] = {{10, 1}, {3 * MR_RUN_BLOCK_SIZE, 4099}};
    const char *path = temp_path("run");
    for (size_t i = 0; i < MR_COUNT(rows); i++) {
        record_list *written = records_new();
        records_add_random(written, 30, 8);
        records_add(written, mr_str("b"), random_bytes(rows[i].value_size));
        records_sort(written);
        size_t size = write_run(path, written);
        for (size_t at = 0; at < size; at += rows[i].stride) {
            size_t bit = random_below(8);
            flip_bit(path, at, bit);
            check_refused(path, size, written, at);
            flip_bit(path, at, bit);
        }
        for (size_t cut = 1; cut <= size; cut += rows[i].stride) {
            assert_int_equal(truncate(path, (off_t)(size - cut)), 0);
            check_refused(path, size, written, size - cut);
        }
    }
}

static void more_run_files_than_descriptors_merge_stably(void **state) {
    limit_open_files(64);
    mr_run_set set = {.folder = temp_folder()};
    record_list *all = records_new();
    for (int i = 0; i < 200; i++) {
        const char *path = temp_path(temp_text("run-%d", i));
        record_list *run = records_new();
        records_add_random(run, random_below(30), 4);
        records_sort(run);
        records_put(run, &all->sink);
        mr_run_set_add_range(&set, path, 0, write_run(path, run));
    }
    mr_iter *merged;
    assert_ok(mr_run_set_merge(&set, temp_arena(32 * MR_MIB), &merged, &test_error));
    records_sort(all);
    assert_true(records_equal(records_read(merged), all));
    mr_run_set_free(&set);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(records_of_any_size_come_back_as_written),
        TEST(an_empty_run_has_no_records),
        TEST(damage_is_an_error_and_never_an_early_end),
        TEST(more_run_files_than_descriptors_merge_stably),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
