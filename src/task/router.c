#include "task/router.h"

#include "shuffle/grouping.h"
#include "shuffle/key_fields.h"
#include "shuffle/key_hashes.h"
#include "shuffle/ordered.h"

/* The two usual ways have a sink each, with nothing to decide for each record. */
__attribute__((flatten)) static mr_status route_by_hash(mr_sink *sink, mr_bytes key, mr_bytes value,
                                                        mr_error *err) {
    mr_map_writer *writer = &((mr_router *)sink)->writer;
    return mr_map_writer_put(writer, mr_hash_partition(key, writer->buckets), key, value, err);
}

static mr_status route_each_by_hash(mr_sink *sink, mr_batch batch, mr_error *err) {
    mr_map_writer *writer = &((mr_router *)sink)->writer;
    uint64_t room[MR_BATCH_SIZE];
    uint32_t buckets[MR_BATCH_SIZE];
    mr_batch_hash_keys(&batch, room);
    for (size_t i = 0; i < batch.count; i++)
        buckets[i] = mr_partition_of_hash(batch.hashes[i], writer->buckets);
    return mr_map_writer_put_padded(writer, buckets, batch, err);
}

static mr_status route_by_range(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    mr_router *router = (mr_router *)sink;
    return mr_map_writer_put(&router->writer, mr_ranges_find(&router->ranges, key), key, value,
                             err);
}

mr_status mr_router_place(mr_router *router, mr_bytes key, mr_bytes value, mr_record *shuffled,
                          uint32_t *bucket) {
    const mr_job *job = router->job;
    mr_runtime *runtime = router->runtime;
    const uint32_t group_fields = job->order ? job->order->group_fields : 0;
    *shuffled = mr_ordered_wrap(job->order, key, value, &router->coded);
    key = mr_key_group(key, group_fields);
    if (job->partitioning == MR__PARTITIONING__BY_RANGE)
        *bucket = mr_ranges_find(
            &router->ranges,
            group_fields ? mr_key_group_code(job->order, key, &router->group_code) : shuffled->key);
    else if (router->supplied)
        *bucket = router->supplied(key, job->partition_fields, job->partitions);
    else if (runtime->traits.partitions)
        return runtime->ops->partition(runtime, key, bucket);
    else
        *bucket = mr_hash_partition(key, mr_job_buckets(job));
    return MR_OK;
}

static mr_status route_in_any_way(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    mr_router *router = (mr_router *)sink;
    mr_record shuffled;
    uint32_t bucket;
    MR_TRY(mr_router_place(router, key, value, &shuffled, &bucket));
    return mr_map_writer_put(&router->writer, bucket, shuffled.key, shuffled.value, err);
}

mr_status mr_router_start(mr_router *router, const mr_job *job, mr_runtime *runtime,
                          mr_file *output, uint64_t input_size, mr_arena *memory, mr_error *err) {
    const bool by_hash = job->partitioning == MR__PARTITIONING__BY_HASH;
    const bool by_range = job->partitioning == MR__PARTITIONING__BY_RANGE;
    *router = (mr_router){.sink = {.put = route_in_any_way}, .job = job, .runtime = runtime};
    if (!by_hash && !by_range)
        MR_TRY(mr_partitioner_find(job->partitioning, &router->supplied, err));
    if (!job->order && !runtime->traits.partitions) {
        if (by_hash) router->sink = (mr_sink){route_by_hash, route_each_by_hash};
        if (by_range) router->sink.put = route_by_range;
    }
    router->ranges = mr_ranges_new(job->boundaries, job->n_boundaries);
    const uint32_t buckets = mr_job_buckets(job);
    mr_map_writer_start(&router->writer, output, buckets, mr_map_block_size(buckets, input_size),
                        memory);
    return MR_OK;
}

void mr_router_free(mr_router *router) {
    mr_ranges_free(&router->ranges);
    mr_buffer_free(&router->coded);
    mr_buffer_free(&router->group_code);
}
