/* The buffer holds records as they are shuffled, with the partition's number before each key. One
 * sort then groups the partitions and orders each. */
#include "task/partition_combiner.h"

#include "shuffle/ordered.h"

enum { MAX_BUFFER_SIZE = 32 * MR_MIB };

#define COMBINER_OF(pointer, member)                                                               \
    ((mr_partition_combiner *)((char *)(pointer)-offsetof(mr_partition_combiner, member)))

static uint32_t partition_of(const mr_record *buffered) {
    uint32_t partition;
    memcpy(&partition, buffered->key.data, sizeof partition);
    return partition;
}

static mr_status put_combined(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    mr_partition_combiner *combiner = COMBINER_OF(sink, combined);
    mr_router *router = combiner->router;
    mr_record shuffled = mr_ordered_wrap(router->job->order, key, value, &combiner->coded);
    return mr_map_writer_put(&router->writer, combiner->partition, shuffled.key, shuffled.value,
                             err);
}

/* Leaves `unread` empty only at the buffer's end. */
static mr_status read_ahead(mr_partition_combiner *combiner, mr_error *err) {
    if (combiner->unread.count > 0) return MR_OK;
    return combiner->buffer.iter.next(&combiner->buffer.iter, &combiner->unread, err);
}

static mr_status next_in_partition(mr_iter *iter, mr_batch *out, mr_error *err) {
    mr_partition_combiner *combiner = COMBINER_OF(iter, one_partition);
    mr_batch *unread = &combiner->unread;
    MR_TRY(read_ahead(combiner, err));
    *out = (mr_batch){.records = combiner->batch};
    for (; unread->count > 0 && partition_of(unread->records) == combiner->partition;
         unread->records++, unread->count--) {
        assert(out->count < MR_BATCH_SIZE);
        mr_record *record = &combiner->batch[out->count++];
        *record = *unread->records;
        record->key = mr_bytes_after(record->key, sizeof combiner->partition);
        if (combiner->router->job->order) MR_TRY(mr_ordered_unwrap(record->value, record, err));
    }
    return MR_OK;
}

static mr_status combine_partition(mr_partition_combiner *combiner, mr_error *err) {
    mr_runtime *runtime = combiner->router->runtime;
    mr_groups groups;
    combiner->partition = partition_of(combiner->unread.records);
    mr_groups_start(&groups, err);
    mr_groups_read(&groups, &combiner->one_partition);
    mr_status status = runtime->ops->combine(runtime, &groups, &combiner->combined);
    mr_groups_free(&groups);
    return status;
}

mr_status mr_partition_combiner_flush(mr_partition_combiner *combiner, mr_error *err) {
    MR_TRY(mr_sort_buffer_sort(&combiner->buffer, err));
    MR_TRY(read_ahead(combiner, err));
    while (combiner->unread.count > 0) MR_TRY(combine_partition(combiner, err));
    mr_iter_close(&combiner->buffer.iter);
    return MR_OK;
}

static mr_status put_mapped(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    mr_partition_combiner *combiner = COMBINER_OF(sink, sink);
    mr_record shuffled;
    uint32_t partition;
    MR_TRY(mr_router_place(combiner->router, key, value, &shuffled, &partition));
    mr_buffer *sort_key = &combiner->sort_key;
    sort_key->size = 0;
    mr_buffer_append(sort_key, (mr_bytes){(const char *)&partition, sizeof partition});
    mr_buffer_append(sort_key, shuffled.key);
    while (!mr_sort_buffer_add(&combiner->buffer, mr_buffer_bytes(sort_key), shuffled.value)) {
        if (combiner->buffer.count == 0) /* It is larger than the whole buffer. */
            return mr_map_writer_put(&combiner->router->writer, partition, shuffled.key,
                                     shuffled.value, err);
        MR_TRY(mr_partition_combiner_flush(combiner, err));
    }
    return MR_OK;
}

void mr_partition_combiner_start(mr_partition_combiner *combiner, mr_router *router,
                                 mr_arena *memory) {
    *combiner = (mr_partition_combiner){.sink = {.put = put_mapped},
                                        .one_partition = {.next = next_in_partition},
                                        .combined = {.put = put_combined},
                                        .router = router};
    size_t size = MR_MIN(memory->size / 2, (size_t)MAX_BUFFER_SIZE);
    mr_sort_buffer_start(&combiner->buffer, mr_arena_take(memory, size));
}

void mr_partition_combiner_free(mr_partition_combiner *combiner) {
    mr_buffer_free(&combiner->sort_key);
    mr_buffer_free(&combiner->coded);
}
