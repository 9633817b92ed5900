/* What this process may use: the tightest of the machine's, its cgroups' and Slurm's limits. */
#pragma once

#include "base/base.h"

typedef struct {
    uint32_t cpus;
    uint64_t memory_bytes;
} mr_machine;

mr_machine mr_machine_limits(void);

/* Lowers `machine` to the limits of the cgroups, version 1 or 2, listed in the file `membership`
 * and mounted under `root`. */
void mr_machine_apply_cgroups(mr_machine *machine, const char *membership, const char *root);

/* How many more files a task may hold open at once. At least 2. */
size_t mr_spare_descriptors(void);
/* Raises the soft limit on open files towards the hard one. Returns the limit. */
uint64_t mr_raise_descriptor_limit(void);
