#include "task/inspect.h"

#include "base/memory.h"
#include "base/units.h"
#include "format/unpack.h"
#include "job/output_names.h"
#include "shuffle/grouping.h"
#include "shuffle/key_fields.h"
#include "shuffle/sort_buffer.h"
#include "task/app.h"
#include "task/commands_name.h"
#include "task/feed.h"
#include "task/task.h"

#include <stdlib.h>

enum {
    PREVIEW_SIZE = 256 * MR_KIB,
    WINDOW_SIZE = 2 * MR_KIB,
    MIN_WINDOWS = 256,
    WINDOWS_PER_BUCKET = 4, /* In input that is already sorted, a window is as good as one key. */
    MAX_WINDOWS = 1 << 16,
    MAX_SAMPLED_INPUT = 64 * MR_MIB,
    MAX_MAPPER_RUNS = 16,
    MAX_MAPPER_MS = 10000,
    MAX_HEADERS_SIZE = 16 * MR_MIB, /* They travel with the job, which must fit in a frame. */
    MAX_BOUNDARY_SIZE = 256,
    MAX_BOUNDARIES_SIZE = MR_MIB,
};

/* Lets setup refuse its parameters. Frees the context. */
static mr_status try_setup(mr_context *context, mr_status refusal, mr_error *err) {
    bool refused = mr_context_setup(context) != MR_OK;
    mr_context_teardown(context); /* With no input to go on, its failure means nothing. */
    mr_context_free(context);
    return refused ? mr_error_set(err, refusal, "%s", context->error.message) : MR_OK;
}

/* What shrinks the shuffle sorts by the whole key, so that must not decide a tie only sometimes. */
static mr_status find_order(const mr_job *job, const mr_app *app, mr_key_fields **out,
                            mr_error *err) {
    if (!app->group_fields && !app->sort_by) return MR_OK;
    bool shrinks =
        app->fold || app->combine || app->flags & MR_IGNORES_REPEATS || MR_COMMAND(job, combine);
    if (mr_grouping_order((mr_grouping){app->group_fields, app->sort_by, shrinks}, out, err) ==
        MR_OK)
        return MR_OK;
    return mr_wrap(err, ".sort_by");
}

mr_status mr_inspect_app(const mr_job *job, mr_buffer *out, mr_error *err) {
    mr_app app;
    MR_TRY(mr_app_load(job, &app, err));
    mr_app_info info = MR__APP_INFO__INIT;
    for (uint32_t input = 0; input < MR_MAX(app.inputs, 1); input++) {
        mr_progress progress;
        mr_context context;
        mr_context_start(&context, job, &app, &progress);
        context.input_number = input;
        MR_TRY(try_setup(&context, MR_USAGE, err));
        info.names_fields |= context.names_fields;
    }
    MR_TRY(find_order(job, &app, &info.order, err));
    bool has_only_commands = job->commands && !*job->builtin && !*job->plugin;
    info.name = has_only_commands ? mr_commands_name(job->commands) : mr_strdup(app.name);
    info.input = app.input;
    info.flags = app.flags;
    info.has_partitioner = app.partition != NULL;
    info.has_combiner = job->commands ? job->commands->combine != NULL : app.combine != NULL;
    info.has_next = app.then != NULL;
    info.inputs = app.inputs;
    mr_strings outputs = mr_output_names_split(app.outputs);
    info.outputs = outputs.items;
    info.n_outputs = outputs.count;
    mr_message_pack(&info, out);
    free(info.name);
    mr_message_free(info.order);
    mr_strings_free(outputs.items, outputs.count);
    return MR_OK;
}

/* Shows the context the start of the first file that has any rows. A file that cannot be read is
 * passed over: its task will report it. */
static void glance(mr_context *context, const mr_inputs *files, mr_reader *reader) {
    mr_error ignored;
    context->preview = mr_str("");
    for (size_t i = 0; i < files->count && !mr_format_is_per_file(&reader->format); i++) {
        mr_chunk chunk;
        if (mr_reader_open(reader, &files->files[i], 0, PREVIEW_SIZE, &ignored) != MR_OK ||
            mr_reader_next(reader, &chunk, &ignored) != MR_OK ||
            (!chunk.bytes.data && reader->header.size == 0))
            continue;
        context->fields.path = files->files[i].name;
        context->fields.header = mr_buffer_bytes(&reader->header);
        if (chunk.bytes.data) context->preview = chunk.bytes;
        return;
    }
}

/* See Job.headers. The caller frees its data. */
static ProtobufCBinaryData copy_header(mr_context *context) {
    mr_bytes row = context->fields.header, rest = context->preview;
    while (row.size == 0 && rest.size > 0) row = mr_take_record(&context->format, &rest);
    if (!context->format.header && row.size > 0) row = mr_blank_row(&context->fields, row);
    mr_buffer copy = {0};
    mr_buffer_append(&copy, row);
    return (ProtobufCBinaryData){copy.size, (uint8_t *)copy.data};
}

mr_status mr_preview_inputs(const mr_job *job, const mr_inputs *inputs, mr_buffer *out,
                            mr_error *err) {
    mr_app app;
    MR_TRY(mr_app_load(job, &app, err));
    mr_job answer = MR__JOB__INIT;
    mr_status status = MR_OK;
    for (uint32_t input = 0; input < MR_MAX(app.inputs, 1) && status == MR_OK; input++) {
        mr_progress progress;
        mr_context context;
        mr_context_start(&context, job, &app, &progress);
        context.input_number = input;
        mr_reader reader = {context.format, context.decoder_memory};
        mr_inputs files = mr_inputs_numbered(inputs, input);
        glance(&context, &files, &reader);
        if (app.inputs) MR_PUSH(answer.headers, answer.n_headers, copy_header(&context));
        status = try_setup(&context, *context.fields.path ? MR_BAD_INPUT : MR_USAGE, err);
        mr_reader_free(&reader);
    }
    if (status == MR_OK && mr__job__get_packed_size(&answer) > MAX_HEADERS_SIZE)
        status =
            mr_error_set(err, MR_BAD_INPUT, "the inputs' first rows exceed the limit of 16 MiB");
    if (status == MR_OK) mr_message_pack(&answer, out);
    for (size_t i = 0; i < answer.n_headers; i++) free(answer.headers[i].data);
    free(answer.headers);
    return status;
}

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
    if (mr_format_is_per_file(format)) return 0;
    /* Rounded, so that a file of one short line is sampled too. */
    if (mr_input_is_divisible(file, format)) return offset - offset % WINDOW_SIZE;
    uint64_t start = 0;
    for (size_t i = 0; i < file->n_cuts && file->cuts[i] <= offset; i++) start = file->cuts[i];
    return start;
}

/* Windows step through the input by the golden ratio, which spreads them evenly however early
 * the sample fills. A record that fails is passed over: its task will report it. */
static void map_windows(mr_context *context, const mr_inputs *inputs, uint64_t windows) {
    uint64_t *ends = mr_alloc(inputs->count, sizeof *ends), total = 0;
    bool *seen = mr_alloc(inputs->count, sizeof *seen);
    for (size_t i = 0; i < inputs->count; i++)
        ends[i] = total += mr_input_weight(&inputs->files[i]);
    windows = MR_MIN(windows, mr_divide_up(total, WINDOW_SIZE));
    /* On S3 each window takes a request, so they are fewer and wider. */
    uint64_t widening = mr_inputs_include_objects(inputs) ? MR_MAX(windows / MIN_WINDOWS, 1) : 1;
    windows /= widening;

    mr_feed feed;
    mr_feed_start(&feed, context, NULL);
    feed.glances = true;
    if (feed.mapper.filter.command && !context->job->commands->shares_mapper)
        windows = MR_MIN(windows, MAX_MAPPER_RUNS);
    feed.mapper.filter.trial_deadline_ms = mr_now_ms() + MAX_MAPPER_MS;
    for (uint64_t i = 0; i < windows && context->bytes_in < MAX_SAMPLED_INPUT; i++) {
        uint64_t position = (uint64_t)((__uint128_t)(i * 0x9e3779b97f4a7c15) * total >> 64);
        size_t index = file_at(ends, inputs->count, position);
        const mr_input_file *file = &inputs->files[index];
        uint64_t offset =
            window_start(file, &context->format, position - (ends[index] - mr_input_weight(file)));
        if (offset == 0 && seen[index]) continue;
        seen[index] = seen[index] || offset == 0;
        if (mr_feed_range(&feed, file, offset, widening * WINDOW_SIZE) == MR_STOPPED) break;
        if (context->error.code != MR_OK) mr_filter_free(&feed.mapper.filter);
        context->error.code = MR_OK;
    }
    if (context->error.code == MR_OK) mr_feed_finish(&feed);
    mr_feed_free(&feed);
    free(seen);
    free(ends);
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

mr_status mr_sample_boundaries(const mr_job *job, const mr_inputs *inputs, mr_buffer *out,
                               mr_error *err) {
    mr_app app;
    mr_arena memory; /* Of a fixed size, so that the boundaries do not depend on --memory. */
    MR_TRY(mr_app_load(job, &app, err));
    MR_TRY(mr_arena_map(MR_MIN_TASK_MEMORY, &memory, err));
    size_t buckets = mr_job_buckets(job);
    key_sample sample = {.sink = {keep_key},
                         .order = job->order,
                         .key_limit = MR_MIN(MAX_BOUNDARIES_SIZE / buckets, MAX_BOUNDARY_SIZE)};
    mr_sort_buffer_start(&sample.keys, memory);

    mr_job sampled = *job;
    mr_commands commands = job->commands ? *job->commands : (mr_commands){0};
    if (job->commands) { /* One run of a mapper can take all the windows, unless it needs each
                            file's own. */
        sampled.commands = &commands;
        commands.shares_mapper = commands.mapper_can_be_shared;
    }
    uint64_t windows = MR_CLAMP(WINDOWS_PER_BUCKET * buckets, MIN_WINDOWS, MAX_WINDOWS);
    for (uint32_t input = 0; input < MR_MAX(app.inputs, 1); input++) {
        mr_inputs files = mr_inputs_numbered(inputs, input);
        uint64_t share =
            mr_divide_up(windows * mr_inputs_size(&files), MR_MAX(mr_inputs_size(inputs), 1));
        mr_progress progress;
        mr_context context;
        mr_context_start(&context, &sampled, &app, &progress);
        context.sink = &sample.sink;
        context.input_number = input;
        if (mr_context_setup(&context) == MR_OK) map_windows(&context, &files, share);
        mr_context_teardown(&context);
        mr_context_free(&context);
    }

    mr_status status = mr_sort_buffer_sort(&sample.keys, err);
    if (status == MR_OK) pack_quantiles(&sample.keys, buckets, out);
    mr_arena_unmap(memory);
    mr_buffer_free(&sample.coded);
    return status;
}
