/* Makes a round's large files fit to be split: chooses the tasks that index, scan or decode them,
 * and enters what those find in the round's listing.
 * Call order: plan; take or assume for each task in order; free. */
#pragma once

#include "format/csv_cuts.h"
#include "format/range_index.h"
#include "plan/job_site.h"
#include "plan/plan.h"

typedef struct {
    const mr_job_site *site;
    const mr_step_settings *step;
    mr_plan *main;         /* Of the round's maps and reduces. */
    mr_splits splits;      /* One for each file to unpack, or for each range of it. */
    mr_range_edge edge;    /* Where the last range that was taken ends. */
    mr_index_walk walk;    /* Likewise, in a compressed file. */
    bool has_failed_guess; /* Guessing has left a large file whole. */
} mr_unpacking;

/* Borrows its arguments. A long gzip stream may get no task, and be left for its maps to cut. */
void mr_unpacking_plan(mr_unpacking *self, const mr_job_site *site, const mr_step_settings *step,
                       mr_plan *main);
/* `path` is the file that the task's accepted attempt wrote, if it wrote one. */
mr_status mr_unpacking_take(mr_unpacking *self, uint32_t task, const char *path,
                            const mr_task_result *result, mr_error *err);
/* For a dry run: goes on as if the task had given this result, or if that is NULL, a likely one. */
void mr_unpacking_assume(mr_unpacking *self, uint32_t task, const mr_task_result *result);
/* Accepts a zeroed one. */
void mr_unpacking_free(mr_unpacking *self);
