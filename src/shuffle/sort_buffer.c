#include "shuffle/sort_buffer.h"

enum { PREFETCH_AHEAD = 32, SCAN_AHEAD = 2 * MR_KIB };
_Static_assert(2 * sizeof(mr_sort_entry) >= MR_COPY_PADDING, "the room for entries pads records");

static mr_status next_batch(mr_iter *iter, mr_batch *out, mr_error *err) {
    mr_sort_buffer *buffer = (mr_sort_buffer *)iter;
    const char *base = buffer->memory.data, *end = base + buffer->used;
    const mr_sort_entry *entries = buffer->sorted + buffer->delivered;
    size_t left = buffer->count - buffer->delivered, count = MR_MIN(left, (size_t)MR_BATCH_SIZE);
    for (size_t i = 0; i < count; i++) {
        if (i + PREFETCH_AHEAD < left) {
            const mr_sort_entry *ahead = &entries[i + PREFETCH_AHEAD];
            __builtin_prefetch(base + ahead->key_offset);
            __builtin_prefetch(base + ahead->key_offset + ahead->key_size / 2);
            /* A short record's value will be copied with its padding. */
            const size_t beyond = ahead->key_size <= MR_COPY_PADDING ? MR_COPY_PADDING : 8;
            __builtin_prefetch(base + ahead->key_offset + ahead->key_size + beyond);
        }
        mr_bytes key = {base + entries[i].key_offset, entries[i].key_size};
        buffer->batch[i].key = key;
        mr_value_decode(key.data + key.size, end, &buffer->batch[i].value);
    }
    buffer->delivered += count;
    *out = (mr_batch){buffer->batch, count, .is_padded = true};
    return MR_OK;
}

/* Here `delivered` counts bytes. */
static mr_status next_as_added(mr_iter *iter, mr_batch *out, mr_error *err) {
    mr_sort_buffer *buffer = (mr_sort_buffer *)iter;
    const char *base = buffer->memory.data, *at = base + buffer->delivered,
               *end = base + buffer->used;
    size_t count = 0;
    while (count < MR_BATCH_SIZE && at < end)
        if (!(at = mr_record_decode(at, end, &buffer->batch[count++])))
            return mr_malformed_block(err);
    buffer->delivered = (size_t)(at - base);
    *out = (mr_batch){buffer->batch, count, .is_padded = true};
    return MR_OK;
}

static void clear(mr_iter *iter) {
    mr_sort_buffer *buffer = (mr_sort_buffer *)iter;
    buffer->used = buffer->count = buffer->delivered = 0;
    iter->next = next_batch;
}

void mr_sort_buffer_start(mr_sort_buffer *buffer, mr_arena memory) {
    buffer->iter = (mr_iter){next_batch, clear};
    buffer->memory = (mr_arena){memory.data, MR_MIN(memory.size, (size_t)UINT32_MAX)};
    clear(&buffer->iter);
}

bool mr_sort_buffer_add_block(mr_sort_buffer *buffer, mr_block block) {
    if (!mr_sort_buffer_has_room(buffer, block.bytes.size, block.records)) return false;
    mr_put_bytes(buffer->memory.data + buffer->used, block.bytes);
    buffer->used += block.bytes.size;
    buffer->count += block.records;
    return true;
}

bool mr_sort_buffer_add_padded(mr_sort_buffer *buffer, mr_batch batch) {
    size_t size = 0;
    for (size_t i = 0; i < batch.count; i++)
        size += mr_record_size_bound(batch.records[i].key, batch.records[i].value);
    if (!mr_sort_buffer_has_room(buffer, size, batch.count)) return false;
    char *end = buffer->memory.data + buffer->used;
    for (size_t i = 0; i < batch.count; i++) end = mr_record_encode_padded(end, batch.records[i]);
    buffer->used = (size_t)(end - buffer->memory.data);
    buffer->count += batch.count;
    return true;
}

mr_status mr_sort_buffer_sort(mr_sort_buffer *buffer, mr_error *err) {
    char *base = buffer->memory.data;
    const char *at = base, *end = base + buffer->used;
    mr_sort_entry *entries = (mr_sort_entry *)base + buffer->used / sizeof *entries + 1;
    for (size_t i = 0; i < buffer->count; i++) {
        mr_record record;
        __builtin_prefetch(at + SCAN_AHEAD); /* Each record says where the next one is. */
        if (!(at = mr_record_decode(at, end, &record))) return mr_malformed_block(err);
        entries[i] =
            (mr_sort_entry){0, (uint32_t)(record.key.data - base), (uint32_t)record.key.size};
    }
    if (at != end) return mr_malformed_block(err);
    mr_radix_sort(base, entries, entries + buffer->count, buffer->count);
    buffer->sorted = entries;
    return MR_OK;
}

mr_status mr_sort_buffer_order(mr_sort_buffer *buffer, mr_error *err) {
    const char *at = buffer->memory.data, *end = at + buffer->used;
    for (mr_record last = {{"", 0}}, record; at < end; last = record) {
        at = mr_record_decode(at, end, &record);
        if (!at || mr_bytes_compare(last.key, record.key) > 0)
            return mr_sort_buffer_sort(buffer, err);
    }
    buffer->iter.next = next_as_added;
    return MR_OK;
}
