/* Decides where a result is cut into files, and which task writes each, from the indexes of its
 * piles. The cuts follow from the records alone, however they were divided among the piles.
 *
 * Call order: survey; to_measure and take_measures, which may be left out; to_write; free. A zeroed
 * one is ready to survey. */
#pragma once

#include "output/shards/pile_layout.h"
#include "plan/plan.h"

typedef struct mr_shard_folder mr_shard_folder;

typedef struct {
    const mr_job *job;
    mr_shard_folder *folders; /* In the order of their ids. */
    size_t folder_count;
    bool cuts_names;     /* As in Sharding. */
    uint64_t *pile_ends; /* Under Sharding.keeps_parts, where each pile's text ends. */

    /* The tasks of the latest stage. A split's `offset` is its first shard. */
    mr_splits splits;
    mr_shard *shards;
    size_t shard_count;
} mr_shard_cuts;

/* Adds up what the job's piles hold for each folder. Borrows the job. */
mr_status mr_shard_cuts_survey(mr_shard_cuts *cuts, const mr_job *job, mr_error *err);
/* Plans tasks to find what the text takes as it is stored. There may be no need of any. */
void mr_shard_cuts_to_measure(mr_shard_cuts *cuts);
/* Takes the result of each of those. */
void mr_shard_cuts_take_measures(mr_shard_cuts *cuts, mr_task_result *const *results);
/* Plans tasks to write the files. An empty result has none. */
mr_status mr_shard_cuts_to_write(mr_shard_cuts *cuts, mr_error *err);
void mr_shard_cuts_free(mr_shard_cuts *cuts);
