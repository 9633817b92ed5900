/* Named totals, in byte order of their names. A zeroed mr_counters is empty. */
#pragma once

#include "job/job.h"

enum { MR_MAX_COUNTERS = 1000, MR_MAX_COUNTER_NAME = 200 }; /* For one task. */

typedef struct {
    mr_counter **items;
    size_t count;
} mr_counters;

/* Copies the name. Totals wrap at 64 bits. */
void mr_counters_add(mr_counters *counters, const char *name, int64_t amount);
/* Frees the counters and their names. */
void mr_counters_free(mr_counters *counters);
