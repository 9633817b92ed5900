/* Chooses a round's Job.spread_keys, and finds their partners. The result is the same whichever
 * keys are spread, so nothing here can fail.
 * Call order: choose or recall; start_search; end_search, if that gave tasks; clear. */
#pragma once

#include "plan/sampling.h"

enum { MR_LEAST_SPREAD_INPUT = 4 * MR_MIB };

/* Takes a result, or NULL, for each of the sample's splits. */
void mr_spreading_choose(mr_plan *round, const mr_sampling *sampling,
                         mr_task_result *const *results);
/* Copies the keys of an earlier run, with the partners that they had then. */
void mr_spreading_recall(mr_job *job, const mr_choices *earlier);

/* Forgets any partners, and returns the splits in which to seek them. The caller frees those. */
mr_splits mr_spreading_start_search(mr_plan *round);
/* Takes a result for each of those splits. If one has failed, no key is spread. */
void mr_spreading_end_search(mr_job *job, mr_task_result *const *results, size_t count);

/* Frees the job's keys, and leaves it with none. */
void mr_spreading_clear(mr_job *job);
