/* Secondary sort: keys that agree in their first fields are a group, which is never divided
 * between partitions, and other fields give the order within it. Fields end at tabs. */
#pragma once

#include "base/error.h"
#include "job/job.h"

typedef struct {
    uint32_t group_fields; /* 0 for 1. */
    const char *sort_by;   /* As in "2n,3r". NULL or empty for the rest of the key, as bytes. */
    bool breaks_ties;      /* By the whole key, so that equal keys are next to each other. */
} mr_grouping;

/* Makes the value of Job.order, for the caller to free with mr_message_free. The error is MR_USAGE.
 */
mr_status mr_grouping_order(mr_grouping grouping, mr_key_fields **out, mr_error *err);
/* The highest field that an order names. */
uint32_t mr_order_last_field(const mr_key_fields *order);

/* The first `fields` of a key; all of it for 0. */
static inline mr_bytes mr_key_group(mr_bytes key, uint32_t fields) {
    for (size_t i = 0; fields > 0 && i < key.size; i++)
        if (key.data[i] == '\t' && --fields == 0) key.size = i;
    return key;
}
