/* Keeps one worker process running on this machine. */
#include "cluster/cluster.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/orphans.h"
#include "base/process.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    mr_cluster cluster;
    pid_t pid;                                /* 0 unless the worker runs. */
    uint64_t deaths;                          /* In a row, with no task finished in between. */
    uint64_t accepted_before, dropped_before; /* The job's counts when it was started. */
} local_cluster;

static mr_pool_traits traits(const mr_settings *settings) {
    return (mr_pool_traits){.is_remote = false};
}

static mr_status open_cluster(mr_cluster *cluster, mr_error *err) {
    return MR_OK;
}

static mr_status start(local_cluster *self, const mr_cluster_stage *stage, mr_error *err) {
    self->accepted_before = stage->accepted_tasks;
    self->dropped_before = stage->dropped_workers;
    mr_adopt_orphans();
    pid_t pid;
    MR_TRY(mr_fork(-1, SIGTERM, &pid, err));
    self->pid = pid;
    if (pid > 0) return MR_OK;
    setpgid(0, 0); /* Ctrl-C is for the coordinator, which then ends things in order. */
    signal(SIGTTOU, SIG_IGN);
    execl("/proc/self/exe", "millrace", "worker", stage->control_address, "--attached", NULL);
    mr_log("cannot start a worker: %s", strerror(errno));
    _exit(EXIT_FAILURE);
}

/* Replaces a worker that has died, or that the coordinator has given up on. */
static mr_status tend(mr_cluster *cluster, const mr_cluster_stage *stage, uint64_t *wake_at_ms,
                      mr_error *err) {
    local_cluster *self = (local_cluster *)cluster;
    if (!self->pid) return start(self, stage, err);
    if (stage->dropped_workers > self->dropped_before) kill(self->pid, SIGKILL);
    int wait_status;
    if (waitpid(self->pid, &wait_status, WNOHANG) != self->pid) return MR_OK;
    self->pid = 0;
    mr_end_orphans(NULL, NULL);
    self->deaths = stage->accepted_tasks > self->accepted_before ? 1 : self->deaths + 1;
    if (self->deaths <= cluster->settings->attempts) return start(self, stage, err);
    return mr_error_set(err, MR_FAILED,
                        "the worker died %" PRIu64 " times in a row; the last time, it %s",
                        self->deaths, mr_describe_exit(wait_status).text);
}

static void stop(mr_cluster *cluster) {
    local_cluster *self = (local_cluster *)cluster;
    if (!self->pid) return;
    kill(self->pid, SIGTERM);
    kill(self->pid, SIGCONT);
    mr_wait(self->pid);
    mr_end_orphans(NULL, NULL);
    self->pid = 0;
}

const mr_cluster_kind mr_local_cluster = {
    .traits = traits,
    .open = open_cluster,
    .size = sizeof(local_cluster),
    .tend = tend,
    .stop = stop,
};
