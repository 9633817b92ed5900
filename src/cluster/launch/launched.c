/* Workers that a command starts on each of some hosts. Slurm and ssh are each no more than a
 * template for that command, and a way to find the hosts. */
#include "cluster/cluster.h"

#include "base/log.h"
#include "base/machine.h"
#include "base/units.h"
#include "cluster/launch/hosts.h"
#include "cluster/launch/launcher.h"
#include "cluster/launch/slurm.h"
#include "cluster/launch/template.h"

#include <stdlib.h>

/* Nobody is there to type a password, a terminal would echo the secret, and a host that has died
 * must not be awaited for ever. */
static const char SSH[] = "ssh -T -o BatchMode=yes -o ConnectTimeout=15 -o ServerAliveInterval=60 "
                          "-- {host} {quoted}";

/* By default, sshd starts to drop connections when ten have yet to log in (MaxStartups). Any hosts
 * may share one, as their jump host. */
enum { MOST_SSH_LOGINS = 8 };

typedef struct {
    mr_cluster cluster;
    mr_launch_plan plan;
    mr_launcher *launcher; /* NULL before the first stage. */
    bool has_warned;       /* That Slurm may take the map output away. */
} launched_cluster;

static mr_pool_traits traits(const mr_settings *settings) {
    return (mr_pool_traits){
        .is_remote = true,
        .needs_shared_folder = true,
        .uses_tcp = true,
        .shuffles_by_network = mr_cluster_shuffles_by_network(settings, true),
    };
}

/* A job that Slurm times out goes on on other nodes, which cannot read these nodes' disks. */
static mr_pool_traits slurm_traits(const mr_settings *settings) {
    mr_pool_traits slurm = traits(settings);
    slurm.shuffles_by_network = mr_cluster_shuffles_by_network(settings, settings->scratch != NULL);
    return slurm;
}

/* `cpus` is what all the hosts have together, or 0 to guess that each is like this machine. */
static mr_status finish_opening(launched_cluster *self, uint64_t cpus, mr_error *err) {
    mr_cluster *cluster = &self->cluster;
    const mr_settings *settings = cluster->settings;
    uint64_t slots = cpus;
    if (settings->slots)
        slots = self->plan.hosts.count * settings->slots;
    else if (!cpus)
        slots = self->plan.hosts.count * mr_machine_limits().cpus;
    cluster->traits.slots = (uint32_t)MR_MIN(slots, UINT32_MAX);
    cluster->address = settings->listen ? settings->listen : ":0";
    mr_secret_invent(&self->plan.secret_line);
    return mr_secret_from_text(mr_buffer_bytes(&self->plan.secret_line), &cluster->secret, err);
}

static mr_status use_template(mr_launch_plan *plan, const char *text, mr_error *err) {
    if (strstr(text, "ssh")) plan->most_starting = MOST_SSH_LOGINS;
    MR_PUSH(plan->templates.items, plan->templates.count, (mr_strings){0});
    return mr_template_parse(text, plan->templates.items, err);
}

static mr_status open_launch(mr_cluster *cluster, mr_error *err) {
    launched_cluster *self = (launched_cluster *)cluster;
    const mr_settings *settings = cluster->settings;
    if (use_template(&self->plan, settings->launch, err) != MR_OK) return mr_wrap(err, "--launch");
    if (!settings->hosts)
        return mr_error_set(err, MR_USAGE, "--launch needs --hosts: HOST,..., @FILE or a number");
    if (mr_hosts_parse_or_count(settings->hosts, &self->plan.hosts, err) != MR_OK)
        return mr_wrap(err, "--hosts");
    return finish_opening(self, 0, err);
}

static mr_status open_ssh(mr_cluster *cluster, mr_error *err) {
    launched_cluster *self = (launched_cluster *)cluster;
    const char *on = cluster->settings->on, *colon = strchr(on, ':');
    if (!colon) return mr_refuse_cluster(cluster->settings, err);
    if (mr_hosts_parse(colon + 1, &self->plan.hosts, err) != MR_OK)
        return mr_wrap(err, "--on %s", on);
    MR_TRY(use_template(&self->plan, SSH, err));
    self->plan.reaches_shell = true;
    return finish_opening(self, 0, err);
}

static mr_status open_slurm(mr_cluster *cluster, mr_error *err) {
    launched_cluster *self = (launched_cluster *)cluster;
    const char *on = cluster->settings->on;
    if (strchr(on, ':')) return mr_refuse_cluster(cluster->settings, err);
    if (cluster->settings->hosts || cluster->settings->sbatch.count > 0)
        return mr_error_set(err, MR_USAGE,
                            "inside an allocation, --on slurm uses its nodes and submits nothing; "
                            "leave out --hosts and --sbatch");
    if (mr_slurm_plan(&self->plan, err) != MR_OK) return mr_wrap(err, "--on %s", on);
    return finish_opening(self, mr_slurm_cpus(), err);
}

static mr_status begin_stage(mr_cluster *cluster, const mr_cluster_stage *stage, mr_error *err) {
    launched_cluster *self = (launched_cluster *)cluster;
    if (self->launcher) return MR_OK;
    size_t count = self->plan.hosts.count;
    mr_note("listening at %s, and launching %zu worker%s", mr_server_address(stage->server), count,
            mr_plural(count));
    self->plan.uses_parquet = stage->work->uses_parquet;
    mr_endpoint bound = mr_server_tcp_endpoint(stage->server);
    return mr_launcher_new(cluster->settings, &self->plan, &bound, stage->loop, &self->launcher,
                           err);
}

static mr_status begin_slurm_stage(mr_cluster *cluster, const mr_cluster_stage *stage,
                                   mr_error *err) {
    launched_cluster *self = (launched_cluster *)cluster;
    MR_TRY(begin_stage(cluster, stage, err));
    if (self->has_warned || !stage->work->dispatcher->ledger->plan->job.network_shuffle)
        return MR_OK;
    self->has_warned = true;
    mr_log("map output stays on the nodes' disks, so if Slurm ends this job early, --resume on "
           "other nodes runs every map again; to keep it in DIR, leave out %s",
           cluster->settings->shuffle ? "--shuffle and --scratch" : "--scratch");
    return MR_OK;
}

static mr_status tend(mr_cluster *cluster, const mr_cluster_stage *stage, uint64_t *wake_at_ms,
                      mr_error *err) {
    launched_cluster *self = (launched_cluster *)cluster;
    return mr_launcher_tend(self->launcher, stage->accepted_tasks, wake_at_ms, err);
}

static void stop(mr_cluster *cluster) {
    launched_cluster *self = (launched_cluster *)cluster;
    mr_launcher_free(self->launcher);
    self->launcher = NULL;
}

static void free_cluster(mr_cluster *cluster) {
    mr_launch_plan *plan = &((launched_cluster *)cluster)->plan;
    mr_strings_free(plan->hosts.items, plan->hosts.count);
    for (size_t i = 0; i < plan->templates.count; i++)
        mr_strings_free(plan->templates.items[i].items, plan->templates.items[i].count);
    free(plan->templates.items);
    mr_buffer_free(&plan->secret_line);
}

#define LAUNCHED_KIND(...)                                                                         \
    {                                                                                              \
        .size = sizeof(launched_cluster), .tend = tend, .stop = stop, .free = free_cluster,        \
        __VA_ARGS__                                                                                \
    }

const mr_cluster_kind mr_launch_cluster =
    LAUNCHED_KIND(.traits = traits, .open = open_launch, .begin_stage = begin_stage);
const mr_cluster_kind mr_ssh_cluster =
    LAUNCHED_KIND(.traits = traits, .open = open_ssh, .begin_stage = begin_stage);
const mr_cluster_kind mr_slurm_cluster =
    LAUNCHED_KIND(.traits = slurm_traits, .open = open_slurm, .begin_stage = begin_slurm_stage);
