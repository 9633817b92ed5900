/* --sequential: this process is the dispatcher's one worker and that worker's one executor. */
#include "cluster/cluster.h"

#include "base/log.h"
#include "base/process.h"
#include "coordinator/blame.h"
#include "worker/executor.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    mr_peer peer;
    mr_progress progress;
    mr_executor executor;
    const mr_plan *plan;
    mr_reply *run;
    pid_t pid; /* Tells this process from one that the app forks. */
} inline_worker;

typedef struct {
    mr_cluster cluster;
    inline_worker worker;
} sequential_cluster;

static const inline_worker *volatile current;

/* A run is put off, because the dispatcher cannot take its report in the middle of sending it. */
static void take_reply(mr_peer *peer, const mr_reply *reply) {
    inline_worker *worker = (inline_worker *)peer;
    if (reply->answer_case == MR_ANSWER(RUN)) {
        worker->run = mr_message_copy(reply);
    } else if (reply->answer_case == MR_ANSWER(SETUP)) {
        const mr_stage_setup *setup = reply->setup;
        mr_executor_take(&worker->executor,
                         MR_REPLY(TASK_MEMORY, .task_memory = setup->task_memory));
        mr_executor_take(&worker->executor, MR_REPLY(JOB, .job = setup->job));
    } else {
        mr_executor_take(&worker->executor, reply);
    }
}

/* Not safe in a signal handler, but the process is lost anyway. Returns whether a task was running.
 */
static bool name_death(int wait_status) {
    if (!current || !current->run || getpid() != current->pid) return false;
    const mr_assignment *assignment = current->run->run->assignment;
    uint32_t task = mr_plan_first_task(current->plan, assignment->phase) + assignment->task;
    mr_place place = mr_progress_place(current->executor.progress);
    mr_log("%s: the app %s", mr_describe_place(current->plan, task, &place),
           mr_describe_exit(wait_status).text);
    return true;
}

/* A debugger sees the signal first. */
static void name_crash(int number) {
    name_death(W_EXITCODE(0, number));
    raise(number);
}

/* Else the app's exit(0) would pass for a job that is done. */
static void name_exit(int status, void *unused) {
    if (!name_death(W_EXITCODE(status & 0xff, 0))) return;
    fflush(NULL);
    _exit(EXIT_FAILURE);
}

static void watch_for_crashes(void) {
    static const int CRASHES[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    static char spare_stack[256 * MR_KIB]; /* For when the app has overflowed its own. */
    sigaltstack(&(stack_t){.ss_sp = spare_stack, .ss_size = sizeof spare_stack}, NULL);
    struct sigaction action = {.sa_handler = name_crash,
                               .sa_flags = (int)(SA_RESETHAND | SA_ONSTACK)};
    for (size_t i = 0; i < MR_COUNT(CRASHES); i++) sigaction(CRASHES[i], &action, NULL);
    on_exit(name_exit, NULL);
}

static inline_worker *worker_of(mr_cluster *cluster) {
    return &((sequential_cluster *)cluster)->worker;
}

static mr_pool_traits traits(const mr_settings *settings) {
    return (mr_pool_traits){.runs_in_process = true, .slots = 1};
}

/* Nothing can be timed or doubled, and there is nothing to wait for before another try. */
static mr_status open_cluster(mr_cluster *cluster, mr_error *err) {
    cluster->scheduling = (mr_sched_options){.max_failures = cluster->scheduling.max_failures,
                                             .max_losses = cluster->scheduling.max_losses};
    inline_worker *worker = worker_of(cluster);
    worker->peer.send = take_reply;
    worker->executor.progress = &worker->progress;
    return MR_OK;
}

static void tell(inline_worker *worker, const mr_cluster_stage *stage, const mr_request *request) {
    mr_dispatcher_receive(stage->work->dispatcher, &worker->peer, request);
}

static mr_status begin_stage(mr_cluster *cluster, const mr_cluster_stage *stage, mr_error *err) {
    inline_worker *worker = worker_of(cluster);
    if (!worker->pid) watch_for_crashes();
    worker->pid = getpid();
    worker->plan = stage->work->dispatcher->ledger->plan;
    current = worker;
    tell(worker, stage, MR_REQUEST(HELLO, .hello = MR_PROTOCOL_VERSION));
    mr_registration introduction = mr_introduction(1);
    tell(worker, stage, MR_REQUEST(REGISTER_WORKER, .register_worker = &introduction));
    tell(worker, stage, MR_REQUEST(GET_TASK, .get_task = 0));
    return MR_OK;
}

/* Runs one task, and takes the next, so that the status shows it while it runs. */
static mr_status tend(mr_cluster *cluster, const mr_cluster_stage *stage, uint64_t *wake_at_ms,
                      mr_error *err) {
    inline_worker *worker = worker_of(cluster);
    assert(worker->run); /* With no backoff and no rivals, there is always a task. */
    mr_request *report = mr_executor_take(&worker->executor, worker->run);
    mr_message_free(worker->run);
    worker->run = NULL;
    tell(worker, stage, report);
    mr_message_free(report);
    tell(worker, stage, MR_REQUEST(GET_TASK, .get_task = 0));
    return MR_OK;
}

static void end_stage(mr_cluster *cluster, const mr_cluster_stage *stage) {
    inline_worker *worker = worker_of(cluster);
    current = NULL;
    mr_dispatcher_release(stage->work->dispatcher, &worker->peer);
    mr_message_free(worker->run);
    worker->run = NULL;
    mr_executor_end_job(&worker->executor); /* Planning loads the next code in this process too. */
}

static void stop(mr_cluster *cluster) {
    mr_executor_free(&worker_of(cluster)->executor);
}

const mr_cluster_kind mr_sequential_cluster = {
    .traits = traits,
    .open = open_cluster,
    .size = sizeof(sequential_cluster),
    .begin_stage = begin_stage,
    .tend = tend,
    .end_stage = end_stage,
    .stop = stop,
};
