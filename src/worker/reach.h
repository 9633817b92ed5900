/* Whether a worker's machine can reach the job's files. */
#pragma once

#include "rpc/rpc.h"

/* Checks that it can write the result. A remote store is asked, so once for a job is enough. */
mr_status mr_check_output_reach(const mr_job *job, mr_error *err);
/* Checks that it sees the stage's inputs and the job's folder. */
mr_status mr_check_input_reach(const mr_stage_setup *setup, mr_error *err);
