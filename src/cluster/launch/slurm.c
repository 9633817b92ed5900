#include "cluster/launch/slurm.h"

#include "base/child.h"
#include "base/process.h"
#include "cluster/launch/hosts.h"

#include <stdlib.h>

static mr_status expand_node_list(char *nodelist, mr_strings *out, mr_error *err) {
    char *argv[] = {"scontrol", "show", "hostnames", nodelist, NULL};
    mr_child child;
    mr_status status = mr_child_start(&child, &(mr_child_options){argv, &(mr_strings){0}, ""}, err);
    if (status == MR_OK) mr_child_close_input(&child);
    while (status == MR_OK && !mr_child_finished(&child))
        status = mr_child_step(&child, &(mr_bytes){"", 0}, err);
    if (status == MR_OK && child.wait_status != 0) {
        status = mr_error_set(err, MR_FAILED, "it %s", mr_describe_exit(child.wait_status).text);
        mr_child_append_tail(&child, err);
    }
    if (status == MR_OK) status = mr_hosts_from_lines(mr_buffer_bytes(&child.output), out, err);
    mr_child_end(&child);
    return status == MR_OK ? MR_OK : mr_wrap(err, "scontrol show hostnames");
}

mr_status mr_slurm_nodes(mr_strings *out, mr_error *err) {
    char *nodelist = getenv("SLURM_JOB_NODELIST");
    if (!getenv("SLURM_JOB_ID") || !nodelist)
        return mr_error_set(err, MR_USAGE,
                            "this is not inside an allocation; put the command in a script for "
                            "sbatch, or run it as: salloc --nodes=4 --no-kill millrace run ...");
    return expand_node_list(nodelist, out, err);
}

/* "2(x3),4" is 10. */
uint64_t mr_slurm_cpus(void) {
    uint64_t total = 0;
    for (const char *list = getenv("SLURM_JOB_CPUS_PER_NODE"); list;) {
        char *end;
        uint64_t cpus = strtoull(list, &end, 10);
        uint64_t nodes = strncmp(end, "(x", 2) == 0 ? strtoull(end + 2, &end, 10) : 1;
        total += cpus * nodes;
        const char *comma = strchr(end, ',');
        list = comma ? comma + 1 : NULL;
    }
    return total;
}
