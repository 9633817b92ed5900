/* The files of tests/fixtures that a job could do without, and so might ignore unnoticed. */
#include "support.h"

#include "plan/plan_file.h"
#include "shuffle/map_reader.h"
#include "shuffle/sorter.h"

#include <glob.h>

typedef struct {
    mr_block_sink sink;
    record_list *records;
} collector;

static mr_status collect(mr_block_sink *sink, mr_block block, mr_error *err) {
    return mr_block_drain(block, &((collector *)sink)->records->sink, err);
}

static void check_map_output(const char *version) {
    static const char *const WORDS[] = {"mill", "race", "the", "mill",
                                        "the",  "weir", "the", "race"};
    const char *folder = temp_text(FIXTURES "/%s/failed/.millrace", version);
    const char *shuffle = temp_text("%s/shuffle", folder);
    mr_plan plan;
    mr_stored_plan *stored;
    assert_ok(mr_plan_load(folder, &plan, &stored, &test_error));
    collector found = {{collect}, records_new()};
    mr_buffer buffer = {0};
    for (size_t i = 0; i < stored->map_outputs->n_attempts; i++) {
        char *path = mr_map_output_path(shuffle, stored->map_outputs->attempts[i]);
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

static void map_output_gives_its_records_in_order(void **state) {
    check_map_output("v1");
    check_map_output("v2");
}

static void a_framed_part_gives_its_pairs(void **state) {
    static const char TEXT[] = "mill\t2\nrace\t2\nthe\t3\nweir\t1\n";
    record_list *expected = records_new(), *found = records_new();
    records_add(expected, mr_str("mill"), mr_str("2"));
    records_add(expected, mr_str("race"), mr_str("2"));
    records_add(expected, mr_str("the"), mr_str("3"));
    records_add(expected, mr_str("weir"), mr_str("1"));

    glob_t parts;
    assert_int_equal(glob(FIXTURES "/v2/steps/.millrace/staging/*.step", 0, NULL, &parts), 0);
    const mr_input_file part = framed_file_at(parts.gl_pathv[0], strlen(TEXT), mr_str("\n"));
    const mr_format_spec lines = MR__FORMAT__INIT;
    assert_ok(read_records(&lines, &part, 0, strlen(TEXT), found));
    assert_true(records_equal(found, expected));
    globfree(&parts);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(map_output_gives_its_records_in_order),
        TEST(a_framed_part_gives_its_pairs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
