/* Presents sorted records to reduce or combine: one key at a time, with values that stream.
 * Call order: start, (read an iterator, next key until false) any number, free. */
#pragma once

#include "base/buffer.h"
#include "job/record.h"

typedef struct {
    mr_values values;
    mr_error *err;   /* Where a failure to read goes. It ends the keys and the values early. */
    uint32_t fields; /* If the owner sets it, a key is only so many first fields of a record's. */
    mr_iter *iter;
    mr_batch batch; /* What is left of it. */
    mr_bytes key;   /* The current key, which outlives its batch. */
    mr_buffer key_copy;
    mr_bytes whole_key; /* Of the last value. */
    bool in_group;
    mr_bytes replacement; /* If set, the next value to give. */
} mr_groups;

void mr_groups_start(mr_groups *groups, mr_error *err);
/* Borrows the iterator. */
void mr_groups_read(mr_groups *groups, mr_iter *sorted);
/* Skips the current key's unread values. */
bool mr_groups_next_key(mr_groups *groups);
bool mr_groups_next_value(mr_values *values, mr_bytes *value);
mr_bytes mr_groups_whole_key(mr_values *values);
void mr_groups_free(mr_groups *groups);
