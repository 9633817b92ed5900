/* The space that a job keeps for a later run: map output, staged parts and earlier steps' output.
 */
#pragma once

#include "base/error.h"

/* How many bytes the job in `output` keeps. */
uint64_t mr_kept_size(const char *output);
/* Frees them, unless a job is running there. The journal stays, so an unchanged job still has
 * nothing to do. */
mr_status mr_clean_job(const char *output, mr_error *err);
