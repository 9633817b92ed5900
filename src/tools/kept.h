/* The space that a job keeps for a later run: map output, staged parts and earlier steps' output.
 */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

uint64_t mr_kept_size(const char *output);
/* Frees it, unless a job is running there. The journal stays, so an unchanged job still has nothing
 * to do. */
mr_status mr_clean_job(const char *output, mr_error *err);

/* For a caller that holds the job's folder. The first frees what one step keeps, given that step's
 * folder. The second removes every trace of a chain. */
void mr_clean_step(const char *step, bool keeps_journal);
void mr_discard_steps(const char *state_folder);
