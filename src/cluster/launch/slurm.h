/* What Slurm has allocated to the job that this process runs in. */
#pragma once

#include "base/error.h"
#include "base/memory.h"

/* Appends the nodes' names, which the caller frees even on failure. */
mr_status mr_slurm_nodes(mr_strings *out, mr_error *err);
/* The CPUs of all the nodes together, or 0 if Slurm does not say. */
uint64_t mr_slurm_cpus(void);
