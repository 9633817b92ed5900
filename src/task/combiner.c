#include "task/combiner.h"

#include "base/log.h"

enum { MAX_BUFFER_SIZE = 32 * MR_MIB, REST_FACTOR = 16 };

static bool holds_key(const mr_sort_buffer *buffer, mr_bytes key) {
    for (size_t low = 0, high = buffer->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        int order = mr_bytes_compare(mr_sort_buffer_key(buffer, middle), key);
        if (order == 0) return true;
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return false;
}

/* A command has all of the buffer's keys at once, and may print them in any order. */
static bool is_own_key(const mr_combiner *combiner, mr_bytes key) {
    if (!combiner->filter.command) return mr_bytes_equal(key, combiner->groups.key);
    return holds_key(&combiner->buffer, key);
}

static mr_status put_combined(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    mr_combiner *combiner = (mr_combiner *)((char *)sink - offsetof(mr_combiner, checked));
    if (!is_own_key(combiner, key))
        return mr_error_set(err, MR_APP_FAILED,
                            "the combiner emitted another key, %s; it may emit only its own",
                            mr_quote(key).text);
    return combiner->next->put(combiner->next, key, value, err);
}

static mr_status combine_by_command(mr_combiner *combiner) {
    mr_context *context = combiner->context;
    context->progress->stage = MR__STAGE__IN_ENGINE;
    combiner->filter.lines = 0;
    MR_TRY(mr_iter_drain(&combiner->buffer.iter, &combiner->filter.sink, &context->error));
    MR_TRY(mr_filter_finish(&combiner->filter, &context->error));
    context->emitted += combiner->filter.lines;
    return MR_OK;
}

static mr_status combine_each_key(mr_combiner *combiner) {
    mr_context *context = combiner->context;
    mr_groups *groups = &combiner->groups;
    mr_groups_read(groups, &combiner->buffer.iter);
    while (mr_groups_next_key(groups)) {
        mr_progress_set_key(context->progress, groups->key);
        int returned = context->app->combine(&context->task, groups->key, &groups->values);
        MR_TRY(mr_context_check(context, returned));
    }
    return context->error.code;
}

/* This usually happens inside map's call of mr_emit, so the context is lent and put back. */
mr_status mr_combiner_flush(mr_combiner *combiner) {
    mr_context *context = combiner->context;
    MR_TRY(mr_sort_buffer_sort(&combiner->buffer, &context->error));
    mr_sink *map_sink = context->sink;
    mr_stage map_stage = context->progress->stage;
    uint64_t map_emitted = context->emitted;
    context->sink = &combiner->checked;
    context->progress->stage = MR__STAGE__IN_COMBINE;
    MR_TRY(combiner->filter.command ? combine_by_command(combiner) : combine_each_key(combiner));

    uint64_t before = combiner->buffer.count, after = context->emitted - map_emitted;
    if (after > before / 4 * 3) combiner->resting = REST_FACTOR * before;
    mr_iter_close(&combiner->buffer.iter);
    context->sink = map_sink;
    context->progress->stage = map_stage;
    context->emitted = map_emitted;
    return MR_OK;
}

static mr_status put_mapped(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    mr_combiner *combiner = (mr_combiner *)sink;
    while (combiner->resting == 0) {
        if (mr_sort_buffer_add(&combiner->buffer, key, value)) return MR_OK;
        if (combiner->buffer.count == 0) break; /* It is larger than the whole buffer. */
        MR_TRY(mr_combiner_flush(combiner));
    }
    combiner->resting -= combiner->resting > 0;
    return combiner->next->put(combiner->next, key, value, err);
}

void mr_combiner_start(mr_combiner *combiner, mr_context *context, mr_sink *next,
                       mr_arena *memory) {
    *combiner = (mr_combiner){{put_mapped}, {put_combined}, .next = next, .context = context};
    mr_groups_start(&combiner->groups, &context->error);
    combiner->filter =
        mr_filter_new(context, MR_COMMAND(context->job, combine), "combine", &combiner->checked);
    size_t size = MR_MIN(memory->size / 2, (size_t)MAX_BUFFER_SIZE);
    mr_sort_buffer_start(&combiner->buffer, mr_arena_take(memory, size));
}

void mr_combiner_free(mr_combiner *combiner) {
    mr_groups_free(&combiner->groups);
    mr_filter_free(&combiner->filter);
}
