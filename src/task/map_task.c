/* split -> records -> map -> fold table -> combiner -> buckets -> one indexed file,
 * or in a map-only job straight from map to a part. */
#include "task/task.h"

#include "shuffle/map_writer.h"
#include "shuffle/partition.h"
#include "task/combiner.h"
#include "task/feed.h"
#include "task/part_writer.h"

enum { MAP_SIDE_SEED = 1 };

typedef struct {
    mr_sink sink;
    mr_context *context;
    mr_ranges ranges;
    mr_map_writer writer;
} router;

static mr_status route_by_hash(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    mr_map_writer *writer = &((router *)sink)->writer;
    return mr_map_writer_put(writer, mr_hash_partition(key, writer->buckets), key, value, err);
}

static mr_status route_by_fnv(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    mr_map_writer *writer = &((router *)sink)->writer;
    return mr_map_writer_put(writer, mr_fnv_partition(key, writer->buckets), key, value, err);
}

static mr_status route_by_range(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    router *route = (router *)sink;
    return mr_map_writer_put(&route->writer, mr_ranges_find(&route->ranges, key), key, value, err);
}

static mr_status route_by_app(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    router *route = (router *)sink;
    mr_context *context = route->context;
    uint32_t partitions = route->writer.buckets;
    mr_stage caller = context->progress->stage;
    context->progress->stage = MR__STAGE__IN_PARTITION;
    uint32_t partition = context->app->partition(&context->task, key, partitions);
    MR_TRY(context->error.code);
    if (partition >= partitions)
        return mr_error_set(err, MR_APP_FAILED,
                            "the partitioner chose partition %u, but there are only %u", partition,
                            partitions);
    context->progress->stage = caller;
    return mr_map_writer_put(&route->writer, partition, key, value, err);
}

static void router_start(router *route, mr_context *context, mr_file *output, mr_arena *memory) {
    const mr_job *job = context->job;
    route->sink.put = job->partitioning == MR__PARTITIONING__BY_RANGE ? route_by_range
                      : job->partitioning == MR__PARTITIONING__BY_FNV ? route_by_fnv
                      : context->app->partition                       ? route_by_app
                                                                      : route_by_hash;
    route->context = context;
    route->ranges = mr_ranges_new(job->boundaries, job->n_boundaries);
    mr_map_writer_start(&route->writer, output, mr_job_buckets(job), memory);
}

static mr_status map_split(mr_context *context, const mr_assignment *assignment,
                           mr_bytes *padded_input) {
    const mr_split *split = assignment->split;
    mr_feed feed = {context, padded_input, assignment->line_by_line};
    mr_status status = mr_context_setup(context);
    for (uint32_t i = 0; i < split->n_files && status == MR_OK; i++) {
        context->progress->file = i;
        status = mr_feed_range(&feed, split->files[i], split->offset, split->length);
    }
    mr_reader_free(&feed.reader);
    return status;
}

static mr_status map_to_part(mr_context *context, const mr_assignment *assignment, mr_file *output,
                             mr_arena memory, mr_task_result *result) {
    mr_part_writer part;
    mr_part_writer_start(&part, context->job, output, &memory);
    context->sink = &part.sink;
    map_split(context, assignment, NULL);
    MR_TRY(mr_context_teardown(context));
    MR_TRY(mr_part_writer_flush(&part, &context->error));
    result->size = result->bytes_out = part.text_size;
    result->records_out = part.lines;
    return MR_OK;
}

/* What lies between mr_emit and the router. A stage that the app does not need stays zeroed. */
typedef struct {
    mr_fold_table table;
    mr_combiner combiner;
} shrinker;

static void shrinker_start(shrinker *shrink, mr_context *context, mr_arena memory) {
    const mr_app *app = context->app;
    if (app->combine) {
        mr_combiner_start(&shrink->combiner, context, context->sink, &memory);
        context->sink = &shrink->combiner.sink;
    }
    if (app->fold || app->flags & MR_IGNORES_REPEATS) {
        mr_fold fold = app->fold ? app->fold : MR_DROP_REPEATS;
        mr_fold_table_start(&shrink->table, fold, MAP_SIDE_SEED, context->sink, &memory,
                            memory.size);
        context->sink = &shrink->table.sink;
        if (app->fold && app->fold != MR_FOLD_COUNT) context->folder = &shrink->table;
    }
}

static mr_status shrinker_flush(shrinker *shrink, mr_error *err) {
    if (shrink->table.next) MR_TRY(mr_fold_table_flush(&shrink->table, err));
    return shrink->combiner.next ? mr_combiner_flush(&shrink->combiner) : MR_OK;
}

static mr_status map_to_shuffle(mr_context *context, const mr_assignment *assignment,
                                mr_file *output, mr_arena memory, mr_task_result *result) {
    router route;
    shrinker shrink = {0};
    router_start(&route, context, output, &memory);
    context->sink = &route.sink;
    shrinker_start(&shrink, context, memory);

    /* Combine and partition may need what teardown frees, so the stages empty before it, and
     * what it emits goes past them. */
    if (map_split(context, assignment, &shrink.table.padded_input) == MR_OK)
        shrinker_flush(&shrink, &context->error);
    if (shrink.table.next) shrink.table.resting = UINT64_MAX;
    shrink.combiner.resting = UINT64_MAX;
    mr_status status = mr_context_teardown(context);
    if (status == MR_OK) status = mr_map_writer_finish(&route.writer, &context->error);

    result->size = result->bytes_out = route.writer.out.written;
    result->checksum = route.writer.checksum;
    result->records_out = context->emitted;
    mr_combiner_free(&shrink.combiner);
    mr_ranges_free(&route.ranges);
    return status;
}

mr_status mr_map_task_run(mr_context *context, const mr_assignment *assignment, mr_file *output,
                          mr_arena memory, mr_task_result *result) {
    return context->job->partitions == 0
               ? map_to_part(context, assignment, output, memory, result)
               : map_to_shuffle(context, assignment, output, memory, result);
}
