/* What Slurm has allocated to the job that this process runs in. */
#pragma once

#include "cluster/launch/launcher.h"

/* Adds each node of each of the job's components to the plan, with an srun of its own. The caller
 * frees them, even on failure. */
mr_status mr_slurm_plan(mr_launch_plan *plan, mr_error *err);
/* The CPUs of all the nodes together, or 0 if Slurm does not say. */
uint64_t mr_slurm_cpus(void);
