/* The experiments that find the classic mistakes. */
#include "tools/check/trial.h"

#include "base/log.h"
#include "coordinator/skew.h"
#include "runtime/program.h"
#include "shuffle/grouping.h"

#include <inttypes.h>

enum { MIN_HOT_RECORDS = 100 };

static mr_quoted quote_line(mr_bytes text, size_t start) {
    mr_bytes rest = mr_bytes_after(text, start);
    return rest.size > 0 ? mr_quote(mr_take_raw_line(&rest)) : (mr_quoted){"no more lines"};
}

/* If two texts differ, gives the first line of each at which they do. */
static bool differ(mr_bytes a, mr_bytes b, mr_quoted lines[2]) {
    if (mr_bytes_equal(a, b)) return false;
    size_t start = mr_shared_length(a.data, b.data, MR_MIN(a.size, b.size));
    while (start > 0 && a.data[start - 1] != '\n') start--;
    lines[0] = quote_line(a, start);
    lines[1] = quote_line(b, start);
    return true;
}

static mr_status run_again(mr_trial *trial, mr_variant map, mr_variant reduce, mr_pass *out,
                           mr_error *err) {
    mr_pass maps = {0};
    mr_status status = MR_OK;
    for (size_t i = 0; i < trial->pieces.count && status == MR_OK; i++)
        status = mr_trial_map(trial, map, trial->pieces.items[i], &maps, err);
    if (status == MR_OK) status = mr_trial_reduce(trial, reduce, &maps, 1, out, err);
    mr_pass_free(&maps);
    return status;
}

/* The order among keys is lost in the shuffle, so it may vary. */
static bool map_repeats(mr_trial *trial) {
    mr_pass again = {0};
    mr_error err;
    mr_quoted lines[2];
    uint32_t findings = trial->report->findings;
    const char *culprit = trial->plan.app->has_combiner ? "mapper or the combiner" : "mapper";
    if (run_again(trial, MR_AS_GIVEN, MR_WITHOUT_REDUCER, &again, &err) != MR_OK)
        mr_check_warn(trial->report, "the %s is not deterministic: a second run failed\n%s",
                      culprit, err.message);
    else if (differ(trial->shuffled.text, again.text, lines))
        mr_check_warn(trial->report,
                      "the %s is not deterministic\nfirst run:  %s\nsecond run: %s\n"
                      "a retried task would change the result; take randomness from the record or "
                      "a fixed seed, and leave out times and process ids",
                      culprit, lines[0].text, lines[1].text);
    mr_pass_free(&again);
    return findings == trial->report->findings;
}

static bool reduce_repeats(mr_trial *trial) {
    mr_pass again = {0};
    mr_error err;
    mr_quoted lines[2];
    uint32_t findings = trial->report->findings;
    if (mr_trial_reduce(trial, MR_AS_GIVEN, &trial->maps, 1, &again, &err) != MR_OK)
        mr_check_warn(trial->report, "the reducer is not deterministic: a second run failed\n%s",
                      err.message);
    else if (differ(trial->result.text, again.text, lines))
        mr_check_warn(trial->report,
                      "the reducer is not deterministic\nfirst run:  %s\nsecond run: %s\n"
                      "sort what comes out of a set or a hash table, and fix any random seed",
                      lines[0].text, lines[1].text);
    mr_pass_free(&again);
    return findings == trial->report->findings;
}

static void try_without_combiner(mr_trial *trial) {
    static const char RULE[] = "a combiner runs any number of times, or never, so the result must "
                               "not depend on it; for a mean, pass on a sum and a count";
    mr_pass plain = {0};
    mr_error err;
    mr_quoted lines[2];
    if (run_again(trial, MR_WITHOUT_COMBINER, MR_AS_GIVEN, &plain, &err) != MR_OK)
        mr_check_warn(trial->report,
                      "the combiner changes the result: the job fails without it\n%s\n%s",
                      err.message, RULE);
    else if (differ(trial->result.text, plain.text, lines))
        mr_check_warn(trial->report,
                      "the combiner changes the result\nwith it:    %s\nwithout it: %s\n%s",
                      lines[0].text, lines[1].text, RULE);
    mr_pass_free(&plain);
}

static mr_bytes key_ahead(const mr_trial *trial, mr_bytes text) {
    return mr_key_group(mr_take_raw_line(&text), MR_MAX(trial->plan.app->group_fields, 1));
}

/* Takes all of one key's lines off the front. */
static mr_bytes take_group(const mr_trial *trial, mr_bytes *text) {
    const char *start = text->data;
    for (mr_bytes key = key_ahead(trial, *text);
         text->size > 0 && mr_bytes_equal(key_ahead(trial, *text), key);)
        mr_take_raw_line(text);
    return mr_bytes_between(start, text->data);
}

/* A reducer may pass over some keys, so this starts at the first that it printed, if it can. */
static mr_bytes from_printed_key(const mr_trial *trial) {
    mr_bytes printed = key_ahead(trial, trial->result.text);
    for (mr_bytes rest = trial->shuffled.text; rest.size > 0; mr_take_raw_line(&rest))
        if (mr_bytes_equal(key_ahead(trial, rest), printed)) return rest;
    return trial->shuffled.text;
}

/* The size of what the reduce command prints, or SIZE_MAX if it fails. */
static size_t printed_for(mr_trial *trial, mr_bytes input) {
    mr_buffer output = {0};
    mr_error ignored;
    size_t size = mr_trial_pipe(trial, input, &output, &ignored) == MR_OK ? output.size : SIZE_MAX;
    mr_buffer_free(&output);
    return size;
}

/* Such a reducer prints nothing of a key alone, but does once any other follows. `idle_size` is
 * what it prints for no key, such as a heading. */
static void try_last_key(mr_trial *trial, size_t idle_size) {
    mr_bytes rest = from_printed_key(trial), first = take_group(trial, &rest),
             second = take_group(trial, &rest);
    if (second.size == 0 || printed_for(trial, first) != idle_size ||
        printed_for(trial, second) != idle_size)
        return;
    size_t both = printed_for(trial, mr_bytes_between(first.data, rest.data));
    if (both == idle_size || both == SIZE_MAX) return;
    mr_check_warn(
        trial->report,
        "the reducer drops its last key\nit prints nothing for %s until another key "
        "follows\neach partition would lose a key; print the last one when the input ends",
        mr_quote(key_ahead(trial, first)).text);
}

/* As Python, JavaScript and awk print a key that was never set. */
static bool starts_with_unset_key(mr_bytes text) {
    static const char *const UNSET[] = {"None\t", "None ", "null\t", "undefined\t", "\t"};
    for (size_t i = 0; i < MR_COUNT(UNSET); i++)
        if (mr_bytes_start_with(text, mr_str(UNSET[i]))) return true;
    return false;
}

static void try_reduce_command(mr_trial *trial) {
    static const char ADVICE[] =
        "millrace skips the command for an empty partition, but a shell "
        "pipeline or Hadoop runs it; print the last key only if there is one";
    mr_buffer output = {0};
    mr_error err;
    bool failed = mr_trial_pipe(trial, mr_str(""), &output, &err) != MR_OK;
    if (failed)
        mr_check_warn(trial->report, "the reducer breaks on empty input\n%s\n%s", err.message,
                      ADVICE);
    else if (starts_with_unset_key(mr_buffer_bytes(&output)))
        mr_check_warn(trial->report, "the reducer breaks on empty input\nit prints %s\n%s",
                      quote_line(mr_buffer_bytes(&output), 0).text, ADVICE);
    try_last_key(trial, failed ? 0 : output.size);
    mr_buffer_free(&output);
}

static void try_empty_partition(mr_trial *trial) {
    mr_pass pass = {0};
    mr_error err;
    if (mr_trial_reduce(trial, MR_AS_GIVEN, &(mr_pass){0}, 1, &pass, &err) != MR_OK)
        mr_check_warn(trial->report,
                      "the reducer breaks on empty input\n%s\na partition may get no key at all",
                      err.message);
    mr_pass_free(&pass);
}

static bool reducer_takes_whole_lines(const mr_job *job) {
    static const char *const TOOLS[] = {"uniq", "cat", "sort", "wc", "head", "tail"};
    mr_assignment reduce = MR__ASSIGNMENT__INIT;
    mr_task_program program;
    reduce.phase = MR_REDUCE;
    if (!mr_task_program_find(job, &reduce, &program)) return false;
    const mr_bytes word = {program.line, strcspn(program.line, " |")};
    bool is_tool = false;
    for (size_t i = 0; i < MR_COUNT(TOOLS); i++)
        if (mr_bytes_equal(word, mr_str(TOOLS[i]))) is_tool = true;
    mr_task_program_free(&program);
    return is_tool;
}

/* A line with no tab is a key with no value, which is often meant. It is suspect only if nearly
 * all have something else where the tab would be, and the reducer is likely to want a value. */
static void look_for_tabs(mr_trial *trial) {
    const mr_app_info *app = trial->plan.app;
    mr_bytes text = trial->shuffled.text;
    if (!app->map_prints_text || !app->reduce_prints_text ||
        reducer_takes_whole_lines(&trial->job) || text.size == 0 ||
        memchr(text.data, '\t', text.size))
        return;
    uint64_t lines = 0, divided = 0;
    for (; text.size > 0; lines++) {
        mr_bytes line = mr_take_raw_line(&text);
        divided += mr_bytes_find(line, mr_str(" ")) || mr_bytes_find(line, mr_str(",")) ||
                   mr_bytes_find(line, mr_str("\\t"));
    }
    if (divided * 10 < lines * 9) return;
    mr_check_warn(trial->report,
                  "the mapper's output has no tab, as in %s\nthe whole line is then the key, so "
                  "lines that start alike may go to different reducers; print key<TAB>value",
                  quote_line(trial->shuffled.text, 0).text);
}

static void look_for_hot_key(mr_trial *trial) {
    const Mr__Load *load = trial->shuffled.results[0]->load;
    uint64_t all = trial->shuffled.records_in;
    bool wants_one_task = trial->plan.app->flags & MR_ONE_PARTITION ||
                          (trial->step->reducers.given && trial->step->reducers.value == 1);
    if (wants_one_task || load->n_hot_keys == 0) return;
    const Mr__HotKey *hot = load->hot_keys[0];
    if (hot->records < MIN_HOT_RECORDS || hot->records <= all / 2) return;
    mr_check_warn(trial->report,
                  "a hot key holds most of the data: %s has %" PRIu64 " of %" PRIu64
                  " records (%.0f%%)\n%s",
                  mr_quote(mr_from_binary(hot->key)).text, hot->records, all,
                  100 * (double)hot->records / (double)all, mr_hot_key_advice(trial->plan.app));
}

void mr_trial_examine_shuffle(mr_trial *trial) {
    if (trial->job.partitions == 0) return;
    look_for_tabs(trial);
    look_for_hot_key(trial);
}

void mr_trial_experiment(mr_trial *trial) {
    const mr_job *job = &trial->job;
    const mr_app_info *app = trial->plan.app;
    if (app->is_builtin) return;
    bool repeats = map_repeats(trial);
    if (job->partitions == 0) return;
    repeats = reduce_repeats(trial) && repeats;
    /* Else any difference might be chance. */
    if (repeats && app->has_combiner) try_without_combiner(trial);
    if (app->reduce_prints_text)
        try_reduce_command(trial);
    else
        try_empty_partition(trial);
}
