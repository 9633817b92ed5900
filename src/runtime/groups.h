/* Presents sorted records to reduce or combine: one key at a time, with values that stream.
 * Call order: start, (read an iterator, then drain it or take keys until none is left) any number,
 * free. */
#pragma once

#include "base/decimal.h"
#include "job/job.h"
#include "job/record.h"

typedef struct {
    mr_values values; /* A C app's handle. Its runtime sets the calls. */
    mr_error *err;    /* Where a failure to read goes. It ends the keys and the values early. */

    /* The owner may set these before it reads an iterator. */
    uint32_t fields;                 /* If set, a key is only so many first fields of a record's. */
    mr_fold fold;                    /* If set, a key's only value is the total of its records'. */
    bool is_folded;                  /* Each key has one record already, which holds that total. */
    bool tracks_key;                 /* `sort_key` must follow the records even in a drain. */
    const mr_key_fields *sort_order; /* If set, `sort_key` is the key's code in this order. */

    bool has_key;      /* A key has been taken from this iterator. */
    mr_bytes key;      /* The current key, which outlives its batch. */
    mr_bytes sort_key; /* Bytes that sort as the current key does. */

    mr_iter *iter;
    mr_batch batch; /* What is left of it. */
    mr_buffer key_copy, key_code;
    mr_bytes whole_key; /* Of the last value. */
    bool in_group;
    mr_bytes total; /* If set, the next value to give. */
    mr_number_text total_text;
} mr_groups;

/* Borrows `err`. */
void mr_groups_start(mr_groups *groups, mr_error *err);
/* Borrows the iterator. */
void mr_groups_read(mr_groups *groups, mr_iter *sorted);
/* Moves to the next key, past the current one's unread values. Returns false at the end. */
bool mr_groups_next_key(mr_groups *groups);
/* This is mr_values_next of millrace.h. */
bool mr_groups_next_value(mr_values *values, mr_bytes *value);
/* This is mr_values_key of millrace.h. */
mr_bytes mr_groups_whole_key(mr_values *values);
/* Puts every value in the sink with its key, without finding the groups if nothing needs them. */
mr_status mr_groups_drain(mr_groups *groups, mr_sink *sink);
/* Accepts a zeroed one. */
void mr_groups_free(mr_groups *groups);
