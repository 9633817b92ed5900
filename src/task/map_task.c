/* split -> records -> map -> fold table -> combiner -> buckets -> one indexed file,
 * or in a map-only job straight from map to a part. */
#include "task/kinds.h"

#include "base/hash.h"
#include "base/memory.h"
#include "shuffle/first_filter.h"
#include "shuffle/key_hashes.h"
#include "task/combiner.h"
#include "task/feed.h"
#include "task/part_target.h"
#include "task/partition_combiner.h"
#include "task/router.h"
#include "task/spreader.h"

/* Passes records on, and notes their keys. */
typedef struct {
    mr_sink sink;
    mr_sink *next;
    mr_key_sketch *keys;
} key_counter;

static mr_status count_key(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    key_counter *self = (key_counter *)sink;
    mr_key_sketch_add(self->keys, mr_hash(0, key));
    return self->next->put(self->next, key, value, err);
}

static mr_status count_keys(mr_sink *sink, mr_batch batch, mr_error *err) {
    key_counter *self = (key_counter *)sink;
    uint64_t room[MR_BATCH_SIZE];
    mr_batch_hash_keys(&batch, room);
    for (size_t i = 0; i < batch.count; i++) mr_key_sketch_add(self->keys, batch.hashes[i]);
    return mr_sink_put_batch(self->next, batch, err);
}

/* What lies between the runtime and the router. One that is not needed stays zeroed. */
typedef struct {
    mr_fold_table table;
    mr_first_filter firsts;
    mr_combiner combiner;
    mr_partition_combiner by_partition;
    mr_spreader spreader;
    key_counter counter; /* The owner sets its `keys`, if it wants those that were folded. */
    size_t keys;         /* In the table, before it was flushed. */
} shrinker;

/* Returns the way in. */
static mr_emit_target shrinker_start(shrinker *shrink, mr_router *router, uint64_t input_size,
                                     mr_arena memory, mr_error *err) {
    const mr_traits *traits = &router->runtime->traits;
    mr_sink *next = &router->sink;
    if (shrink->spreader.count > 0) next = &shrink->spreader.sink;
    if (traits->combines_by_partition) {
        mr_partition_combiner_start(&shrink->by_partition, router, &memory);
        next = &shrink->by_partition.sink;
    } else if (traits->combines) {
        mr_combiner_start(&shrink->combiner, router->runtime, next, &memory, err);
        next = &shrink->combiner.sink;
    }
    if (traits->first_value_only) {
        mr_first_filter_start(&shrink->firsts, next, &memory);
        next = &shrink->firsts.sink;
    }
    if (traits->aggregates) return (mr_emit_target){.sink = next, .memory = memory};
    if (!traits->fold && !traits->ignores_repeats) return (mr_emit_target){.sink = next};
    mr_fold fold = traits->fold ? traits->fold : MR_DROP_REPEATS;
    if (shrink->counter.keys && traits->fold) {
        shrink->counter.sink = (mr_sink){count_key, count_keys};
        shrink->counter.next = next;
        next = &shrink->counter.sink;
    }
    mr_fold_table_start(&shrink->table, fold, MR_MAP, next, &memory, memory.size);
    shrink->table.input_size = input_size;
    return (mr_emit_target){.sink = &shrink->table.sink,
                            .table = &shrink->table,
                            .padded_input = &shrink->table.padded_input};
}

/* A table's size decides the order of its output, so it must not follow other tasks where that
 * output is digested. */
static void size_table(shrinker *shrink, const mr_task_attempt *attempt) {
    mr_fold_table *table = &shrink->table;
    const mr_fold_sizes *last = &attempt->fold_sizes;
    if (!attempt->runtime->traits.fold || !table->next || last->split_size == 0 ||
        attempt->account.job->digests_shares)
        return;
    const double share = MR_MIN((double)table->input_size / (double)last->split_size, 1.0);
    mr_fold_table_reserve(table, (size_t)(share * (double)last->keys_per_split));
}

static mr_status shrinker_flush(shrinker *shrink, mr_error *err) {
    shrink->keys = shrink->table.keys.count;
    if (shrink->table.next) MR_TRY(mr_fold_table_flush(&shrink->table, &(bool){0}, err));
    MR_TRY(mr_spreader_flush(&shrink->spreader));
    if (shrink->by_partition.router) return mr_partition_combiner_flush(&shrink->by_partition, err);
    return shrink->combiner.next ? mr_combiner_flush(&shrink->combiner, err) : MR_OK;
}

/* Combine and partition may need what teardown frees, so the shrinker empties before the runtime
 * finishes, and what it emits then goes past it. `shrink` is NULL in a map-only job. */
static mr_status map_split(mr_task_attempt *attempt, mr_emit_target to, shrinker *shrink) {
    mr_runtime *runtime = attempt->runtime;
    mr_account *account = &attempt->account;
    const mr_job *job = account->job;
    /* The side input's own tasks only count and check its records. */
    if (job->side && !job->side_is_optional && account->input == job->side_input)
        to = (mr_emit_target){.sink = &mr_null_sink};
    mr_feed feed = mr_feed_new(runtime, account, attempt->decoder_memory);
    mr_status status = runtime->ops->start(runtime, account, to);
    if (status == MR_OK) status = mr_feed_split(&feed);
    if (shrink) {
        if (status == MR_OK) shrinker_flush(shrink, &account->error);
        shrink->table.bypass = shrink->combiner.bypass = UINT64_MAX;
    }
    status = runtime->ops->finish(runtime);
    mr_feed_free(&feed);
    return status;
}

static mr_status map_to_part(mr_task_attempt *attempt, const mr_part_files *files, mr_arena memory,
                             mr_task_result *result) {
    mr_account *account = &attempt->account;
    mr_part_target part;
    mr_part_writer_open(&part.writer, files, account->job, &memory);
    mr_status status = mr_part_target_begin(&part, account);
    if (status == MR_OK) status = map_split(attempt, mr_part_target_of(&part), NULL);
    if (status == MR_OK) status = mr_part_writer_finish(&part.writer, result, &account->error);
    mr_part_writer_free(&part.writer);
    return status;
}

/* Turns the digests of buckets into those of partitions before any gathering, in place. */
static void report_shares(const mr_job *job, uint64_t *shares, mr_task_result *result) {
    const uint32_t buckets = job->buckets_per_partition / mr_job_gathered(job);
    result->shares = shares;
    result->n_shares = mr_job_buckets(job) / buckets;
    for (size_t partition = 0; partition < result->n_shares; partition++) {
        uint64_t digest = 0;
        for (size_t i = partition * buckets; i < (partition + 1) * buckets; i++)
            if (shares[i]) digest = mr_hash_number(digest, shares[i]);
        shares[partition] = digest;
    }
}

/* How much any other shrinking leaves of its input follows the splits. So must not the number of
 * hash partitions, which gives the order of the records. Ranges have one order however many they
 * are. */
static void report_shuffled(mr_task_attempt *attempt, const shrinker *shrink, uint64_t bytes,
                            mr_task_result *result) {
    const mr_traits *traits = &attempt->runtime->traits;
    const bool shrinks = traits->aggregates || traits->combines || traits->combines_by_partition ||
                         traits->first_value_only || traits->ignores_repeats;
    attempt->shuffled = (Mr__Shuffled)MR__SHUFFLED__INIT;
    if (shrink->counter.next)
        attempt->shuffled.key_sketch =
            (ProtobufCBinaryData){MR_SKETCH_SIZE, attempt->folded_keys.ranks};
    else if (!shrinks || attempt->account.job->partitioning == MR__PARTITIONING__BY_RANGE)
        attempt->shuffled.bytes = bytes;
    else
        return;
    result->shuffled = &attempt->shuffled;
}

static mr_status map_to_shuffle(mr_task_attempt *attempt, const mr_part_files *files,
                                mr_arena memory, mr_task_result *result) {
    const mr_job *job = attempt->account.job;
    mr_error *err = &attempt->account.error;
    const uint64_t input_size = attempt->account.assignment->split->length;
    mr_router router;
    shrinker shrink = {.counter.keys = job->measures_shuffle ? &attempt->folded_keys : NULL};
    MR_TRY(mr_router_start(&router, job, attempt->runtime, files->text, input_size, &memory, err));
    if (job->digests_shares) {
        attempt->shares = mr_alloc(mr_job_buckets(job), sizeof *attempt->shares);
        router.writer.shares = attempt->shares;
    }
    mr_spreader_start(&shrink.spreader, attempt->runtime, &attempt->account, &router.sink);
    const mr_emit_target to = shrinker_start(&shrink, &router, input_size, memory, err);
    size_table(&shrink, attempt);
    mr_status status = map_split(attempt, to, &shrink);
    attempt->fold_sizes.keys_per_split = shrink.keys;
    attempt->fold_sizes.split_size = input_size;
    if (status == MR_OK) status = mr_account_count_missing(&attempt->account, shrink.table.missing);
    if (status == MR_OK) status = mr_map_writer_finish(&router.writer, err);

    result->size = router.writer.out.written;
    result->bytes_out = result->size + router.writer.saved_bytes;
    result->checksum = router.writer.checksum;
    result->records_out = attempt->account.emitted;
    if (attempt->shares) report_shares(job, attempt->shares, result);
    if (job->measures_shuffle)
        report_shuffled(attempt, &shrink, router.writer.record_bytes, result);
    mr_spreader_free(&shrink.spreader);
    mr_combiner_free(&shrink.combiner);
    mr_partition_combiner_free(&shrink.by_partition);
    mr_router_free(&router);
    return status;
}

mr_status mr_map_task_run(mr_task_attempt *attempt, const mr_part_files *files, mr_arena memory,
                          mr_task_result *result) {
    if (attempt->account.job->partitions == 0) return map_to_part(attempt, files, memory, result);
    return map_to_shuffle(attempt, files, memory, result);
}
