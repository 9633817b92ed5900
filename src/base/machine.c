#include "base/machine.h"

#include "base/memory.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* Standard streams, sockets, the journal, the part being written, and some for the app. */
enum { RESERVED_DESCRIPTORS = 32 };

/* Throughout, 0 stands for a limit that is absent, unreadable, negative or "max". */
static uint64_t positive(const char *text, char **end) {
    long long value = text ? strtoll(text, end, 10) : 0;
    return value > 0 ? (uint64_t)value : 0;
}

static void limit_memory(mr_machine *machine, uint64_t bytes) {
    if (bytes > 0) machine->memory_bytes = MR_MIN(machine->memory_bytes, bytes);
}

static void limit_cpus(mr_machine *machine, uint64_t cpus) {
    if (cpus > 0) machine->cpus = (uint32_t)MR_MIN(machine->cpus, cpus);
}

/* The first or second number in a cgroup's file. */
static uint64_t read_setting(const char *folder, const char *name, bool second) {
    char *path = mr_sprintf("%s/%s", folder, name), line[64] = "";
    FILE *file = fopen(path, "re");
    free(path);
    if (!file) return 0;
    char *rest = fgets(line, sizeof line, file);
    fclose(file);
    uint64_t first = positive(rest, &rest);
    return second ? positive(rest, NULL) : first;
}

static void apply_cgroup(mr_machine *machine, const char *folder) {
    limit_memory(machine, read_setting(folder, "memory.max", false));
    limit_memory(machine, read_setting(folder, "memory.high", false));
    limit_memory(machine, read_setting(folder, "memory.limit_in_bytes", false));
    uint64_t quota = read_setting(folder, "cpu.max", false);
    uint64_t period = read_setting(folder, "cpu.max", true);
    if (quota == 0) {
        quota = read_setting(folder, "cpu.cfs_quota_us", false);
        period = read_setting(folder, "cpu.cfs_period_us", false);
    }
    if (period > 0) limit_cpus(machine, mr_divide_up(quota, period));
}

void mr_machine_apply_cgroups(mr_machine *machine, const char *membership, const char *root) {
    FILE *file = fopen(membership, "re");
    if (!file) return;
    for (char line[PATH_MAX]; fgets(line, sizeof line, file);) {
        char *rest = line; /* ID:CONTROLLERS:PATH, with no controllers under version 2. */
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":"), *path = strsep(&rest, "\n");
        if (!path || (*controllers && !strstr(controllers, "cpu") && !strstr(controllers, "mem")))
            continue;
        /* Every ancestor's limit binds too, and in a container only the top one is visible. */
        char *folder = mr_sprintf("%s/%s%s", root, controllers, path);
        char *below_mount = folder + strlen(folder) - strlen(path);
        for (char *cut = strchr(below_mount, '\0'); cut; cut = strrchr(below_mount, '/')) {
            *cut = '\0';
            apply_cgroup(machine, folder);
        }
        free(folder);
    }
    fclose(file);
}

/* Read once: it takes a hundred system calls, and each round of a chain asks several times. */
static mr_machine cgroup_limits(void) {
    static mr_machine limits;
    if (limits.cpus > 0) return limits;
    limits = (mr_machine){.cpus = UINT32_MAX, .memory_bytes = UINT64_MAX};
    mr_machine_apply_cgroups(&limits, "/proc/self/cgroup", "/sys/fs/cgroup");
    return limits;
}

static uint64_t soft_limit(unsigned resource) {
    struct rlimit limit;
    bool limited = getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
    return limited ? limit.rlim_cur : 0;
}

mr_machine mr_machine_limits(void) {
    mr_machine machine = {
        .cpus = (uint32_t)MR_MAX(sysconf(_SC_NPROCESSORS_ONLN), 1),
        .memory_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE),
    };
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        limit_cpus(&machine, (uint64_t)CPU_COUNT(&allowed));
    mr_machine cgroups = cgroup_limits();
    limit_cpus(&machine, cgroups.cpus);
    limit_memory(&machine, cgroups.memory_bytes);
    limit_memory(&machine, soft_limit(RLIMIT_AS));
    limit_memory(&machine, soft_limit(RLIMIT_DATA));

    limit_cpus(&machine, positive(getenv("SLURM_CPUS_ON_NODE"), NULL));
    limit_cpus(&machine, positive(getenv("SLURM_CPUS_PER_TASK"), NULL));
    limit_memory(&machine, positive(getenv("SLURM_MEM_PER_NODE"), NULL) * MR_MIB);
    /* Slurm sets this limit to a step's memory, however that was asked for. A product with the CPUs
     * is a second best, since Slurm may not have counted each hardware thread. */
    uint64_t granted = soft_limit(RLIMIT_RSS);
    if (!granted) granted = positive(getenv("SLURM_MEM_PER_CPU"), NULL) * MR_MIB * machine.cpus;
    limit_memory(&machine, granted);
    return machine;
}

size_t mr_spare_descriptors(void) {
    uint64_t limit = soft_limit(RLIMIT_NOFILE);
    if (limit == 0) return SIZE_MAX;
    return MR_MAX(limit, (uint64_t)RESERVED_DESCRIPTORS + 2) - RESERVED_DESCRIPTORS;
}

uint64_t mr_raise_descriptor_limit(void) {
    /* Children inherit it, and some programs close every descriptor up to it. */
    enum { AMPLE_DESCRIPTORS = 65536 };
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < AMPLE_DESCRIPTORS) {
        limit.rlim_cur = MR_MIN(limit.rlim_max, AMPLE_DESCRIPTORS);
        setrlimit(RLIMIT_NOFILE, &limit);
    }
    uint64_t raised = soft_limit(RLIMIT_NOFILE);
    return raised ? raised : UINT64_MAX;
}
