/* Finds the keys that divide a sorted round's input into even buckets. Tasks map short windows of
 * the input and give back evenly spaced keys, which are merged here. Any boundaries give the right
 * result, so nothing here can fail.
 * Call order: plan, merge, free. */
#pragma once

#include "plan/plan.h"

typedef struct {
    uint32_t partitions, buckets;
    bool is_glance; /* The round is not sorted, so a few windows will do, to show its hot keys. */

    /* The tasks. */
    mr_inputs files; /* One for each window. Their strings are borrowed. */
    Mr__Window **windows;
    mr_splits splits;
    uint64_t window_size, window_spacing, widest_window; /* As in Job. */
    double window_records;
    uint32_t keys_per_task;

    /* What merge finds: none, or the least key of each bucket but the first. */
    ProtobufCBinaryData *boundaries;
    size_t boundary_count;
} mr_sampling;

/* The windows do not depend on the slots or the memory. An empty input gets no task. */
void mr_sampling_plan(mr_sampling *sampling, const mr_plan *round);

/* A key, and how many of the input's keys it stands for. */
typedef struct {
    mr_bytes key;
    double weight;
} mr_weighted_key;

/* Takes a result, or NULL, for each split, and lists their keys in order, with the total of their
 * weights. The caller frees the list, which borrows from the results. */
mr_weighted_key *mr_sampling_keys(const mr_sampling *sampling, mr_task_result *const *results,
                                  size_t *count, double *total);
/* Takes the same, and sets the boundaries. */
void mr_sampling_merge(mr_sampling *sampling, mr_task_result *const *results);
/* Keeps the boundaries. The tasks' windows take megabytes, which the round's budget lacks. */
void mr_sampling_free_tasks(mr_sampling *sampling);
/* Accepts a zeroed one. */
void mr_sampling_free(mr_sampling *sampling);
