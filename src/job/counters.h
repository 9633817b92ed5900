/* Named totals. A zeroed mr_counters is empty.
 *
 * Totals are exact in 128 bits, so the order of the amounts cannot matter. One that does not fit in
 * its `total` shows there as the nearest number that does. */
#pragma once

#include "base/error.h"
#include "job/job.h"

enum { MR_MAX_COUNTERS = 1000, MR_MAX_COUNTER_NAME = 200 }; /* For one task. */

typedef struct {
    mr_counter **items; /* In no order until they are sorted. */
    size_t count;
    void *by_name; /* A tree of the items, for tsearch. */
} mr_counters;

/* Copies the name. */
void mr_counters_add(mr_counters *counters, const char *name, int64_t amount);
/* Adds the totals of other counters. */
void mr_counters_merge(mr_counters *counters, mr_counter *const *others, size_t count);
/* Puts the items in byte order of their names. */
void mr_counters_sort(const mr_counters *counters);
/* Frees the counters and their names. */
void mr_counters_free(mr_counters *counters);

/* Fails if one of the totals does not fit in 64 bits. */
mr_status mr_counters_check(mr_counter *const *counters, size_t count, mr_error *err);
