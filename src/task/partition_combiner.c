/* The buffer holds records as they are shuffled, with the partition's number before each key. One
 * sort then groups the partitions and orders each. */
#include "task/partition_combiner.h"

#include "shuffle/key_fields.h"
#include "shuffle/ordered.h"

enum { MAX_BUFFER_SIZE = 32 * MR_MIB };

#define COMBINER_OF(sink, member)                                                                  \
    ((mr_partition_combiner *)((char *)(sink)-offsetof(mr_partition_combiner, member)))

static const mr_job *job_of(const mr_partition_combiner *combiner) {
    return combiner->filter.context->job;
}

static mr_status put_combined(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    mr_partition_combiner *combiner = COMBINER_OF(sink, combined);
    mr_record shuffled = mr_ordered_wrap(job_of(combiner)->order, key, value, &combiner->coded_out);
    return mr_map_writer_put(combiner->writer, combiner->partition, shuffled.key, shuffled.value,
                             err);
}

static mr_status put_sorted(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    mr_partition_combiner *combiner = COMBINER_OF(sink, sorted);
    uint32_t partition;
    memcpy(&partition, key.data, sizeof partition);
    if (partition != combiner->partition) MR_TRY(mr_filter_finish(&combiner->filter, err));
    combiner->partition = partition;
    mr_record record = {mr_bytes_after(key, sizeof partition), value};
    if (job_of(combiner)->order) MR_TRY(mr_ordered_unwrap(value, &record, err));
    return combiner->filter.sink.put(&combiner->filter.sink, record.key, record.value, err);
}

mr_status mr_partition_combiner_flush(mr_partition_combiner *combiner, mr_error *err) {
    mr_progress *progress = combiner->filter.context->progress;
    mr_stage map_stage = progress->stage;
    progress->stage = MR__STAGE__IN_ENGINE;
    MR_TRY(mr_sort_buffer_sort(&combiner->buffer, err));
    MR_TRY(mr_iter_drain(&combiner->buffer.iter, &combiner->sorted, err));
    MR_TRY(mr_filter_finish(&combiner->filter, err));
    mr_iter_close(&combiner->buffer.iter);
    progress->stage = map_stage;
    return MR_OK;
}

static mr_status put_mapped(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    mr_partition_combiner *combiner = COMBINER_OF(sink, sink);
    const mr_job *job = job_of(combiner);
    uint32_t partition =
        mr_java_partition(job->partitioning, job->partition_fields, key, job->partitions);
    mr_record shuffled = mr_ordered_wrap(job->order, key, value, &combiner->coded_in);
    mr_buffer *sort_key = &combiner->sort_key;
    sort_key->size = 0;
    mr_buffer_append(sort_key, (mr_bytes){(const char *)&partition, sizeof partition});
    mr_buffer_append(sort_key, shuffled.key);
    while (!mr_sort_buffer_add(&combiner->buffer, mr_buffer_bytes(sort_key), shuffled.value)) {
        if (combiner->buffer.count == 0) /* It is larger than the whole buffer. */
            return mr_map_writer_put(combiner->writer, partition, shuffled.key, shuffled.value,
                                     err);
        MR_TRY(mr_partition_combiner_flush(combiner, err));
    }
    return MR_OK;
}

void mr_partition_combiner_start(mr_partition_combiner *combiner, mr_context *context,
                                 mr_map_writer *writer, mr_arena *memory) {
    *combiner = (mr_partition_combiner){{put_mapped}, {put_sorted}, {put_combined}, writer};
    combiner->filter =
        mr_filter_new(context, MR_COMMAND(context->job, combine), "combine", &combiner->combined);
    size_t size = MR_MIN(memory->size / 2, (size_t)MAX_BUFFER_SIZE);
    mr_sort_buffer_start(&combiner->buffer, mr_arena_take(memory, size));
}

void mr_partition_combiner_free(mr_partition_combiner *combiner) {
    mr_filter_free(&combiner->filter);
    mr_buffer_free(&combiner->sort_key);
    mr_buffer_free(&combiner->coded_in);
    mr_buffer_free(&combiner->coded_out);
}
