/* The latest round's plan as a file in the job's folder, from which `millrace task` runs a task
 * again. */
#pragma once

#include "plan/plan.h"

typedef Mr__Plan mr_stored_plan;

/* `source` is the job.c or empty, and `outputs` may be NULL. Start *lists_size at 0: with it,
 * saving the same plan again leaves its files and splits as they were written. */
mr_status mr_plan_save(const mr_plan *plan, const mr_settings *settings, const char *source,
                       const mr_map_outputs *outputs, const char *state_folder,
                       uint64_t *lists_size, mr_error *err);
/* Keeps the plan that is in `from_folder` as a step's, for the next run to be compared with. */
void mr_plan_keep_for_step(const char *from_folder, const char *state_folder, uint32_t step);
/* Sets what running a task needs of `plan`, which borrows from *stored. Free both with
 * mr_plan_unload, even on failure. */
mr_status mr_plan_load(const char *state_folder, mr_plan *plan, mr_stored_plan **stored,
                       mr_error *err);
/* As mr_plan_load, for what mr_plan_keep_for_step has kept. */
mr_status mr_plan_load_of_step(const char *state_folder, uint32_t step, mr_plan *plan,
                               mr_stored_plan **stored, mr_error *err);
/* Frees what either of those has loaded. */
void mr_plan_unload(mr_plan *plan, mr_stored_plan *stored);
