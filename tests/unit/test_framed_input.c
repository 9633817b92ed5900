/* How a map task reads the records of an earlier step. */
#include "job_support.h"

/* Keys and values in turn, ending with NULL. "-" stands for no value. */
static mr_input_file pairs_ending_in(const char *ending, const char *const *texts) {
    record_list *records = records_new();
    for (; *texts; texts += 2)
        records_add(records, mr_str(texts[0]),
                    strcmp(texts[1], "-") == 0 ? MR_NO_VALUE : mr_str(texts[1]));
    return framed_file(records, mr_str(ending));
}

#define PAIRS(...) pairs_ending_in("\n", (const char *[]){__VA_ARGS__, NULL})

/* Frees the job. */
static const char *result_of(test_job *job, mr_input_file file) {
    const job_outcome outcome = job_run_on(job, file);
    job_free(job);
    assert_ok(outcome.status);
    return outcome.text;
}

static test_job *map_only(mr_code_options options, const char *param) {
    test_job *job = job_new(options, param);
    job->job.partitions = 0;
    return job;
}

static void an_app_gets_each_record_whatever_the_steps_format(void **state) {
    test_job *job = map_only(job_in_c("static int map(mr_task *task, mr_bytes record) {\n"
                                      "    return mr_emit_int(task, record, record.size);\n"
                                      "}\n"
                                      "MR_APP(.map = map);\n"),
                             NULL);
    job->format.header = true;
    job->format.skip_rows = 1;
    assert_string_equal(result_of(job, PAIRS("\xef\xbb\xbf", "-", "a\nb", "c\r", "", "-")),
                        "\xef\xbb\xbf\t3\na\nb\tc\r\t6\n\t0\n");
}

static void pairs_keep_the_tabs_and_newlines_in_their_keys(void **state) {
    const mr_code_options sums[] = {{.app = "sum"}, {.commands = {.fold = "sum"}}};
    for (size_t i = 0; i < MR_COUNT(sums); i++)
        assert_string_equal(
            result_of(job_new(sums[i], NULL), PAIRS("a\t9\nb", "1", "a", "4", "a\t9\nb", "2")),
            "a\t4\na\t9\nb\t3\n");
}

static void a_reduce_command_gets_keys_as_it_would_cut_them(void **state) {
    test_job *job = job_new(job_of_commands(NULL, "cat"), NULL);
    assert_string_equal(result_of(job, PAIRS("a\tz", "1", "a\tb", "2")), "a\tz\t1\na\tb\t2\n");
}

static void an_app_of_chunks_gets_them_only_where_each_record_is_a_line(void **state) {
    const mr_code_options options = job_in_c(
        "static int map(mr_task *task, mr_bytes text) {\n"
        "    return mr_emit_int(task, mr_str(mr_maps_chunks(task) ? \"chunk\" : \"one\"),\n"
        "                       text.size);\n"
        "}\n"
        "MR_APP(.input = MR_INPUT_CHUNKS, .map = map);\n");
    assert_string_equal(result_of(map_only(options, NULL), PAIRS("a", "1", "b", "-")),
                        "chunk\t6\n");
    assert_string_equal(result_of(map_only(options, NULL), PAIRS("a", "1", "b\n", "-")),
                        "one\t3\none\t2\n");
    test_job *grep = map_only((mr_code_options){.app = "grep"}, "pattern=b");
    assert_string_equal(result_of(grep, PAIRS("a\nb", "-", "c", "-")), "a\nb\n");
}

static void a_position_does_not_depend_on_the_part_that_holds_the_record(void **state) {
    const mr_code_options options =
        job_in_c("static int map(mr_task *task, mr_bytes record) {\n"
                 "    return mr_emit(task, record, mr_position(task));\n"
                 "}\n"
                 "MR_APP(.flags = MR_USES_POSITION, .map = map);\n");
    const char *whole = result_of(map_only(options, NULL), PAIRS("a", "-", "b", "-", "c", "-"));
    const char *first = result_of(map_only(options, NULL), PAIRS("a", "-"));
    mr_input_file rest = PAIRS("b", "-", "c", "-");
    rest.base_offset = 2;
    assert_string_equal(temp_text("%s%s", first, result_of(map_only(options, NULL), rest)), whole);
}

static void a_record_that_holds_the_line_end_is_not_given_to_a_command(void **state) {
    static const struct {
        const char *map, *reduce, *ending, *record, *words;
    } rows[] = {
        {"cat", NULL, "\n", "b\nc", "holds a newline"},
        {NULL, "cat", "\n", "b\nc", "holds a newline"},
        {"cat", NULL, "%%", "b%%c", "holds its own line end"},
        {"cat", NULL, "%%", "b%", "holds its own line end"},
    };
    for (size_t i = 0; i < MR_COUNT(rows); i++) {
        test_job *job = job_new(job_of_commands(rows[i].map, rows[i].reduce), NULL);
        const char *records[] = {"a", "-", rows[i].record, "-", NULL};
        assert_int_equal(job_run_on(job, pairs_ending_in(rows[i].ending, records)).status,
                         MR_BAD_INPUT);
        require(strstr(test_error.message, "framed:2: the record \"b") &&
                    strstr(test_error.message, rows[i].words),
                "%s", test_error.message);
        job_free(job);
    }
}

static void a_command_gets_newlines_that_it_can_tell_from_line_ends(void **state) {
    test_job *job = map_only(job_of_commands("cat", NULL), NULL);
    const char *records[] = {"a\nb", "-", "c", "-", NULL};
    assert_string_equal(result_of(job, pairs_ending_in("%%", records)), "a\nb%%c%%\n");
    job = map_only(job_of_commands("cat", NULL), NULL);
    job->format.framing = MR__FRAMING__CSV;
    assert_string_equal(result_of(job, PAIRS("1,\"a\nb\"", "-")), "1,\"a\nb\"\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(an_app_gets_each_record_whatever_the_steps_format),
        TEST(pairs_keep_the_tabs_and_newlines_in_their_keys),
        TEST(a_reduce_command_gets_keys_as_it_would_cut_them),
        TEST(an_app_of_chunks_gets_them_only_where_each_record_is_a_line),
        TEST(a_position_does_not_depend_on_the_part_that_holds_the_record),
        TEST(a_record_that_holds_the_line_end_is_not_given_to_a_command),
        TEST(a_command_gets_newlines_that_it_can_tell_from_line_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
