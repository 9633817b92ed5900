#include "cluster/launch/plan.h"

#include "base/child.h"
#include "base/machine.h"
#include "base/process.h"
#include "cluster/launch/hosts.h"
#include "cluster/launch/template.h"

#include <stdlib.h>

/* Nobody is there to type a password, a terminal would echo the secret, and a host that has died
 * must not be awaited for ever. */
static const char SSH[] = "ssh -T -o BatchMode=yes -o ConnectTimeout=15 -o ServerAliveInterval=60 "
                          "-- {host} {quoted}";

/* A step for each node, so that one can end and be replaced alone. Its one task is to have all
 * that the job has on the node, however the job was asked for in tasks. */
static const char SRUN[] =
    "env -u SLURM_CPUS_PER_TASK -u SRUN_CPUS_PER_TASK -u SLURM_TRES_PER_TASK "
    "-u SLURM_NTASKS_PER_NODE "
    "srun --overlap --nodes=1 --ntasks=1 --nodelist={host} --cpu-bind=none --mpi=none "
    "--export=ALL {worker}";

static mr_status list_slurm_nodes(char *nodelist, mr_strings *out, mr_error *err) {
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

/* "2(x3),4" is 10. */
static uint64_t count_slurm_cpus(const char *list) {
    uint64_t total = 0;
    for (char *end; list; list = (end = strchr(end, ',')) ? end + 1 : NULL) {
        uint64_t cpus = strtoull(list, &end, 10);
        total += cpus * (strncmp(end, "(x", 2) == 0 ? strtoull(end + 2, &end, 10) : 1);
    }
    return total;
}

static mr_status plan_slurm(mr_launch_plan *plan, mr_error *err) {
    char *nodelist = getenv("SLURM_JOB_NODELIST");
    if (!getenv("SLURM_JOB_ID") || !nodelist)
        return mr_error_set(err, MR_USAGE,
                            "this is not inside an allocation; put the command in a script for "
                            "sbatch, or run it as: salloc --nodes=4 --no-kill millrace run ...");
    MR_TRY(list_slurm_nodes(nodelist, &plan->hosts, err));
    plan->slots = count_slurm_cpus(getenv("SLURM_JOB_CPUS_PER_NODE"));
    return mr_template_parse(SRUN, &plan->template, err);
}

static mr_status plan_on(const char *on, mr_launch_plan *plan, mr_error *err) {
    if (strcmp(on, "slurm") == 0) return plan_slurm(plan, err);
    if (!mr_bytes_start_with(mr_str(on), mr_str("ssh:")))
        return mr_error_set(err, MR_USAGE, "give slurm, spark, ssh:HOST,... or ssh:@FILE");
    MR_TRY(mr_hosts_parse(on + strlen("ssh:"), &plan->hosts, err));
    return mr_template_parse(SSH, &plan->template, err);
}

static mr_status plan_launch(const mr_settings *settings, mr_launch_plan *plan, mr_error *err) {
    if (mr_template_parse(settings->launch, &plan->template, err) != MR_OK)
        return mr_wrap(err, "--launch");
    if (!settings->hosts)
        return mr_error_set(err, MR_USAGE, "--launch needs --hosts: HOST,..., @FILE or a number");
    if (mr_hosts_parse_or_count(settings->hosts, &plan->hosts, err) != MR_OK)
        return mr_wrap(err, "--hosts");
    return MR_OK;
}

mr_status mr_launch_plan_make(const mr_settings *settings, mr_launch_plan *plan, mr_secret **secret,
                              mr_error *err) {
    if (settings->launch)
        MR_TRY(plan_launch(settings, plan, err));
    else if (plan_on(settings->on, plan, err) != MR_OK)
        return mr_wrap(err, "--on %s", settings->on);
    if (settings->slots || !plan->slots)
        plan->slots =
            plan->hosts.count * (settings->slots ? settings->slots : mr_machine_limits().cpus);
    mr_secret_invent(&plan->secret_line);
    return mr_secret_from_text(mr_buffer_bytes(&plan->secret_line), secret, err);
}

void mr_launch_plan_free(mr_launch_plan *plan) {
    mr_strings_free(plan->hosts.items, plan->hosts.count);
    mr_strings_free(plan->template.items, plan->template.count);
    mr_buffer_free(&plan->secret_line);
}
