#include "task/router.h"

#include "shuffle/grouping.h"
#include "shuffle/key_fields.h"
#include "shuffle/ordered.h"

/* The two usual ways have a sink each, with nothing to decide for each record. */
__attribute__((flatten)) static mr_status route_by_hash(mr_sink *sink, mr_bytes key, mr_bytes value,
                                                        mr_error *err) {
    mr_map_writer *writer = &((mr_router *)sink)->writer;
    return mr_map_writer_put(writer, mr_hash_partition(key, writer->buckets), key, value, err);
}

static mr_status route_by_range(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    mr_router *router = (mr_router *)sink;
    return mr_map_writer_put(&router->writer, mr_ranges_find(&router->ranges, key), key, value,
                             err);
}

static mr_status ask_app(mr_context *context, mr_bytes key, uint32_t *partition, mr_error *err) {
    uint32_t partitions = context->job->partitions;
    mr_stage caller = context->progress->stage;
    context->progress->stage = MR__STAGE__IN_PARTITION;
    *partition = context->app->partition(&context->task, key, partitions);
    MR_TRY(context->error.code);
    if (*partition >= partitions)
        return mr_error_set(err, MR_APP_FAILED,
                            "the partitioner chose partition %u, but there are only %u", *partition,
                            partitions);
    context->progress->stage = caller;
    return MR_OK;
}

static mr_status route_in_any_way(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    mr_router *router = (mr_router *)sink;
    const mr_job *job = router->context->job;
    mr_record shuffled = mr_ordered_wrap(job->order, key, value, &router->coded);
    const uint32_t group_fields = job->order ? job->order->group_fields : 0;
    key = mr_key_group(key, group_fields);
    uint32_t bucket;
    if (job->partitioning == MR__PARTITIONING__BY_RANGE)
        bucket = mr_ranges_find(
            &router->ranges,
            group_fields ? mr_key_group_code(job->order, key, &router->group_code) : shuffled.key);
    else if (job->partitioning == MR__PARTITIONING__BY_FNV)
        bucket = mr_fnv_partition(key, job->partitions);
    else if (job->partitioning != MR__PARTITIONING__BY_HASH)
        bucket = mr_java_partition(job->partitioning, job->partition_fields, key, job->partitions);
    else if (router->context->app->partition)
        MR_TRY(ask_app(router->context, key, &bucket, err));
    else
        bucket = mr_hash_partition(key, job->partitions);
    return mr_map_writer_put(&router->writer, bucket, shuffled.key, shuffled.value, err);
}

void mr_router_start(mr_router *router, mr_context *context, mr_file *output, mr_arena *memory) {
    const mr_job *job = context->job;
    *router =
        (mr_router){{route_in_any_way}, context, mr_ranges_new(job->boundaries, job->n_boundaries)};
    if (!job->order && !context->app->partition) {
        if (job->partitioning == MR__PARTITIONING__BY_HASH) router->sink.put = route_by_hash;
        if (job->partitioning == MR__PARTITIONING__BY_RANGE) router->sink.put = route_by_range;
    }
    mr_map_writer_start(&router->writer, output, mr_job_buckets(job), memory);
}

void mr_router_free(mr_router *router) {
    mr_ranges_free(&router->ranges);
    mr_buffer_free(&router->coded);
    mr_buffer_free(&router->group_code);
}
