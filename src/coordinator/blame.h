/* Words a task's failure for the user: where, what, and how often. */
#pragma once

#include "plan/plan.h"
#include "scheduler/scheduler.h"

/* `verdict` is the scheduler's MR_ACTION_FAIL, and `failure` the last report, if there was one.
 * May read the input, to turn an offset into a line number. */
mr_status mr_blame_task(const mr_plan *plan, const mr_action *verdict,
                        const mr_task_failure *failure, const mr_settings *settings,
                        const char *folder, mr_error *err);

/* "PATH:LINE", or the key, or the callback. The caller frees it. */
char *mr_describe_place(const mr_plan *plan, uint32_t task, const mr_place *place);

/* The name of the input file that a task failed on, or NULL if that is not known. `failure` may be
 * NULL. */
const char *mr_blamed_file(const mr_plan *plan, uint32_t task, const mr_task_failure *failure);
