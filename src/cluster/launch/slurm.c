/* Each node gets a step of its own, so that one can end and be replaced alone. The step's one task
 * is to have all that the job has on the node, however the job asked for it. So srun must not see
 * the job's request, which it would take for the step's. It then gives the step the node's CPUs and
 * memory by itself, and what the job asked for on each node. GPUs that the job counted in any other
 * way must be asked for again. */
#include "cluster/launch/slurm.h"

#include "base/child.h"
#include "base/process.h"
#include "cluster/launch/hosts.h"
#include "cluster/launch/template.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#define ADD(words, ...) MR_PUSH((words)->items, (words)->count, mr_sprintf(__VA_ARGS__))

static const char SRUN[] =
    "srun --overlap --nodes=1 --ntasks=1 --nodelist={host} --cpu-bind=none --mpi=none "
    "--export=ALL {worker}";

/* How the variables that hold the request start. */
static const char *const REQUEST[] = {
    "SLURM_CPUS_PER_", "SRUN_CPUS_PER_", "SLURM_NTASKS",   "SLURM_NPROCS",    "SLURM_MEM_PER_",
    "SLURM_GPUS",      "SLURM_GRES",     "SLURM_GPU_BIND", "SLURM_TRES_PER_", "SLURM_TRES_BIND",
};

/* Nodes on which a component has the same number of GPUs. */
typedef struct {
    uint64_t gpus;
    mr_buffer nodelist; /* Such as n[1-3],n7. */
} node_group;

/* What one component of a heterogeneous job has, or all of another job. */
typedef struct {
    node_group *groups;
    size_t group_count;
    bool asked_by_node; /* For its GPUs, so a step gets them unasked, even where --gpus is refused.
                         */
} allocation;

static bool is_heterogeneous(void) {
    return getenv("SLURM_HET_SIZE");
}

static unsigned count_components(void) {
    const char *size = getenv("SLURM_HET_SIZE");
    return size ? (unsigned)strtoul(size, NULL, 10) : 1;
}

/* A component's own value of a variable, or NULL. */
static char *variable_of(unsigned component, const char *name) {
    if (!is_heterogeneous()) return getenv(name);
    char *own_name = mr_sprintf("%s_HET_GROUP_%u", name, component), *value = getenv(own_name);
    free(own_name);
    return value;
}

/* The caller frees *out, which is set only on success. */
static mr_status scontrol_show(char *entity, char *name, char **out, mr_error *err) {
    char *argv[] = {"scontrol", "--details", "show", entity, name, NULL};
    mr_child child;
    mr_status status = mr_child_start(&child, &(mr_child_options){argv, &(mr_strings){0}, ""}, err);
    if (status == MR_OK) mr_child_close_input(&child);
    while (status == MR_OK && !mr_child_finished(&child))
        status = mr_child_step(&child, &(mr_bytes){"", 0}, err);
    if (status == MR_OK && child.wait_status != 0) {
        status = mr_error_set(err, MR_FAILED, "it %s", mr_describe_exit(child.wait_status).text);
        mr_child_append_tail(&child, err);
    }
    if (status == MR_OK) *out = mr_strndup(mr_buffer_bytes(&child.output).data, child.output.size);
    mr_child_end(&child);
    return status == MR_OK ? MR_OK : mr_wrap(err, "scontrol show %s", entity);
}

static bool starts_with(const char *text, const char *start) {
    return mr_bytes_start_with(mr_str(text), mr_str(start));
}

/* In a list such as "gpu:a100:2(IDX:0,3),gpu:1(IDX:4),nic(CNT:1)". */
static uint64_t count_gpus(const char *list) {
    uint64_t total = 0;
    while (*list) {
        const char *end = list + strcspn(list, "(,");
        const char *colon = memrchr(list, ':', (size_t)(end - list));
        if (starts_with(end, "(CNT:")) colon = strchr(end, ':');
        if (colon && (starts_with(list, "gpu:") || starts_with(list, "gpu(")))
            total += strtoull(colon + 1, NULL, 10);
        if (*end == '(') end = strchrnul(end, ')');
        list = end + strspn(end, "),");
    }
    return total;
}

/* `line` is like "Nodes=n[1-2] CPU_IDs=0-3 Mem=2000 GRES=gpu:a100:2(IDX:0-1)". */
static void add_to_group(allocation *self, const char *line) {
    const char *nodes = strchr(line, '=') + 1, *list = strstr(line, " GRES=");
    const uint64_t gpus = list ? count_gpus(list + strlen(" GRES=")) : 0;
    size_t i = 0;
    while (i < self->group_count && self->groups[i].gpus != gpus) i++;
    if (i == self->group_count)
        MR_PUSH(self->groups, self->group_count, (node_group){.gpus = gpus});
    mr_buffer *nodelist = &self->groups[i].nodelist;
    mr_buffer_printf(nodelist, "%s%.*s", nodelist->size > 0 ? "," : "", (int)strcspn(nodes, " "),
                     nodes);
}

/* The id of an array or of a first component shows the related jobs too. */
static mr_status read_allocation(char *job_id, allocation *out, mr_error *err) {
    char *text = NULL;
    MR_TRY(scontrol_show("job", job_id, &text, err));
    char *own_heading = mr_sprintf("JobId=%s ", job_id);
    bool is_own = false, by_node = false, otherwise = false;
    for (char *rest = text; rest;) {
        const char *line = strsep(&rest, "\n");
        if (starts_with(line, "JobId=")) is_own = starts_with(line, own_heading);
        if (!is_own) continue;
        line += strspn(line, " ");
        if (starts_with(line, "Nodes=")) add_to_group(out, line);
        if (!starts_with(line, "TresPer") || !strstr(line, "gpu")) continue;
        if (starts_with(line, "TresPerNode="))
            by_node = true;
        else
            otherwise = true;
    }
    out->asked_by_node = by_node && !otherwise;
    free(own_heading);
    free(text);
    if (out->group_count > 0) return MR_OK;
    return mr_error_set(err, MR_FAILED, "Slurm's job %s has no nodes; has it ended?", job_id);
}

static void hide_request(mr_strings *words) {
    ADD(words, "env");
    for (char **variable = environ; *variable; variable++)
        for (size_t i = 0; i < MR_COUNT(REQUEST); i++)
            if (starts_with(*variable, REQUEST[i]))
                ADD(words, "--unset=%.*s", (int)strcspn(*variable, "="), *variable);
}

static mr_strings step_template(unsigned component, uint64_t gpus) {
    mr_strings words = {0};
    mr_error impossible;
    hide_request(&words);
    mr_template_parse(SRUN, &words, &impossible);
    char *worker = words.items[--words.count];
    if (is_heterogeneous()) ADD(&words, "--het-group=%u", component);
    if (gpus > 0) ADD(&words, "--gpus=%" PRIu64, gpus);
    MR_PUSH(words.items, words.count, worker);
    return words;
}

static mr_status add_nodes(mr_launch_plan *plan, unsigned component, const node_group *group,
                           mr_error *err) {
    char *names = NULL;
    MR_TRY(scontrol_show("hostnames", group->nodelist.data, &names, err));
    mr_status status = mr_hosts_from_lines(mr_str(names), &plan->hosts, err);
    while (plan->templates.count < plan->hosts.count)
        MR_PUSH(plan->templates.items, plan->templates.count,
                step_template(component, group->gpus));
    free(names);
    return status;
}

static mr_status add_component(mr_launch_plan *plan, unsigned component, mr_error *err) {
    char *job_id = variable_of(component, "SLURM_JOB_ID");
    if (!job_id) return mr_error_set(err, MR_USAGE, "component %u has no SLURM_JOB_ID", component);
    allocation found = {0};
    mr_status status = read_allocation(job_id, &found, err);
    for (size_t i = 0; i < found.group_count; i++) {
        node_group *group = &found.groups[i];
        if (found.asked_by_node) group->gpus = 0;
        if (status == MR_OK) status = add_nodes(plan, component, group, err);
        mr_buffer_free(&group->nodelist);
    }
    free(found.groups);
    return status;
}

mr_status mr_slurm_plan(mr_launch_plan *plan, mr_error *err) {
    for (unsigned component = 0; component < MR_MAX(count_components(), 1U); component++)
        MR_TRY(add_component(plan, component, err));
    return MR_OK;
}

/* "2(x3),4" is 10. */
static uint64_t sum_cpus(const char *list) {
    uint64_t total = 0;
    while (list) {
        char *end;
        uint64_t cpus = strtoull(list, &end, 10);
        uint64_t nodes = strncmp(end, "(x", 2) == 0 ? strtoull(end + 2, &end, 10) : 1;
        total += cpus * nodes;
        const char *comma = strchr(end, ',');
        list = comma ? comma + 1 : NULL;
    }
    return total;
}

uint64_t mr_slurm_cpus(void) {
    uint64_t total = 0;
    for (unsigned component = 0; component < count_components(); component++)
        total += sum_cpus(variable_of(component, "SLURM_JOB_CPUS_PER_NODE"));
    return total;
}
