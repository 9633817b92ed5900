/* split -> records -> map -> fold table -> combiner -> buckets -> one indexed file,
 * or in a map-only job straight from map to a part. */
#include "task/task.h"

#include "base/hash.h"
#include "base/memory.h"
#include "shuffle/first_filter.h"
#include "task/combiner.h"
#include "task/line_app.h"
#include "task/partition_combiner.h"
#include "task/router.h"
#include "task/split_feed.h"

static mr_status map_to_part(mr_context *context, mr_file *output, mr_arena memory,
                             mr_task_result *result) {
    mr_part_writer part;
    mr_part_writer_start(&part, context->job, output, &memory);
    context->sink = &part.sink;
    mr_map_split(context, &part);
    mr_status status = mr_context_teardown(context);
    if (status == MR_OK) status = mr_part_writer_finish(&part, result, &context->error);
    mr_part_writer_free(&part);
    return status;
}

/* What lies between mr_emit and the router. A stage that the app does not need stays zeroed. */
typedef struct {
    mr_column_check columns;
    mr_first_filter firsts;
    mr_fold_table table;
    mr_combiner combiner;
    mr_partition_combiner by_partition;
} shrinker;

static void shrinker_start(shrinker *shrink, mr_context *context, mr_router *router,
                           mr_arena memory) {
    const mr_app *app = context->app;
    if (MR_COMMAND(context->job, combine) && *context->job->commands->hadoop_job_id) {
        mr_partition_combiner_start(&shrink->by_partition, context, &router->writer, &memory);
        context->sink = &shrink->by_partition.sink;
    } else if (app->combine || MR_COMMAND(context->job, combine)) {
        mr_combiner_start(&shrink->combiner, context, context->sink, &memory);
        context->sink = &shrink->combiner.sink;
    }
    if (context->job->commands && context->job->commands->n_folds > 1) {
        shrink->columns = mr_column_check_new(context->job->commands, context->sink);
        context->sink = &shrink->columns.sink;
    }
    if (app->flags & MR_FIRST_VALUE_ONLY) {
        mr_first_filter_start(&shrink->firsts, context->sink, &memory);
        context->sink = &shrink->firsts.sink;
    }
    if (app->fold || app->flags & MR_IGNORES_REPEATS) {
        mr_fold fold = app->fold ? app->fold : MR_DROP_REPEATS;
        mr_fold_table_start(&shrink->table, fold, MR_MAP, context->sink, &memory, memory.size);
        context->table = &shrink->table;
        context->sink = &shrink->table.sink;
        if (app->fold && app->fold != MR_FOLD_COUNT) context->folder = &shrink->table;
    }
}

static mr_status shrinker_flush(shrinker *shrink, mr_error *err) {
    if (shrink->table.next) MR_TRY(mr_fold_table_flush(&shrink->table, &(bool){0}, err));
    if (shrink->by_partition.writer) return mr_partition_combiner_flush(&shrink->by_partition, err);
    return shrink->combiner.next ? mr_combiner_flush(&shrink->combiner) : MR_OK;
}

/* Turns the digests of buckets into those of partitions, in place. */
static void report_shares(const mr_context *context, mr_task_result *result) {
    const uint32_t buckets = context->job->buckets_per_partition;
    result->shares = context->shares;
    result->n_shares = context->job->partitions;
    for (size_t partition = 0; partition < result->n_shares; partition++) {
        uint64_t digest = 0;
        for (const uint64_t *share = context->shares + partition * buckets, *end = share + buckets;
             share < end; share++)
            if (*share) digest = mr_hash_number(digest, *share);
        result->shares[partition] = digest;
    }
}

static mr_status map_to_shuffle(mr_context *context, mr_file *output, mr_arena memory,
                                mr_task_result *result) {
    mr_router router;
    shrinker shrink = {0};
    mr_router_start(&router, context, output, &memory);
    if (context->job->digests_shares)
        router.writer.shares = context->shares =
            mr_alloc(mr_job_buckets(context->job), sizeof *context->shares);
    context->sink = &router.sink;
    shrinker_start(&shrink, context, &router, memory);

    /* Combine and partition may need what teardown frees, so the stages empty before it, and
     * what it emits goes past them. */
    if (mr_map_split(context, NULL) == MR_OK) shrinker_flush(&shrink, &context->error);
    if (shrink.table.next) shrink.table.resting = UINT64_MAX;
    shrink.combiner.resting = UINT64_MAX;
    mr_status status = mr_context_teardown(context);
    if (status == MR_OK) status = mr_map_writer_finish(&router.writer, &context->error);

    result->size = result->bytes_out = router.writer.out.written;
    result->checksum = router.writer.checksum;
    result->records_out = context->emitted;
    if (context->shares) report_shares(context, result);
    mr_buffer_free(&shrink.columns.row);
    mr_combiner_free(&shrink.combiner);
    mr_partition_combiner_free(&shrink.by_partition);
    mr_router_free(&router);
    return status;
}

mr_status mr_map_task_run(mr_context *context, mr_file *output, mr_arena memory,
                          mr_task_result *result) {
    return (context->job->partitions == 0 ? map_to_part : map_to_shuffle)(context, output, memory,
                                                                          result);
}
