/* The functions of millrace.h that look up keys in a side input. */
#pragma once

#include "shuffle/lookup_table.h"

/* What mr_look_up returns. */
typedef struct {
    mr_values values;
    mr_lookup_table *table;
    mr_lookup_cursor cursor;
    mr_error *err;
} mr_side_values;

mr_side_state mr_call_side_state(mr_task *task);
mr_values *mr_call_look_up(mr_task *task, mr_bytes key);
int mr_call_find_keys(mr_task *task, const mr_bytes *keys, size_t count, bool *found);
