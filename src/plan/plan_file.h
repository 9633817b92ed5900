/* The plan as a file in the job's folder, from which `millrace task` runs a task again. */
#pragma once

#include "plan/plan.h"

typedef Mr__Plan mr_stored_plan;

/* `source` is the job.c or empty, and `outputs` may be NULL. */
mr_status mr_plan_save(const mr_plan *plan, const mr_settings *settings, const char *source,
                       const mr_map_outputs *outputs, const char *state_folder, mr_error *err);
/* Sets what running a task needs of `plan`, which borrows from *stored. Free both with
 * mr_plan_unload, even on failure. */
mr_status mr_plan_load(const char *state_folder, mr_plan *plan, mr_stored_plan **stored,
                       mr_error *err);
void mr_plan_unload(mr_plan *plan, mr_stored_plan *stored);
