/* What every runtime must do. Each is given its own version of one job, which totals the numbers of
 * lines KEY<TAB>NUMBER and fails on any other line. A new runtime adds a row to RUNTIMES. */
#include "job_support.h"

#include "base/process.h"
#include "format/shape.h"
#include "task/feed.h"

#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

static mr_code_options as_builtin(void) {
    return (mr_code_options){.app = "sum"};
}

static mr_code_options as_plugin(void) {
    return job_in_c(
        "#include <stdlib.h>\n"
        "static int map(mr_task *task, mr_bytes line) {\n"
        "    mr_bytes pair[2];\n"
        "    return mr_fields(task, line, NULL, pair, 2) || mr_emit(task, pair[0], pair[1]);\n"
        "}\n"
        "static int add(mr_task *task, mr_bytes key, mr_values *values) {\n"
        "    long total = 0;\n"
        "    for (mr_bytes value; mr_values_next(values, &value);)\n"
        "        total += atol(memcpy((char[24]){0}, value.data, value.size));\n"
        "    return mr_emit_int(task, key, total);\n"
        "}\n"
        "MR_APP(.map = map, .combine = add, .reduce = add);\n");
}

static const char CHECK_LINES[] = "awk -F'\\t' 'NF != 2 { exit 3 } 1'";

static mr_code_options as_commands(void) {
    static const char ADD[] = "awk -F'\\t' -v OFS='\\t' 'NR > 1 && $1 != key { print key, total; "
                              "total = 0 } { key = $1; total += $2 } END { print key, total }'";
    mr_code_options options = job_of_commands(CHECK_LINES, ADD);
    options.commands.combine = ADD;
    return options;
}

static mr_code_options as_command_and_fold(void) {
    mr_code_options options = job_of_commands(CHECK_LINES, NULL);
    options.commands.fold = "sum";
    return options;
}

#ifdef PYTHON
static mr_code_options as_python(void) {
    static const char SCRIPT[] =
        "import sys\n"
        "sys.path.insert(0, sys.argv[1])\n"
        "from millrace._step import Map, Reduce, Step, encode\n"
        "def pair(line):\n"
        "    key, number = line.split('\\t')\n"
        "    return key, int(number)\n"
        "def add(key, numbers):\n"
        "    yield key, sum(numbers)\n"
        "with open(sys.argv[2], 'wb') as file:\n"
        "    file.write(encode(Step((Map(pair),), Reduce(add, combine=add))))\n";
    const char *path = temp_path("job.pystep");
    pid_t pid;
    assert_ok(mr_fork(-1, SIGKILL, &pid, &test_error));
    if (pid == 0) _exit(execl(PYTHON, PYTHON, "-c", SCRIPT, PYTHON_PACKAGES, path, NULL));
    assert_int_equal(mr_wait(pid), 0);
    return (mr_code_options){.app = path};
}
#endif

static const struct {
    const char *name;
    mr_code_options (*options)(void);
} RUNTIMES[] = {
    {"built-in", as_builtin},  {"plugin", as_plugin},
    {"commands", as_commands}, {"command and fold", as_command_and_fold},
#ifdef PYTHON
    {"Python", as_python},
#endif
};

static size_t chosen;
static test_job *job;
static mr_runtime *runtime;

static int open_runtime(void **state) {
    test_set_up(state);
    job = job_new(RUNTIMES[chosen].options(), NULL);
    assert_ok(mr_runtime_open(&job->job, &runtime, &test_error));
    if (!runtime->traits.encodes_pairs) return 0;
    /* As the planner has typed records become text. */
    job->job.shape = job->job.converted_shape = mr_shape_of_typed(&mr_plain_shape);
    job->job.result_shape = (mr_shape *)&mr_plain_shape;
    return 0;
}

static int close_runtime(void **state) {
    assert_true(mr_runtime_close(runtime));
    mr_message_free(job->job.shape);
    job_free(job);
    return test_tear_down(state);
}

static mr_assignment *mapping(const char *text) {
    const mr_input_file file = input_with(mr_str(text));
    return job_map_assignment(&file);
}

static const char *result_of(const mr_assignment *map) {
    const job_outcome outcome = job_run(job, runtime, map);
    assert_ok(outcome.status);
    return outcome.text;
}

static void it_describes_itself_as_its_traits_do(void **state) {
    mr_app_info *info;
    assert_ok(runtime->ops->describe(runtime, &info, &test_error));
    assert_true(*info->name);
    assert_int_equal(info->input, runtime->traits.input);
    assert_int_equal(info->inputs, runtime->traits.inputs);
    assert_int_equal(info->has_combiner, runtime->traits.combines);
    assert_int_equal(info->has_partitioner, runtime->traits.partitions);
    mr_message_free(info);
    assert_string_equal(result_of(mapping("a\t1\n")), "a\t1\n");
}

static void it_maps_and_reduces_and_counts_the_records(void **state) {
    const job_outcome outcome = job_run(job, runtime, mapping("b\t1\na\t2\r\nb\t3"));
    assert_ok(outcome.status);
    assert_string_equal(outcome.text, "a\t2\nb\t4\n");
    assert_int_equal(outcome.map.records_in, 3);
    assert_int_equal(outcome.map.bytes_in, 12);
    assert_int_equal(outcome.map.records_out, 3);
}

static void no_input_gives_no_output(void **state) {
    assert_string_equal(result_of(mapping("")), "");
}

static void without_a_shuffle_it_writes_what_map_emits_in_order(void **state) {
    job->job.partitions = 0;
    assert_string_equal(result_of(mapping("b\t1\na\t2\nb\t3\n")), "b\t1\na\t2\nb\t3\n");
}

static void it_maps_only_the_records_that_start_in_its_range(void **state) {
    mr_assignment *map = mapping("a\t1\nb\t2\nc\t3\nd\t4\n");
    map->split->offset = 1;
    map->split->length = 8;
    assert_string_equal(result_of(map), "b\t2\nc\t3\n");
}

static void it_combines_in_the_middle_of_a_map(void **state) {
    enum { KEYS = 10, RECORDS = 400000 }; /* More than the combiner's buffer holds. */
    uint64_t totals[KEYS] = {0};
    mr_buffer input = {0}, expected = {0};
    for (size_t i = 0; i < RECORDS; i++) {
        const size_t key = random_below(KEYS), number = random_below(100);
        totals[key] += number;
        mr_buffer_printf(&input, "key%zu\t%zu\n", key, number);
    }
    for (size_t key = 0; key < KEYS; key++)
        mr_buffer_printf(&expected, "key%zu\t%" PRIu64 "\n", key, totals[key]);
    const job_outcome outcome = job_run(job, runtime, mapping(input.data));
    assert_ok(outcome.status);
    assert_string_equal(outcome.text, expected.data);
    assert_int_equal(outcome.map.records_out, RECORDS);
    assert_true(outcome.map.bytes_out < input.size / 100);
    mr_buffer_free(&input);
    mr_buffer_free(&expected);
}

static void a_failure_names_its_record_and_the_next_attempt_is_unharmed(void **state) {
    const job_outcome outcome = job_run(job, runtime, mapping("a\t1\nb\t2\nbad\nc\t3\n"));
    assert_int_equal(outcome.status, MR_APP_FAILED);
    assert_int_equal(outcome.place.callback, MR_IN_MAP);
    assert_int_equal(outcome.place.offset, 8);
    assert_string_equal(result_of(mapping("a\t5\n")), "a\t5\n");
}

static void a_record_that_is_known_to_be_bad_is_left_out(void **state) {
    mr_bad_set known = {0};
    mr_bad_set_add(&known, 0, 4, "it failed before");
    mr_assignment *map = mapping("a\t1\nb\t2\nc\t3\n");
    map->bad_records = mr_bad_set_records(&known);
    map->may_skip = 1;
    const job_outcome outcome = job_run(job, runtime, map);
    mr_bad_set_free(&known);
    assert_ok(outcome.status);
    assert_string_equal(outcome.text, "a\t1\nc\t3\n");
    assert_int_equal(outcome.map.skip_count, 1);
}

static void it_reads_an_earlier_steps_records_at_any_cut(void **state) {
    record_list *records = records_new();
    records_add(records, mr_str("b"), mr_str("1"));
    records_add(records, mr_str("a"), mr_str("2"));
    records_add(records, mr_str("b\t3"), MR_NO_VALUE);
    const mr_input_file file = framed_file(records, mr_str("\n"));
    assert_string_equal(result_of(job_map_assignment(&file)), "a\t2\nb\t4\n");
    mr_assignment *map = job_map_assignment(&file);
    map->split->offset = 3;
    assert_string_equal(result_of(map), "a\t2\nb\t3\n");
}

static void a_sample_goes_on_after_a_range_that_fails(void **state) {
    const mr_input_file file = input_with(mr_str("bad\nb\t2\n"));
    record_list *keys = records_new();
    mr_progress progress;
    mr_account account;
    mr_account_open(&account, &job->job, NULL, &progress);
    account.is_sample = true;
    mr_feed feed = mr_feed_new(runtime, &account, UINT64_MAX);
    assert_ok(runtime->ops->start(runtime, &account, (mr_emit_target){.sink = &keys->sink}));
    if (mr_feed_range(&feed, &file, 0, 4) == MR_OK) runtime->ops->end_input(runtime);
    assert_int_equal(account.error.code, MR_APP_FAILED);
    account.error.code = MR_OK;
    assert_ok(mr_feed_range(&feed, &file, 4, 4));
    assert_ok(runtime->ops->end_input(runtime));
    assert_ok(runtime->ops->finish(runtime));
    assert_int_equal(keys->count, 1);
    const size_t tag_size = runtime->traits.encodes_pairs;
    assert_true(mr_bytes_equal(mr_bytes_after(keys->items[0].key, tag_size), mr_str("b")));
    mr_feed_free(&feed);
    mr_account_close(&account);
}

static void its_map_can_be_made_to_print_its_input(void **state) {
    mr_runtime_close(runtime);
    assert_ok(mr_runtime_open_variant(&job->job, MR_ECHO_MAP, &runtime, &test_error));
    job->job.partitions = 0;
    job->job.result_shape = NULL;
    assert_string_equal(result_of(mapping("b\t1\nbad\n")), "b\t1\nbad\n");
}

#define RUNTIME_TEST(name) cmocka_unit_test_setup_teardown(name, open_runtime, close_runtime)

int main(void) {
    const struct CMUnitTest tests[] = {
        RUNTIME_TEST(it_describes_itself_as_its_traits_do),
        RUNTIME_TEST(it_maps_and_reduces_and_counts_the_records),
        RUNTIME_TEST(no_input_gives_no_output),
        RUNTIME_TEST(without_a_shuffle_it_writes_what_map_emits_in_order),
        RUNTIME_TEST(it_maps_only_the_records_that_start_in_its_range),
        RUNTIME_TEST(it_combines_in_the_middle_of_a_map),
        RUNTIME_TEST(a_failure_names_its_record_and_the_next_attempt_is_unharmed),
        RUNTIME_TEST(a_record_that_is_known_to_be_bad_is_left_out),
        RUNTIME_TEST(it_reads_an_earlier_steps_records_at_any_cut),
        RUNTIME_TEST(a_sample_goes_on_after_a_range_that_fails),
        RUNTIME_TEST(its_map_can_be_made_to_print_its_input),
    };
    int failures = 0;
    for (chosen = 0; chosen < MR_COUNT(RUNTIMES); chosen++) {
        printf("runtime: %s\n", RUNTIMES[chosen].name);
        failures += cmocka_run_group_tests(tests, NULL, NULL);
    }
    return failures > 0;
}
