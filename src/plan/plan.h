/* Everything that is decided before the first task runs. */
#pragma once

#include "job/settings.h"
#include "job/stored.pb-c.h"
#include "plan/splits.h"
#include "runtime/code.h"

typedef Mr__Pins mr_pins;

typedef struct {
    mr_job job;       /* Borrows its strings and boundaries. */
    mr_app_info *app; /* Owned, like the rest. */
    mr_code code;
    mr_inputs inputs;
    mr_format_spec format;          /* The job's, as the app reads it. */
    uint64_t input_size;            /* Decoded, as first estimated. */
    uint64_t split_size, pack_size; /* As in mr_split_rules. */
    uint64_t unpack_size;           /* A larger file would hold the job up if it were one task. */
    mr_splits splits;
    bool omits_empty_parts;
} mr_plan;

/* Given the app and the inputs, these choose the sizes above, and then the splits, partitions and
 * buckets: as the settings say, or else as an earlier run's `pins` do, which may be all zero. The
 * plan then borrows from those. */
void mr_plan_sizes(mr_plan *plan, const mr_settings *settings, const mr_pins *pins, uint32_t slots);
mr_status mr_plan_tasks(mr_plan *plan, const mr_settings *settings, const mr_pins *pins,
                        mr_error *err);
/* Whether a phase's code is as it was in an earlier run. */
bool mr_plan_has_same_code(const mr_plan *plan, const mr_pins *pins, mr_phase phase);
/* Borrows from the plan. */
mr_pins mr_plan_pins(const mr_plan *plan);
void mr_plan_free(mr_plan *plan);

/* Tasks are numbered as the scheduler numbers them: the maps, then the reduces. */
static inline uint32_t mr_plan_maps(const mr_plan *plan) {
    return (uint32_t)plan->splits.count;
}

static inline uint32_t mr_plan_task_count(const mr_plan *plan) {
    return mr_plan_maps(plan) + plan->job.partitions;
}

static inline mr_phase mr_plan_phase(const mr_plan *plan, uint32_t task) {
    return task < mr_plan_maps(plan) ? MR_MAP : MR_REDUCE;
}

static inline uint32_t mr_plan_first_task(const mr_plan *plan, mr_phase phase) {
    return phase == MR_MAP ? 0 : mr_plan_maps(plan);
}

/* A task's number within its phase, which is what users see. */
static inline uint32_t mr_plan_index(const mr_plan *plan, uint32_t task) {
    return task - mr_plan_first_task(plan, mr_plan_phase(plan, task));
}

/* The tasks from this one on write the parts, in order. */
static inline uint32_t mr_plan_first_part(const mr_plan *plan) {
    return mr_plan_first_task(plan, plan->job.partitions > 0 ? MR_REDUCE : MR_MAP);
}
