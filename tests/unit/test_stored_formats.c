/* The files of tests/fixtures/v1 that a job could do without, and so might ignore unnoticed. */
#include "support.h"

#include "plan/plan_file.h"
#include "shuffle/map_reader.h"
#include "shuffle/sorter.h"

#define FAILED_JOB FIXTURES "/v1/failed/.millrace"

typedef struct {
    mr_block_sink sink;
    record_list *records;
} collector;

static mr_status collect(mr_block_sink *sink, mr_block block, mr_error *err) {
    return mr_block_drain(block, &((collector *)sink)->records->sink, err);
}

static void map_output_gives_its_records_in_order(void **state) {
    static const char *const WORDS[] = {"mill", "race", "the", "mill",
                                        "the",  "weir", "the", "race"};
    mr_plan plan;
    mr_stored_plan *stored;
    assert_ok(mr_plan_load(FAILED_JOB, &plan, &stored, &test_error));
    collector found = {{collect}, records_new()};
    mr_buffer buffer = {0};
    for (size_t i = 0; i < stored->map_outputs->n_attempts; i++) {
        char *path = mr_map_output_path(FAILED_JOB "/shuffle", stored->map_outputs->attempts[i]);
        assert_ok(mr_map_output_read(path, stored->map_outputs->checksums[i], 0, &buffer,
                                     &found.sink, &test_error));
        free(path);
    }
    assert_int_equal(found.records->count, MR_COUNT(WORDS));
    for (size_t i = 0; i < MR_COUNT(WORDS); i++) {
        assert_true(mr_bytes_equal(found.records->items[i].key, mr_str(WORDS[i])));
        assert_null(found.records->items[i].value.data);
    }
    mr_buffer_free(&buffer);
    mr_plan_unload(&plan, stored);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(map_output_gives_its_records_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
