/* --on slurm outside an allocation: each worker is a batch job. The keeper deals with Slurm, and
 * this is the coordinator's end of it. */
#include "cluster/cluster.h"

#include "base/folder.h"
#include "base/log.h"
#include "base/machine.h"
#include "base/process.h"
#include "base/units.h"
#include "cluster/batch/keeper.h"
#include "cluster/batch/slurm_queue.h"
#include "cluster/launch/command.h"
#include "cluster/launch/hosts.h"
#include "cluster/launch/template.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum { USUAL_WORKERS = 4, LONGEST_STOP_MS = 15000 };

typedef struct {
    mr_cluster cluster;
    mr_keeper_plan plan;
    mr_buffer secret_line;
    mr_loop *loop;
    pid_t keeper;
    struct event *packets; /* NULL unless the keeper has been started. */
    bool keeper_has_ended;
    mr_error failure; /* The keeper's, if its code is set. */
    uint64_t accepted_tasks, live_workers;
} batch_cluster;

/* Workers come and go, and what is on a node's disks goes with its job. */
static mr_pool_traits traits(const mr_settings *settings) {
    return (mr_pool_traits){
        .is_remote = true,
        .needs_shared_folder = true,
        .uses_tcp = true,
        .shuffles_by_network = mr_cluster_shuffles_by_network(settings, settings->scratch != NULL),
    };
}

static mr_status count_workers(const char *hosts, size_t *out, mr_error *err) {
    *out = USUAL_WORKERS;
    if (!hosts) return MR_OK;
    if (hosts[strspn(hosts, "0123456789")])
        return mr_error_set(err, MR_USAGE, "Slurm chooses the nodes, so give a number of workers");
    mr_strings names = {0};
    const mr_status status = mr_hosts_parse_or_count(hosts, &names, err);
    *out = names.count;
    mr_strings_free(names.items, names.count);
    return status;
}

static mr_status open_batch(mr_cluster *cluster, mr_error *err) {
    batch_cluster *self = (batch_cluster *)cluster;
    const mr_settings *settings = cluster->settings;
    if (strchr(settings->on, ':')) return mr_refuse_cluster(settings, err);
    if (count_workers(settings->hosts, &self->plan.job_count, err) != MR_OK)
        return mr_wrap(err, "--hosts");
    if (mr_queue_parse_options(&settings->sbatch, &self->plan.options, err) != MR_OK)
        return mr_wrap(err, "--sbatch");
    char *sbatch = mr_find_program("sbatch");
    if (!sbatch)
        return mr_error_set(err, MR_USAGE,
                            "--on slurm: there is no sbatch on PATH; run this on a login node");
    free(sbatch);
    self->plan.attempts = settings->attempts;
    const uint64_t slots = settings->slots ? settings->slots : mr_machine_limits().cpus;
    cluster->traits.slots = (uint32_t)MR_MIN(self->plan.job_count * slots, UINT32_MAX);
    cluster->address = settings->listen ? settings->listen : ":0";
    mr_secret_invent(&self->secret_line);
    return mr_secret_from_text(mr_buffer_bytes(&self->secret_line), &cluster->secret, err);
}

/* The script is the one part of a batch job that Slurm shows to no other user. The worker is to
 * have all of the job's CPUs, and not one task's. */
static mr_status write_script(batch_cluster *self, const mr_endpoint *bound, mr_error *err) {
    mr_strings command = {0};
    MR_TRY(mr_launch_command(self->cluster.settings, bound, &command, err));
    mr_buffer *script = &self->plan.script;
    mr_buffer_printf(script, "#!/bin/sh\nunset SLURM_CPUS_PER_TASK\nexec ");
    mr_append_quoted(script, &command);
    mr_buffer_printf(script, " --batch-job <<'END'\n%.*sEND\n", (int)self->secret_line.size,
                     self->secret_line.data);
    mr_strings_free(command.items, command.count);
    return MR_OK;
}

static void read_packet(int fd, short events, void *owner) {
    batch_cluster *self = owner;
    char packet[sizeof self->failure.message + 1];
    const ssize_t size = recv(fd, packet, sizeof packet - 1, MSG_DONTWAIT);
    /* A reset only says that the keeper left packets unread. Its own are still to come. */
    if (size < 0 && (errno == EAGAIN || errno == ECONNRESET)) return;
    if (size <= 0) {
        self->keeper_has_ended = true;
        event_del(self->packets);
        return;
    }
    packet[size] = '\0';
    if (*packet == MR_KEEPER_FAILURE)
        mr_error_set(&self->failure, MR_FAILED, "%s", packet + 1);
    else if (*packet == MR_KEEPER_WARNING)
        mr_log("%s", packet + 1);
    else
        mr_note("%s", packet + 1);
}

/* It gets none of our outputs, or a reader of those would wait for it. */
static mr_status start_keeper(batch_cluster *self, mr_error *err) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return mr_error_errno(err, "make a socket");
    const int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    const mr_status status = mr_fork_into(nowhere, ends[1], 0, &self->keeper, err);
    if (status == MR_OK && self->keeper == 0) mr_keeper_run(&self->plan, ends[1]);
    if (nowhere >= 0) close(nowhere);
    close(ends[1]);
    if (status != MR_OK) {
        close(ends[0]);
        return status;
    }
    self->packets = event_new(self->loop->base, ends[0], EV_READ | EV_PERSIST, read_packet, self);
    event_add(self->packets, NULL);
    return MR_OK;
}

static mr_status begin_stage(mr_cluster *cluster, const mr_cluster_stage *stage, mr_error *err) {
    batch_cluster *self = (batch_cluster *)cluster;
    self->live_workers = 0;
    if (self->packets) return MR_OK;
    self->loop = stage->loop;
    const mr_endpoint bound = mr_server_tcp_endpoint(stage->server);
    MR_TRY(write_script(self, &bound, err));
    /* A name of its own, since a killed run's keeper may still be removing that run's. */
    char *state = mr_path_from(stage->setup->job->working_folder, stage->work->folder->state);
    self->plan.log_folder = mr_sprintf("%s/slurm-%016" PRIx64, state, mr_random());
    free(state);
    mr_note("listening at %s; submitting %zu worker%s, and waiting for Slurm's queue",
            mr_server_address(stage->server), self->plan.job_count,
            mr_plural(self->plan.job_count));
    if (stage->work->dispatcher->ledger->plan->job.network_shuffle)
        mr_log("map output stays on the nodes' disks, so a worker that reaches its time limit "
               "takes that with it; to keep it, give --shuffle shared");
    return start_keeper(self, err);
}

/* If the socket is full, the keeper has enough such news to read. */
static void tell_keeper(const batch_cluster *self, mr_keeper_packet kind) {
    send(event_get_fd(self->packets), &(char){(char)kind}, 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static mr_status tend(mr_cluster *cluster, const mr_cluster_stage *stage, uint64_t *wake_at_ms,
                      mr_error *err) {
    batch_cluster *self = (batch_cluster *)cluster;
    if (self->failure.code != MR_OK)
        return mr_error_set(err, MR_FAILED, "%s", self->failure.message);
    if (self->keeper_has_ended)
        return mr_error_set(err, MR_FAILED,
                            "the process that submits workers has died; see squeue for any that "
                            "still wait");
    const uint64_t live_workers = stage->work->dispatcher->live_workers;
    if (stage->accepted_tasks > self->accepted_tasks) tell_keeper(self, MR_KEEPER_TASK_DONE);
    if (live_workers < self->live_workers) tell_keeper(self, MR_KEEPER_WORKER_GONE);
    self->accepted_tasks = stage->accepted_tasks;
    self->live_workers = live_workers;
    return MR_OK;
}

static void stop(mr_cluster *cluster) {
    batch_cluster *self = (batch_cluster *)cluster;
    if (!self->packets) return;
    const int socket = event_get_fd(self->packets);
    shutdown(socket, SHUT_WR);
    const uint64_t deadline_ms = mr_now_ms() + LONGEST_STOP_MS;
    while (!self->keeper_has_ended && mr_now_ms() < deadline_ms)
        mr_loop_turn(self->loop, deadline_ms);
    if (self->keeper_has_ended)
        mr_wait(self->keeper);
    else
        mr_log("Slurm is slow to answer; process %d stays to cancel the workers", self->keeper);
    event_free(self->packets);
    self->packets = NULL;
    close(socket);
}

static void free_cluster(mr_cluster *cluster) {
    batch_cluster *self = (batch_cluster *)cluster;
    mr_strings_free(self->plan.options.items, self->plan.options.count);
    mr_buffer_free(&self->plan.script);
    free(self->plan.log_folder);
    mr_buffer_free(&self->secret_line);
}

const mr_cluster_kind mr_batch_cluster = {
    .traits = traits,
    .open = open_batch,
    .size = sizeof(batch_cluster),
    .begin_stage = begin_stage,
    .tend = tend,
    .stop = stop,
    .free = free_cluster,
};
