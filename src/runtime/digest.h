/* Finds the files of a job's code, and its digests. A change to how these are made would have every
 * unfinished job start again. */
#pragma once

#include "runtime/code.h"

/* Fills in the digests, the lists of files, and what the job's commands say of a mapper's use of
 * paths. */
mr_status mr_code_digest(const mr_job *job, const mr_code_options *options, mr_code *out,
                         mr_error *err);
