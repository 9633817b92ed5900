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
    PROBED_WINDOWS = 8,
    MIN_KEY_LIMIT = 256,
    MAX_KEYS_SIZE = MR_MIB, /* Boundaries travel with the job. */
};

/* Keys are kept as long as there is room for, since many may start alike. */
typedef struct {
    mr_sink sink;
    const mr_key_fields *order;
    mr_buffer coded;
    size_t key_limit;
    mr_sort_buffer keys;
} key_collector;

/* Halves the limit, and cuts the keys that have been kept down to it where they lie. */
static void shorten_keys(key_collector *self) {
    const mr_arena memory = self->keys.memory;
    const char *at = memory.data, *end = at + self->keys.used;
    mr_buffer key = {0};
    self->key_limit /= 2;
    mr_sort_buffer_start(&self->keys, memory);
    for (mr_record record; at < end && (at = mr_record_decode(at, end, &record));) {
        key.size = 0;
        mr_buffer_append(&key,
                         (mr_bytes){record.key.data, MR_MIN(record.key.size, self->key_limit)});
        mr_sort_buffer_add(&self->keys, mr_buffer_bytes(&key), MR_NO_VALUE);
    }
    mr_buffer_free(&key);
}

static mr_status keep_key(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    key_collector *self = (key_collector *)sink;
    if (self->order) key = mr_key_group_code(self->order, key, &self->coded);
    for (;;) {
        key.size = MR_MIN(key.size, self->key_limit);
        if (mr_sort_buffer_add(&self->keys, key, MR_NO_VALUE)) return MR_OK;
        if (self->key_limit / 2 < MIN_KEY_LIMIT ||
            self->keys.used / self->keys.count < MIN_KEY_LIMIT / 4)
            return mr_error_set(err, MR_STOPPED, "the sample is large enough");
        shorten_keys(self);
    }
}

/* Adds up the first chunk from a window's start on. A failure is left for the file's map. */
static void probe(mr_feed *feed, const mr_input_file *file, uint64_t offset, uint64_t *bytes,
                  uint64_t *records) {
    mr_reader *reader = &feed->reader;
    mr_chunk chunk;
    mr_error ignored;
    if (mr_reader_open(reader, file, offset, feed->account->job->widest_window, &ignored) !=
            MR_OK ||
        mr_reader_next(reader, &chunk, &ignored) != MR_OK || !chunk.bytes.data)
        return;
    mr_buffer room = {0};
    *bytes += mr_reader_weight(reader, &chunk);
    for (mr_chunk record; mr_chunk_take(&chunk, &reader->file_format, &room, &record);) ++*records;
    mr_buffer_free(&room);
}

/* Windows are widened where records are so large that too few would start in them. */
static uint64_t choose_width(mr_feed *feed, const mr_split *split) {
    const mr_job *job = feed->account->job;
    const mr_format_spec format = mr_format_spec_of_file(&feed->reader.format, split->files[0]);
    if (job->widest_window == job->window_size || mr_format_of(&format)->has_schema ||
        mr_format_is_per_file(&format))
        return job->window_size;
    uint64_t bytes = 0, records = 0;
    for (size_t i = 0; i < MR_MIN(split->n_windows, PROBED_WINDOWS); i++) {
        probe(feed, split->files[i], split->windows[i]->offset, &bytes, &records);
        if (i > 0 && (double)bytes * job->window_records < (double)(records * job->window_size))
            break;
    }
    if (records == 0) return job->widest_window;
    const uint64_t width = (uint64_t)(job->window_records * (double)bytes / (double)records);
    return MR_CLAMP(width, job->window_size, job->widest_window);
}

static mr_status map_window(mr_feed *feed, const mr_input_file *file, const Mr__Window *window,
                            uint64_t width) {
    if (!window->walk) return mr_feed_range(feed, file, window->offset, width);
    const uint64_t spacing = feed->account->job->window_spacing;
    mr_sieve sieve = {.spacing = spacing, .width = width, .position = spacing - window->skip};
    feed->sieve = &sieve;
    const mr_status status = mr_feed_range(feed, file, window->offset, window->walk);
    feed->sieve = NULL;
    return status;
}

/* A record that fails is passed over: its map will report it. Returns the share of the windows that
 * were begun. */
static double map_windows(mr_feed *feed, const mr_split *split, uint64_t width) {
    mr_account *account = feed->account;
    size_t count = split->n_windows, begun = 0;
    if (feed->runtime->traits.restarts_for_ranges) count = MR_MIN(count, MAX_MAPPER_RUNS);
    const uint64_t planned = split->windows[0]->walk ? UINT64_MAX : count * width;
    mr_status status = MR_OK;
    for (; begun < count && status != MR_STOPPED &&
           account->bytes_in < MR_MAX(planned, MAX_SAMPLED_INPUT);
         begun++) {
        account->error.code = MR_OK;
        status = map_window(feed, split->files[begun], split->windows[begun], width);
    }
    if (status != MR_STOPPED) {
        account->error.code = MR_OK;
        feed->runtime->ops->end_input(feed->runtime);
    }
    return (double)begun / (double)split->n_windows;
}

/* The code's counters, failures and named outputs go to an account of their own, and no further.
 * Returns the share of the task's input that the keys come from. */
static double collect_keys(const mr_task_attempt *attempt, mr_sink *keys) {
    const mr_split *split = attempt->account.assignment->split;
    mr_runtime *runtime = attempt->runtime;
    mr_account account;
    mr_account_open(&account, attempt->account.job, NULL, attempt->account.progress);
    account.input = split->files[0]->input;
    account.slot = attempt->account.slot;
    account.is_sample = true;
    mr_feed feed = mr_feed_new(runtime, &account, attempt->decoder_memory);
    feed.reader.glances = true;
    const uint64_t width = choose_width(&feed, split);
    double share = (double)width / (double)account.job->window_spacing;
    if (runtime->ops->start(runtime, &account, (mr_emit_target){.sink = keys}) == MR_OK)
        share *= map_windows(&feed, split, width);
    runtime->ops->finish(runtime);
    mr_feed_free(&feed);
    mr_account_close(&account);
    return share;
}

/* How much of a key it takes to tell apart neighbours among `count` evenly spaced ones. */
static size_t telling_size(const mr_sort_buffer *sorted, size_t count) {
    size_t shared = 0;
    for (size_t i = 1; i < count; i++) {
        const mr_bytes a = mr_sort_buffer_key(sorted, (i - 1) * sorted->count / count);
        const mr_bytes b = mr_sort_buffer_key(sorted, i * sorted->count / count);
        if (!mr_bytes_equal(a, b))
            shared = MR_MAX(shared, mr_shared_length(a.data, b.data, MR_MIN(a.size, b.size)));
    }
    return shared + 1;
}

static mr_key_sample *pick_keys(const mr_sort_buffer *sorted, size_t most, double share) {
    size_t count = MR_MIN(most, sorted->count);
    const size_t needed = telling_size(sorted, count);
    count = MR_MIN(count, MAX_KEYS_SIZE / needed);
    const size_t limit = MR_MIN(needed + MIN_KEY_LIMIT, MAX_KEYS_SIZE / MR_MAX(count, 1));
    mr_key_sample sample = MR__KEY_SAMPLE__INIT;
    sample.weight = count > 0 ? (double)sorted->count / (double)count / share : 0;
    sample.n_keys = count;
    sample.keys = mr_alloc(count, sizeof *sample.keys);
    for (size_t i = 0; i < count; i++) {
        sample.keys[i] = mr_to_binary(mr_sort_buffer_key(sorted, i * sorted->count / count));
        sample.keys[i].len = MR_MIN(sample.keys[i].len, limit);
    }
    mr_key_sample *copy = mr_message_copy(&sample);
    free(sample.keys);
    return copy;
}

mr_status mr_sample_task_run(mr_task_attempt *attempt, mr_arena memory, mr_task_result *result) {
    const mr_job *job = attempt->account.job;
    const mr_split *split = attempt->account.assignment->split;
    assert(split && split->n_files > 0 && split->n_windows == split->n_files);
    key_collector collector = {
        .sink = {keep_key}, .order = job->order, .key_limit = MAX_KEYS_SIZE / mr_job_buckets(job)};
    memory.size = MR_MIN_TASK_MEMORY; /* So that the boundaries do not depend on --memory. */
    mr_sort_buffer_start(&collector.keys, memory);
    const double share = collect_keys(attempt, &collector.sink);
    mr_buffer_free(&collector.coded);
    MR_TRY(mr_sort_buffer_sort(&collector.keys, &attempt->account.error));
    result->sample = attempt->sample = pick_keys(&collector.keys, job->sampled_keys, share);
    result->bytes_in = split->length;
    return MR_OK;
}
