/* For each of the partition's buckets in turn: blocks -> fold table -> sorter -> reduce -> part. */
#include "task/task.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/stopwatch.h"
#include "base/units.h"
#include "output/part_writer.h"
#include "shuffle/key_fields.h"
#include "shuffle/ordered.h"
#include "shuffle/sorter.h"
#include "shuffle/total.h"
#include "task/filter.h"
#include "task/groups.h"
#include "task/hot_keys.h"

/* Follows one bucket from its first block to its last sorted record. */
typedef struct {
    mr_iter iter;
    mr_iter *sorted;
    mr_progress *progress;
    uint64_t bytes, records;
} gauge;

typedef struct {
    mr_block_sink sink;
    mr_context *context;
    mr_part_writer part;
    mr_groups groups;
    mr_filter filter;    /* Its command is NULL if there is none. */
    mr_fold_table table; /* Folding first leaves fewer records to sort. */
    bool is_folded;      /* The table has left nothing to fold in this bucket. */
    mr_sorter sorter;
    gauge bucket;
    mr_hot_keys hot_keys;
    mr_bytes merge_key; /* What keyed parts are merged by. */
    mr_buffer merge_code;
} reducer;

static mr_status take_block(mr_block_sink *sink, mr_block block, mr_error *err) {
    reducer *reduce = (reducer *)sink;
    mr_context *context = reduce->context;
    context->records_in += block.records;
    context->progress->bytes_read = context->bytes_in += block.bytes.size;
    context->progress->bytes_done += block.bytes.size / 2;
    reduce->bucket.bytes += block.bytes.size;
    reduce->bucket.records += block.records;
    if (!reduce->table.next) return mr_sorter_add_block(&reduce->sorter, block, err);
    return mr_fold_table_put_block(&reduce->table, block, err);
}

static mr_status next_gauged(mr_iter *iter, mr_batch *out, mr_error *err) {
    gauge *bucket = (gauge *)iter;
    MR_TRY(MR_TIMED(MR_SORTING, bucket->sorted->next(bucket->sorted, out, err)));
    bucket->progress->bytes_done += out->count * bucket->bytes / MR_MAX(2 * bucket->records, 1);
    return MR_OK;
}

static mr_status fold_values(mr_groups *groups, mr_fold fold, mr_number_text *room) {
    mr_total total;
    mr_total_start(&total, fold);
    for (mr_bytes value; mr_groups_next_value(&groups->values, &value);)
        MR_TRY(mr_total_add(&total, value, groups->err));
    MR_TRY(groups->err->code);
    groups->replacement = mr_total_format(&total, room);
    return MR_OK;
}

static bool skips_key(mr_context *context, mr_bytes key) {
    context->progress->offset = mr_hash(0, key);
    const char *reason = mr_skips_find(&context->skips, context->progress);
    if (reason) mr_skips_add(&context->skips, mr_strdup("reduce key"), reason, key);
    return reason;
}

static mr_status reduce_key(mr_context *context, mr_groups *groups) {
    const mr_app *app = context->app;
    mr_number_text room;
    if (app->fold) MR_TRY(fold_values(groups, app->fold, &room));
    if (!app->reduce) {
        for (mr_bytes value; mr_groups_next_value(&groups->values, &value);)
            MR_TRY(context->sink->put(context->sink, groups->key, value, &context->error));
        return MR_OK;
    }
    mr_progress_set_key(context->progress, groups->key);
    if (context->skips.allowed && skips_key(context, groups->key)) return MR_OK;
    context->progress->stage = MR__STAGE__IN_REDUCE;
    MR_TRY(mr_context_check(context, app->reduce(&context->task, groups->key, &groups->values)));
    context->progress->stage = MR__STAGE__IN_ENGINE;
    return MR_OK;
}

static mr_status reduce_sorted(reducer *reduce, mr_iter *sorted) {
    mr_context *context = reduce->context;
    const mr_job *job = context->job;
    mr_unwrapper unwrapper;
    mr_unwrapper_start(&unwrapper, sorted);
    if (job->order) sorted = &unwrapper.iter;
    sorted =
        mr_hot_keys_watch(&reduce->hot_keys, sorted, job->order ? job->order->group_fields : 0);
    if (!context->app->reduce && (!context->app->fold || reduce->is_folded) && !job->keyed_parts)
        return mr_iter_drain(sorted, context->sink, &context->error); /* No need to find groups. */
    mr_groups_read(&reduce->groups, sorted);
    while (mr_groups_next_key(&reduce->groups)) {
        reduce->merge_key = reduce->groups.key;
        if (job->order && job->keyed_parts)
            reduce->merge_key =
                mr_key_group_code(job->order, reduce->groups.key, &reduce->merge_code);
        MR_TRY(reduce_key(context, &reduce->groups));
    }
    return context->error.code;
}

static mr_status sort_bucket(reducer *reduce, mr_source *source, uint32_t bucket) {
    mr_error *err = &reduce->context->error;
    static size_t last_keys; /* A job's buckets are much alike, from one task to the next too. */
    if (reduce->table.next) mr_fold_table_expect(&reduce->table, last_keys);
    MR_TRY(mr_source_read(source, bucket, &reduce->sink, err));
    last_keys = reduce->table.keys.count;
    if (reduce->table.next) MR_TRY(mr_fold_table_flush(&reduce->table, &reduce->is_folded, err));
    return mr_sorter_finish(&reduce->sorter, &reduce->bucket.sorted, err);
}

static mr_status reduce_bucket(reducer *reduce, mr_source *source, uint32_t bucket) {
    reduce->bucket = (gauge){{next_gauged}, .progress = reduce->context->progress};
    mr_status status = MR_TIMED(MR_SORTING, sort_bucket(reduce, source, bucket));
    if (status == MR_OK) status = reduce_sorted(reduce, &reduce->bucket.iter);
    mr_iter_close(reduce->bucket.sorted);
    mr_sorter_clear(&reduce->sorter);
    return status;
}

mr_status mr_reduce_task_run(mr_context *context, mr_source *source, mr_file *output,
                             mr_arena memory, mr_task_result *result) {
    const mr_job *job = context->job;
    const uint64_t started_ms = mr_now_ms();
    mr_fold fold = context->app->fold == MR_FOLD_COUNT ? MR_FOLD_SUM : context->app->fold;
    reducer reduce = {.sink = {take_block}, .context = context, .merge_key = mr_str("")};
    mr_part_writer_start(&reduce.part, job, output, &memory);
    mr_groups_start(&reduce.groups, &context->error);
    /* A fold, of one column or of several, is always of a whole key. */
    if (job->order && context->app->reduce && !(job->commands && job->commands->n_folds))
        reduce.groups.fields = job->order->group_fields;
    if (fold && !job->order)
        mr_fold_table_start(&reduce.table, fold, MR_REDUCE, &reduce.sorter.sink, &memory,
                            memory.size / 2);
    mr_sorter_start(&reduce.sorter, memory, mr_job_spill_folder(job));
    reduce.filter = mr_filter_new(context, MR_COMMAND(job, reduce), "reduce", &reduce.part.sink);
    reduce.filter.part = &reduce.part;
    context->sink = reduce.filter.command ? &reduce.filter.sink : &reduce.part.sink;

    reduce.part.reduce_key = &reduce.merge_key;
    mr_status status = mr_context_setup(context);
    for (uint32_t i = 0; i < job->buckets_per_partition && status == MR_OK; i++)
        status = reduce_bucket(&reduce, source,
                               context->assignment->task * job->buckets_per_partition + i);
    status = mr_context_teardown(context);
    if (status == MR_OK) status = mr_filter_finish(&reduce.filter, &context->error);
    if (status == MR_OK) status = mr_part_writer_finish(&reduce.part, result, &context->error);
    result->load = context->load = mr_hot_keys_report(&reduce.hot_keys, mr_now_ms() - started_ms);

    mr_filter_free(&reduce.filter);
    mr_part_writer_free(&reduce.part);
    mr_groups_free(&reduce.groups);
    mr_buffer_free(&reduce.merge_code);
    return status;
}
