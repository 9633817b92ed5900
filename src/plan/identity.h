/* What a task's result depends on, as the hash that the journal files it under. A task is known by
 * its files and ranges, never by its number, so that it is still found when others come or go. */
#pragma once

#include "plan/plan.h"

/* A hash of a job's code and of the form of its output, whatever its input. */
uint64_t mr_code_identity(const mr_job *job, const mr_code *code);
/* One for each task, all different. The caller frees them. */
uint64_t *mr_task_identities(const mr_plan *plan);
/* Fills in just those of the reduces. */
void mr_reduce_identities(const mr_plan *plan, uint64_t *out);
