/* --group-by and --sort-by on the rows of a table, where no mapper comes between. Their fields are
 * then the table's cells, and not what lies between tabs. */
#pragma once

#include "base/memory.h"
#include "job/job.h"

/* Rewrites a list such as "2:n,price:nr" in numbers alone, as mr_grouping takes it, and adds the
 * titles to `titles`. Those get the numbers after all others. The caller frees the result, which
 * is NULL for a NULL list. */
char *mr_number_sort_titles(const char *sort_by, uint32_t group_by, mr_strings *titles);

/* Whether the records that the task is now mapping must go through mr_map_row. */
bool mr_maps_rows(mr_task *task);
/* Emits a row under a key of the cells that group and sort it, with tabs between. */
int mr_map_row(mr_task *task, mr_bytes record);

/* Whether a key only orders its value, which is the whole record. */
static inline bool mr_is_row_key(mr_bytes key) {
    return key.size >= 2 && key.data[key.size - 1] == '\n' && key.data[key.size - 2] == '\t';
}

/* Passes on the rows, and any other keys and values, as they are. */
int mr_reduce_rows(mr_task *task, mr_bytes key, mr_values *values);
