/* Chooses how many partitions a round has, and how keys are shared out among them. */
#pragma once

#include "plan/plan.h"

/* Refuses a -r or a --sorted that the app cannot have. */
mr_status mr_check_partitions(const mr_app_info *app, const mr_step_settings *step, mr_error *err);
/* Warns of a -r or a --sorted that makes no difference. */
void mr_warn_of_unused_partitions(const mr_app_info *app, const mr_step_settings *step);

/* Sets the partitions and buckets that the maps of a plan with its splits will write. It keeps the
 * `earlier` run's unless the mapper has changed, and borrows its boundaries. With `may_grow`, new
 * ones will also do for a later run that has more input. */
void mr_choose_partitions(mr_plan *plan, const mr_step_settings *step, const mr_choices *earlier,
                          uint64_t input_size, bool may_grow);
/* How many adjacent partitions each reduce takes, whatever the maps emit. */
uint32_t mr_least_gathering(const mr_plan *plan, uint64_t input_size);
/* How many it should take, given the result of every map. The number of reduces that this leaves
 * is a fresh run's, unless the maps wrote fewer partitions than that. */
uint32_t mr_choose_gathering(const mr_plan *plan, mr_task_result *const *maps, uint64_t input_size);
/* Whether they are ranges of keys, which a sample must find before any map starts. */
bool mr_partitions_are_ranges(const mr_app_info *app, const mr_step_settings *step);
