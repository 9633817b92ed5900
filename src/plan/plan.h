/* One stage of tasks, with everything that is decided before the first of them runs. */
#pragma once

#include "job/settings.h"
#include "job/stored.pb-c.h"
#include "plan/budget.h"
#include "plan/splits.h"
#include "runtime/code.h"

typedef Mr__Choices mr_choices;

/* It borrows everything from its planner, and only mr_planner_take_maps changes it. */
typedef struct {
    mr_job job;
    const mr_app_info *app;
    mr_code code;
    mr_format_spec format; /* The job's, as the app reads it. */
    mr_inputs inputs;
    mr_splits splits;
    Mr__Window **windows; /* In a stage that samples, where to read each of the inputs. */
    mr_shard *shards;     /* In a stage that reads piles. Each split's start at its `offset`. */
    size_t shard_count;
    mr_choices choices;
    mr_budget budget;
    bool can_spare_publishers; /* The budget leaves room for the children of its destination. */
    uint64_t memory; /* All that is allowed on this machine, the coordinator's share included. */
    bool omits_empty_parts;
} mr_plan;

/* Whether a phase's code is as it was in an earlier run. */
static inline bool mr_plan_has_same_code(const mr_plan *plan, const mr_choices *earlier,
                                         mr_phase phase) {
    return earlier->n_code_digests > phase &&
           earlier->code_digests[phase] == plan->code.digests[phase];
}

/* Tasks are numbered as the scheduler numbers them: the maps, then the reduces. */
static inline uint32_t mr_plan_maps(const mr_plan *plan) {
    return (uint32_t)plan->splits.count;
}

/* How many maps and reduces there are together. */
static inline uint32_t mr_plan_task_count(const mr_plan *plan) {
    return mr_plan_maps(plan) + mr_job_reduces(&plan->job);
}

/* Whether a task is a map or a reduce. */
static inline mr_phase mr_plan_phase(const mr_plan *plan, uint32_t task) {
    return task < mr_plan_maps(plan) ? MR_MAP : MR_REDUCE;
}

/* The number of a phase's first task. */
static inline uint32_t mr_plan_first_task(const mr_plan *plan, mr_phase phase) {
    return phase == MR_MAP ? 0 : mr_plan_maps(plan);
}

/* A task's number within its phase, which is what users see. */
static inline uint32_t mr_plan_index(const mr_plan *plan, uint32_t task) {
    return task - mr_plan_first_task(plan, mr_plan_phase(plan, task));
}

/* What users call a task of this kind, such as "map" or "unpack". */
static inline const char *mr_plan_task_name(const mr_plan *plan, uint32_t task) {
    return mr_task_name(plan->job.work, mr_plan_phase(plan, task));
}

/* Whether a task writes a part, and not a file for the shuffle. */
static inline bool mr_plan_writes_part(const mr_plan *plan, uint32_t task) {
    return mr_job_writes_parts(&plan->job, mr_plan_phase(plan, task));
}

/* Where a task's shards end. */
static inline size_t mr_plan_shards_end(const mr_plan *plan, uint32_t task) {
    return task + 1 < plan->splits.count ? plan->splits.items[task + 1].offset : plan->shard_count;
}

/* A map's split as the task takes it. The caller frees its `files` and `shards` arrays. */
static inline mr_split mr_plan_split(const mr_plan *plan, uint32_t map) {
    const mr_split_plan *planned = &plan->splits.items[map];
    mr_split split = mr_split_of_windows(
        &plan->inputs, planned, plan->windows ? plan->windows + planned->first_file : NULL);
    for (size_t i = planned->offset; plan->shards && i < mr_plan_shards_end(plan, map); i++)
        MR_PUSH(split.shards, split.n_shards, &plan->shards[i]);
    return split;
}
