/* Sorts as many records as fit in an arena. Equal keys keep the order in which they were added.
 * Call order: start, then (add any number, sort, read the iterator, clear) any number. */
#pragma once

#include "base/arena.h"
#include "job/record.h"
#include "shuffle/radix.h"

typedef struct {
    mr_iter iter;
    mr_arena memory; /* Stored records, and after them the entries that sort them. */
    size_t used, count;
    const mr_sort_entry *sorted;
    size_t delivered;
    mr_record batch[MR_BATCH_SIZE];
} mr_sort_buffer;

/* Borrows `memory`, of which it uses up to 4 GiB. */
void mr_sort_buffer_start(mr_sort_buffer *buffer, mr_arena memory);

static inline bool mr_sort_buffer_has_room(const mr_sort_buffer *buffer, size_t bytes,
                                           size_t records) {
    size_t entries = 2 * (buffer->count + records + 1) * sizeof(mr_sort_entry);
    return buffer->used + bytes + entries <= buffer->memory.size;
}

/* These return false, and add nothing, if there is no room. */
MR_HOT_INLINE bool mr_sort_buffer_add(mr_sort_buffer *buffer, mr_bytes key, mr_bytes value) {
    if (!mr_sort_buffer_has_room(buffer, mr_record_size_bound(key, value), 1)) return false;
    char *start = buffer->memory.data;
    buffer->used = (size_t)(mr_record_encode(start + buffer->used, key, value) - start);
    buffer->count++;
    return true;
}
bool mr_sort_buffer_add_block(mr_sort_buffer *buffer, mr_block block);
bool mr_sort_buffer_add_padded(mr_sort_buffer *buffer, mr_batch batch);

/* Afterwards `buffer->iter` gives the records. Closing it clears the buffer. */
mr_status mr_sort_buffer_sort(mr_sort_buffer *buffer, mr_error *err);

/* Likewise, but records that came in order are left as they lie, so the next function is not valid.
 */
mr_status mr_sort_buffer_order(mr_sort_buffer *buffer, mr_error *err);

/* The key at a place in the sorted order. */
static inline mr_bytes mr_sort_buffer_key(const mr_sort_buffer *buffer, size_t index) {
    return (mr_bytes){buffer->memory.data + buffer->sorted[index].key_offset,
                      buffer->sorted[index].key_size};
}
