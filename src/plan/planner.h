/* Plans the stages of one round, each from the results of those before it:
 *
 *     unpack          makes large files fit to be split, if there are any
 *     sample          finds the keys that divide the input evenly, if the round is sorted,
 *                     and the hot ones, if its app can spread them
 *     match           finds the other input's values for those
 *     map and reduce
 *
 * Call order: new; plan_unpacking; plan_sampling; plan_matching; plan_tasks; free. After each of
 * the first three plans, give the planner that stage's results. A dry run leaves out the second and
 * the third. Plans belong to the planner, and each lasts until the next is made. */
#pragma once

#include "plan/plan.h"
#include "plan/steps.h"

typedef struct mr_planner mr_planner;

/* Takes over `inputs`, which it checks against the format and the app. Sizes, partitions and
 * boundaries that the step leaves open follow the `earlier` run's choices, which may be NULL.
 * Borrows those and the steps. Free *out even on failure. */
mr_status mr_planner_new(const mr_steps *steps, mr_round_id id, mr_inputs *inputs,
                         const mr_choices *earlier, mr_planner **out, mr_error *err);
/* Lines for the summary, each after a newline, on how the inputs were found to be laid out. */
mr_bytes mr_planner_remarks(const mr_planner *planner);
/* Has every index made by decoding its file before the maps. Call it before mr_plan_unpacking. */
void mr_planner_never_guess(mr_planner *planner);
/* Whether guessing has left a large file whole, so that the round had better start again without.
 */
bool mr_planner_has_failed_guess(const mr_planner *planner);

/* Leaves *out NULL if no file needs unpacking. A long gzip stream may be left for its maps to cut.
 */
mr_status mr_plan_unpacking(mr_planner *planner, const mr_plan **out, mr_error *err);
/* Takes the result of one of that plan's tasks, whose copy then stands for its file. Take them
 * in order. */
mr_status mr_planner_take_unpacked(mr_planner *planner, uint32_t task, uint64_t attempt,
                                   const mr_task_result *result, mr_error *err);
/* For a dry run, in place of that: plans as if the task had given this result, or if that is NULL,
 * a likely one. */
void mr_planner_assume_unpacked(mr_planner *planner, uint32_t task, const mr_task_result *result);

/* Leaves *out NULL if the round needs no sample. */
mr_status mr_plan_sampling(mr_planner *planner, const mr_plan **out, mr_error *err);
/* Takes the results of that plan's tasks, of which any may be NULL. */
void mr_planner_take_samples(mr_planner *planner, mr_task_result *const *results);

/* Leaves *out NULL if no partners of a hot key must be sought. */
mr_status mr_plan_matching(mr_planner *planner, const mr_plan **out, mr_error *err);
/* Takes the results of that plan's tasks, of which any may be NULL. */
void mr_planner_take_matches(mr_planner *planner, mr_task_result *const *results);

/* Plans the maps and reduces. */
mr_status mr_plan_tasks(mr_planner *planner, const mr_plan **out, mr_error *err);
/* If that plan's job `measures_shuffle`, takes the result of every map, and settles the plan's
 * number of reduces. Until then it has the most that it could need. */
void mr_planner_take_maps(mr_planner *planner, mr_task_result *const *results);

/* Shares out the memory for a stage that reads the piles of those. */
mr_status mr_planner_budget_shards(const mr_planner *planner, mr_plan *plan, mr_error *err);

/* Accepts NULL. */
void mr_planner_free(mr_planner *planner);
