/* Maps windows of the input, to find the keys that divide it evenly. */
#include "task/inspect.h"

#include "base/memory.h"
#include "base/units.h"
#include "shuffle/key_fields.h"
#include "shuffle/sort_buffer.h"
#include "task/feed.h"
#include "task/task.h"

#include <stdlib.h>

enum {
    WINDOW_SIZE = 2 * MR_KIB,
    MIN_WINDOWS = 256,
    WINDOWS_PER_BUCKET = 4, /* In input that is already sorted, a window is as good as one key. */
    MAX_WINDOWS = 1 << 16,
    MAX_SAMPLED_INPUT = 64 * MR_MIB,
    MAX_MAPPER_RUNS = 16,
    MAX_BOUNDARY_SIZE = 256,
    MAX_BOUNDARIES_SIZE = MR_MIB,
};

typedef struct {
    mr_sink sink;
    const mr_key_fields *order;
    mr_buffer coded;
    size_t key_limit;
    mr_sort_buffer keys;
} key_sample;

static mr_status keep_key(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    key_sample *sample = (key_sample *)sink;
    if (sample->order) key = mr_key_group_code(sample->order, key, &sample->coded);
    key.size = MR_MIN(key.size, sample->key_limit);
    if (mr_sort_buffer_add(&sample->keys, key, MR_NO_VALUE)) return MR_OK;
    return mr_error_set(err, MR_STOPPED, "the sample is large enough");
}

/* Finds the file that holds a position in the input, given where each file ends. */
static size_t file_at(const uint64_t *ends, size_t count, uint64_t position) {
    size_t low = 0;
    for (size_t high = count - 1; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (ends[middle] <= position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The start of a window at about `offset`, where the file allows one. */
static uint64_t window_start(const mr_input_file *file, const mr_format_spec *format,
                             uint64_t offset) {
    if (mr_input_division(file, format) == MR_DIVIDE_NEVER) return 0;
    /* Rounded, so that a file of one short line is sampled too. */
    if (mr_input_is_divisible(file, format)) return offset - offset % WINDOW_SIZE;
    uint64_t start = 0;
    for (size_t i = 0; i < file->n_cuts && file->cuts[i] <= offset; i++) start = file->cuts[i];
    return start;
}

/* Windows step through the input by the golden ratio, which spreads them evenly however early
 * the sample fills. A record that fails is passed over: its task will report it. */
static void map_windows(mr_feed *feed, const mr_inputs *inputs, uint64_t windows) {
    mr_account *account = feed->account;
    uint64_t *ends = mr_alloc(inputs->count, sizeof *ends), total = 0;
    bool *seen = mr_alloc(inputs->count, sizeof *seen);
    for (size_t i = 0; i < inputs->count; i++)
        ends[i] = total += mr_input_weight(&inputs->files[i]);
    windows = MR_MIN(windows, mr_divide_up(total, WINDOW_SIZE));
    /* On S3 each window takes a request, so they are fewer and wider. */
    uint64_t widening = mr_inputs_include_objects(inputs) ? MR_MAX(windows / MIN_WINDOWS, 1) : 1;
    windows /= widening;

    if (feed->runtime->traits.restarts_for_ranges) windows = MR_MIN(windows, MAX_MAPPER_RUNS);
    for (uint64_t i = 0; i < windows && account->bytes_in < MAX_SAMPLED_INPUT; i++) {
        uint64_t position = (uint64_t)((__uint128_t)(i * 0x9e3779b97f4a7c15) * total >> 64);
        size_t index = file_at(ends, inputs->count, position);
        const mr_input_file *file = &inputs->files[index];
        uint64_t offset = window_start(file, &feed->reader.format,
                                       position - (ends[index] - mr_input_weight(file)));
        if (offset == 0 && seen[index]) continue;
        seen[index] = seen[index] || offset == 0;
        if (mr_feed_range(feed, file, offset, widening * WINDOW_SIZE) == MR_STOPPED) break;
        account->error.code = MR_OK;
    }
    if (account->error.code == MR_OK) feed->runtime->ops->end_input(feed->runtime);
    free(seen);
    free(ends);
}

static void sample_input(mr_runtime *runtime, const mr_job *job, uint32_t input,
                         const mr_inputs *files, uint64_t windows, mr_sink *keys) {
    mr_progress progress;
    mr_account account;
    mr_account_open(&account, job, NULL, &progress);
    account.input = input;
    account.is_sample = true;
    mr_feed feed = mr_feed_new(runtime, &account, UINT64_MAX);
    feed.glances = true;
    if (runtime->ops->start(runtime, &account, (mr_emit_target){.sink = keys}) == MR_OK)
        map_windows(&feed, files, windows);
    runtime->ops->finish(runtime);
    mr_feed_free(&feed);
    mr_account_close(&account);
}

static void pack_quantiles(const mr_sort_buffer *keys, size_t buckets, mr_buffer *out) {
    mr_job answer = MR__JOB__INIT;
    answer.n_boundaries = keys->count > 0 ? buckets - 1 : 0;
    answer.boundaries = mr_alloc(answer.n_boundaries, sizeof *answer.boundaries);
    for (size_t i = 0; i < answer.n_boundaries; i++) {
        answer.boundaries[i] =
            mr_to_binary(mr_sort_buffer_key(keys, (i + 1) * keys->count / buckets));
    }
    mr_message_pack(&answer, out);
    free(answer.boundaries);
}

static mr_status find_boundaries(mr_runtime *runtime, const mr_job *job, const mr_inputs *inputs,
                                 mr_buffer *out, mr_error *err) {
    mr_arena memory; /* Of a fixed size, so that the boundaries do not depend on --memory. */
    MR_TRY(mr_arena_map(MR_MIN_TASK_MEMORY, &memory, err));
    size_t buckets = mr_job_buckets(job);
    key_sample sample = {.sink = {keep_key},
                         .order = job->order,
                         .key_limit = MR_MIN(MAX_BOUNDARIES_SIZE / buckets, MAX_BOUNDARY_SIZE)};
    mr_sort_buffer_start(&sample.keys, memory);

    uint64_t windows = MR_CLAMP(WINDOWS_PER_BUCKET * buckets, MIN_WINDOWS, MAX_WINDOWS);
    for (uint32_t input = 0; input < MR_MAX(runtime->traits.inputs, 1); input++) {
        mr_inputs files = mr_inputs_numbered(inputs, input);
        uint64_t share =
            mr_divide_up(windows * mr_inputs_size(&files), MR_MAX(mr_inputs_size(inputs), 1));
        sample_input(runtime, job, input, &files, share, &sample.sink);
    }

    mr_status status = mr_sort_buffer_sort(&sample.keys, err);
    if (status == MR_OK) pack_quantiles(&sample.keys, buckets, out);
    mr_arena_unmap(memory);
    mr_buffer_free(&sample.coded);
    return status;
}

mr_status mr_sample_boundaries(const mr_job *job, const mr_inputs *inputs, mr_buffer *out,
                               mr_error *err) {
    mr_runtime *runtime;
    MR_TRY(mr_runtime_open(job, &runtime, err));
    mr_status status = find_boundaries(runtime, job, inputs, out, err);
    mr_runtime_close(runtime);
    return status;
}
