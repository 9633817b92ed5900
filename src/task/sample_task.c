/* windows of the input -> map -> a sort of the keys -> evenly spaced ones among them. */
#include "task/kinds.h"

#include "base/memory.h"
#include "shuffle/key_fields.h"
#include "shuffle/sort_buffer.h"
#include "task/feed.h"

#include <stdlib.h>

enum {
    MAX_SAMPLED_INPUT = 64 * MR_MIB,
    MAX_MAPPER_RUNS = 16,
    MAX_KEY_SIZE = 256,
    MAX_KEYS_SIZE = MR_MIB, /* Boundaries travel with the job. */
};

typedef struct {
    mr_sink sink;
    const mr_key_fields *order;
    mr_buffer coded;
    size_t key_limit;
    mr_sort_buffer keys;
} key_collector;

static mr_status keep_key(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    key_collector *self = (key_collector *)sink;
    if (self->order) key = mr_key_group_code(self->order, key, &self->coded);
    key.size = MR_MIN(key.size, self->key_limit);
    if (mr_sort_buffer_add(&self->keys, key, MR_NO_VALUE)) return MR_OK;
    return mr_error_set(err, MR_STOPPED, "the sample is large enough");
}

/* A record that fails is passed over: its map will report it. */
static void map_windows(mr_feed *feed, const mr_split *split) {
    mr_account *account = feed->account;
    size_t count = split->n_windows;
    if (feed->runtime->traits.restarts_for_ranges) count = MR_MIN(count, MAX_MAPPER_RUNS);
    for (size_t i = 0; i < count && account->bytes_in < MAX_SAMPLED_INPUT; i++) {
        if (mr_feed_range(feed, split->files[i], split->windows[i], account->job->window_size) ==
            MR_STOPPED)
            return;
        account->error.code = MR_OK;
    }
    feed->runtime->ops->end_input(feed->runtime);
}

/* The code's counters, failures and named outputs go to an account of their own, and no further. */
static void collect_keys(const mr_task_attempt *attempt, mr_sink *keys) {
    const mr_split *split = attempt->account.assignment->split;
    mr_runtime *runtime = attempt->runtime;
    mr_account account;
    mr_account_open(&account, attempt->account.job, NULL, attempt->account.progress);
    account.input = split->files[0]->input;
    account.slot = attempt->account.slot;
    account.is_sample = true;
    mr_feed feed = mr_feed_new(runtime, &account, attempt->decoder_memory);
    feed.reader.glances = true;
    if (runtime->ops->start(runtime, &account, (mr_emit_target){.sink = keys}) == MR_OK)
        map_windows(&feed, split);
    runtime->ops->finish(runtime);
    mr_feed_free(&feed);
    mr_account_close(&account);
}

static mr_key_sample *pick_keys(const mr_sort_buffer *sorted, size_t count) {
    mr_key_sample sample = MR__KEY_SAMPLE__INIT;
    sample.out_of = sorted->count;
    sample.n_keys = sorted->count > 0 ? count : 0;
    sample.keys = mr_alloc(sample.n_keys, sizeof *sample.keys);
    for (size_t i = 0; i < sample.n_keys; i++)
        sample.keys[i] = mr_to_binary(mr_sort_buffer_key(sorted, i * sorted->count / count));
    mr_key_sample *copy = mr_message_copy(&sample);
    free(sample.keys);
    return copy;
}

mr_status mr_sample_task_run(mr_task_attempt *attempt, mr_arena memory, mr_task_result *result) {
    const mr_job *job = attempt->account.job;
    const mr_split *split = attempt->account.assignment->split;
    assert(split && split->n_files > 0 && split->n_windows == split->n_files);
    key_collector collector = {.sink = {keep_key},
                               .order = job->order,
                               .key_limit =
                                   MR_MIN(MAX_KEYS_SIZE / job->sampled_keys, MAX_KEY_SIZE)};
    memory.size = MR_MIN_TASK_MEMORY; /* So that the boundaries do not depend on --memory. */
    mr_sort_buffer_start(&collector.keys, memory);
    collect_keys(attempt, &collector.sink);
    mr_buffer_free(&collector.coded);
    MR_TRY(mr_sort_buffer_sort(&collector.keys, &attempt->account.error));
    result->sample = attempt->sample = pick_keys(&collector.keys, job->sampled_keys);
    result->bytes_in = split->length;
    return MR_OK;
}
