/* What a task's result depends on, as the hash that the journal files it under. A task is known by
 * its files and ranges, never by its number, so that it is still found when others come or go. */
#pragma once

#include "plan/plan.h"

/* The journal's entry for the job's Pins. */
#define MR_PINS_IDENTITY 0

/* One for each task, all different. The caller frees them. */
uint64_t *mr_task_identities(const mr_plan *plan);
