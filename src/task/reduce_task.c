/* For each of the partition's buckets in turn: blocks -> fold table -> sorter -> reduce -> part. */
#include "task/kinds.h"

#include "base/stopwatch.h"
#include "base/units.h"
#include "shuffle/ordered.h"
#include "shuffle/sorter.h"
#include "task/hot_keys.h"
#include "task/key_poll.h"
#include "task/part_target.h"

/* Follows one bucket from its first block to its last sorted record. */
typedef struct {
    mr_iter iter;
    mr_iter *sorted;
    mr_account *account;
    uint64_t bytes; /* What is left to do of the bucket once it has been read. */
    uint64_t records;
    size_t lent; /* The records of the batch that reduce has in hand. */
} gauge;

typedef struct {
    mr_block_sink sink;
    mr_task_attempt *attempt;
    mr_part_target part;
    mr_groups groups;
    mr_fold_table table; /* Folding first leaves fewer records to sort. */
    mr_sorter sorter;
    gauge bucket;
    mr_hot_keys hot_keys;
    mr_key_poll poll;
} reducer;

static mr_status take_block(mr_block_sink *sink, mr_block block, mr_error *err) {
    reducer *reduce = (reducer *)sink;
    mr_account *account = &reduce->attempt->account;
    account->records_in += block.records;
    account->bytes_in += block.bytes.size;
    account->progress->bytes_read = account->bytes_in;
    const uint64_t done = reduce->attempt->runtime->traits.pipes_reduce ? 0 : block.bytes.size / 2;
    mr_account_advance(account, done);
    reduce->bucket.bytes += block.bytes.size - done;
    reduce->bucket.records += block.records;
    if (reduce->table.next) return mr_fold_table_put_block(&reduce->table, block, err);
    mr_key_poll_add(&reduce->poll, block, account->job->order, account->progress);
    return mr_sorter_add_block(&reduce->sorter, block, err);
}

static mr_status next_gauged(mr_iter *iter, mr_batch *out, mr_error *err) {
    gauge *bucket = (gauge *)iter;
    mr_account_advance(bucket->account, bucket->lent * bucket->bytes / MR_MAX(bucket->records, 1));
    MR_TRY(MR_TIMED(MR_SORTING, bucket->sorted->next(bucket->sorted, out, err)));
    bucket->lent = out->count;
    return MR_OK;
}

static mr_status reduce_sorted(reducer *reduce, mr_iter *sorted) {
    const mr_key_fields *order = reduce->attempt->account.job->order;
    mr_runtime *runtime = reduce->attempt->runtime;
    mr_unwrapper unwrapper;
    mr_unwrapper_start(&unwrapper, sorted);
    if (order) sorted = &unwrapper.iter;
    sorted = mr_hot_keys_watch(&reduce->hot_keys, sorted, order ? order->group_fields : 0);
    mr_groups_read(&reduce->groups, sorted);
    return runtime->ops->reduce(runtime, &reduce->groups);
}

/* Ranges follow one another, but the keys of hash buckets are sorted together. */
static uint32_t buckets_per_sort(const mr_job *job) {
    return job->partitioning == MR__PARTITIONING__BY_RANGE ? 1 : job->buckets_per_partition;
}

static mr_status read_bucket(reducer *reduce, mr_source *source, uint32_t bucket, mr_error *err) {
    mr_band *band = reduce->attempt->band;
    if (band && band->file.path) return mr_band_read(band, source, bucket, &reduce->sink, err);
    return mr_source_read(source, bucket, &reduce->sink, err);
}

static mr_status sort_bucket(reducer *reduce, mr_source *source, uint32_t bucket) {
    mr_task_attempt *attempt = reduce->attempt;
    mr_error *err = &attempt->account.error;
    mr_fold_table *table = &reduce->table;
    if (table->next) mr_fold_table_expect(table, attempt->fold_sizes.keys_per_bucket);
    for (uint32_t i = 0; i < buckets_per_sort(attempt->account.job); i++)
        MR_TRY(read_bucket(reduce, source, bucket + i, err));
    attempt->fold_sizes.keys_per_bucket = table->keys.count;
    if (table->next) MR_TRY(mr_fold_table_flush(table, &reduce->groups.is_folded, err));
    return mr_sorter_finish(&reduce->sorter, &reduce->bucket.sorted, err);
}

static mr_status reduce_bucket(reducer *reduce, mr_source *source, uint32_t bucket) {
    reduce->bucket = (gauge){.iter = {.next = next_gauged}, .account = &reduce->attempt->account};
    mr_status status = MR_TIMED(MR_SORTING, sort_bucket(reduce, source, bucket));
    if (status == MR_OK) status = reduce_sorted(reduce, &reduce->bucket.iter);
    mr_iter_close(reduce->bucket.sorted);
    mr_sorter_clear(&reduce->sorter);
    return status;
}

static void start_groups(reducer *reduce) {
    const mr_job *job = reduce->attempt->account.job;
    const mr_traits *traits = &reduce->attempt->runtime->traits;
    mr_groups *groups = &reduce->groups;
    mr_groups_start(groups, &reduce->attempt->account.error);
    groups->fold = traits->fold;
    if (job->order && traits->reduces_groups) groups->fields = job->order->group_fields;
    if (!job->keyed_parts) return;
    groups->tracks_key = true;
    groups->sort_order = job->order;
    reduce->part.writer.reduce_key = &groups->sort_key;
}

/* That is work for all of the band's reduces, so it is not held against this one's time limit. */
static void cover_band(mr_task_attempt *attempt, const mr_source *source, mr_arena memory) {
    const mr_assignment *assignment = attempt->account.assignment;
    mr_progress *progress = attempt->account.progress;
    progress->restarts_clock = attempt->account.job->task_timeout_ms > 0;
    mr_band_cover(attempt->band, source, assignment->task,
                  assignment->task + 1 + assignment->followers, memory, &progress->keys_done);
    progress->restarts_clock = false;
}

mr_status mr_reduce_task_run(mr_task_attempt *attempt, mr_source *source,
                             const mr_part_files *files, mr_arena memory, mr_task_result *result) {
    mr_runtime *runtime = attempt->runtime;
    mr_account *account = &attempt->account;
    const mr_job *job = account->job;
    const uint32_t partition = account->assignment->task;
    if (attempt->band) cover_band(attempt, source, memory);
    const uint64_t started_ms = mr_now_ms();
    const mr_fold fold = runtime->traits.fold == MR_FOLD_COUNT ? MR_FOLD_SUM : runtime->traits.fold;
    reducer reduce = {.sink = {take_block}, .attempt = attempt};
    mr_part_writer_open(&reduce.part.writer, files, job, &memory);
    start_groups(&reduce);
    if (fold && !job->order)
        mr_fold_table_start(&reduce.table, fold, MR_REDUCE, &reduce.sorter.sink, &memory,
                            memory.size / 2);
    mr_emit_target to = mr_part_target_of(&reduce.part);
    if (runtime->traits.aggregates) to.memory = mr_arena_take(&memory, memory.size / 2);
    mr_sorter_start(&reduce.sorter, memory, mr_job_spill_folder(job));

    const uint32_t first_bucket = partition * job->buckets_per_partition;
    mr_part_target_begin(&reduce.part, account); /* A failure stays in the account. */
    mr_status status = runtime->ops->start(runtime, account, to);
    for (uint32_t i = 0; i < job->buckets_per_partition && status == MR_OK;
         i += buckets_per_sort(job))
        status = reduce_bucket(&reduce, source, first_bucket + i);
    status = runtime->ops->finish(runtime);
    if (status == MR_OK)
        status = mr_part_writer_finish(&reduce.part.writer, result, &account->error);
    result->load = attempt->load = mr_hot_keys_report(&reduce.hot_keys, mr_now_ms() - started_ms);

    if (attempt->band && account->assignment->followers == 0) mr_band_drop(attempt->band);
    mr_part_writer_free(&reduce.part.writer);
    mr_groups_free(&reduce.groups);
    return status;
}
