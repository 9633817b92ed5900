/* --on spark: to the dispatcher, Spark is one worker with a slot for every task.
 *
 *     coordinator <-> driver.py <-> a Spark task -> millrace spark-task -> executor
 *
 * One application serves the whole job. Orders go to its driver as the frames that a worker would
 * get, with a `wait` after each batch, and reports come back likewise. Spark may run several copies
 * of one order, so each copy writes under an attempt id of its own. The first to report is accepted
 * under that id, and the dispatcher never hears of the others. */
#include "cluster/cluster.h"

#include "cluster/spark/bundle.h"
#include "cluster/spark/submit.h"
#include "rpc/connection.h"
#include "rpc/socket.h"
#include "task/task.h"

#include <stdlib.h>

/* Spark's containers leave little room beside the JVM: by default, 384 MiB. */
enum { DEFAULT_TASK_MEMORY = 256 * MR_MIB };

/* Spark as a worker in one stage. */
typedef struct {
    mr_dispatcher *dispatcher;       /* NULL between stages. */
    uint64_t attempts[MR_MAX_SLOTS]; /* The order that each slot is out with, or 0. */
    uint32_t freed[MR_MAX_SLOTS];    /* The slots that have yet to ask for another. */
    uint32_t running, freed_count;
    bool batch_is_open;
} spark_stage;

typedef struct {
    mr_cluster cluster;
    mr_peer peer;
    mr_loop *loop; /* NULL before the first stage. */
    mr_submission submission;
    struct event *listener;
    mr_connection *driver; /* NULL until Spark is up. */
    spark_stage stage;
} spark_cluster;

static spark_cluster *cluster_of(mr_peer *peer) {
    return (spark_cluster *)((char *)peer - offsetof(spark_cluster, peer));
}

static void tell_dispatcher(spark_cluster *self, const mr_request *request) {
    mr_dispatcher_receive(self->stage.dispatcher, &self->peer, request);
}

static void close_batch(spark_cluster *self) {
    if (self->stage.batch_is_open) mr_connection_send(self->driver, MR_REPLY(WAIT, .wait = 0));
    self->stage.batch_is_open = false;
}

/* An attempt that is cancelled runs on until its stage is over, and its result is discarded. */
static void take_order(mr_peer *peer, const mr_reply *order) {
    spark_cluster *self = cluster_of(peer);
    switch (order->answer_case) {
    case MR_ANSWER(RUN):
        self->stage.attempts[order->run->slot] = order->run->assignment->attempt;
        self->stage.running++;
        self->stage.batch_is_open = true;
        break;
    case MR_ANSWER(MAP_OUTPUTS): close_batch(self); break;
    case MR_ANSWER(SETUP):
    case MR_ANSWER(STAGE_OVER): break;
    default: return;
    }
    mr_connection_send(self->driver, order);
}

/* Only a malformed report leads here, and the job would wait for ever. */
static void drop(mr_peer *peer) {
    pid_t pid = cluster_of(peer)->submission.pid;
    if (pid) kill(pid, SIGTERM);
}

static void take_report(void *owner, const void *message) {
    spark_cluster *self = owner;
    spark_stage *stage = &self->stage;
    const mr_request *request = message;
    bool done = request->call_case == MR_CALL(COMPLETE_TASK);
    if (!done && request->call_case != MR_CALL(FAIL_TASK)) return;
    const mr_report *report = done ? request->complete_task : request->fail_task;
    bool is_awaited = report->attempt && report->slot < MR_MAX_SLOTS &&
                      stage->attempts[report->slot] == report->attempt;
    if (!is_awaited) return;
    stage->attempts[report->slot] = 0;
    stage->running--;
    stage->freed[stage->freed_count++] = report->slot;

    mr_phase_status *phase = &stage->dispatcher->tally->phases[report->phase != MR_MAP];
    phase->attempts += report->retries;
    phase->failed += report->retries;
    tell_dispatcher(self, request);
}

/* The end of spark-submit follows, and has more to say. */
static void ignore_hangup(void *owner, const mr_error *why) {
}

static const mr_connection_handler DRIVER_HANDLER = {&mr__request__descriptor, take_report,
                                                     ignore_hangup};

static void join_stage(spark_cluster *self) {
    spark_stage *stage = &self->stage;
    uint32_t slots = MR_MIN(mr_plan_task_count(stage->dispatcher->ledger->plan), MR_MAX_SLOTS);
    mr_registration introduction = mr_introduction(slots);
    introduction.pid = (uint32_t)self->submission.pid;
    tell_dispatcher(self, MR_REQUEST(HELLO, .hello = MR_PROTOCOL_VERSION));
    tell_dispatcher(self, MR_REQUEST(REGISTER_WORKER, .register_worker = &introduction));
    while (slots > 0) stage->freed[stage->freed_count++] = --slots;
}

static void welcome_driver(int listener, short events, void *owner) {
    spark_cluster *self = owner;
    int fd = mr_socket_accept(listener);
    if (fd < 0) return;
    event_del(self->listener);
    self->driver = mr_connection_new(self->loop, (mr_link){fd}, &DRIVER_HANDLER, self);
    join_stage(self);
}

static mr_status listen_for_driver(spark_cluster *self, const char *address, mr_error *err) {
    int fd;
    MR_TRY(mr_socket_listen(address, &fd, err));
    self->listener = event_new(self->loop->base, fd, EV_READ | EV_PERSIST, welcome_driver, self);
    event_add(self->listener, NULL);
    return MR_OK;
}

static mr_status submit(spark_cluster *self, const mr_cluster_stage *stage, mr_error *err) {
    const mr_settings *settings = self->cluster.settings;
    self->loop = stage->loop;
    char *address = mr_private_address();
    mr_spark_job job = {.on = settings->on,
                        .name = stage->work->name,
                        .address = address,
                        .state_folder = stage->work->folder->state,
                        .working_folder = stage->setup->job->working_folder,
                        .attempts = settings->attempts};
    mr_status status = listen_for_driver(self, address, err);
    if (status == MR_OK) status = mr_submission_start(&self->submission, &job, err);
    free(address);
    return status;
}

static mr_pool_traits traits(const mr_settings *settings) {
    return (mr_pool_traits){.is_remote = true,
                            .needs_shared_folder = true,
                            .reports_only_ends = true,
                            .slots = mr_cluster_guess_slots(settings)};
}

/* An attempt may wait long in Spark's queue, so only Spark can tell a slow or a lost one. */
static mr_status open_cluster(mr_cluster *cluster, mr_error *err) {
    ((spark_cluster *)cluster)->peer = (mr_peer){.send = take_order, .drop = drop};
    cluster->scheduling = (mr_sched_options){.max_failures = cluster->scheduling.max_failures,
                                             .max_losses = cluster->scheduling.max_losses,
                                             .backoff_ms = cluster->scheduling.backoff_ms,
                                             .slots_forget = true};
    return mr_submission_check(cluster->settings->on, err);
}

static mr_status set_task_memory(const mr_settings *settings, mr_stage_setup *setup,
                                 mr_error *err) {
    uint64_t for_codecs = mr_codec_memory(setup->job);
    uint64_t memory = settings->memory ? settings->memory : DEFAULT_TASK_MEMORY + for_codecs;
    mr_budget budget;
    MR_TRY(mr_budget_plan(1, memory, 0, for_codecs, &budget, err));
    setup->slots = budget.slots;
    setup->task_memory = budget.task_memory;
    return MR_OK;
}

static mr_status begin_stage(mr_cluster *cluster, const mr_cluster_stage *stage, mr_error *err) {
    spark_cluster *self = (spark_cluster *)cluster;
    self->stage.dispatcher = stage->work->dispatcher;
    self->stage.dispatcher->narrates = false; /* Of Spark's workers it knows nothing. */
    MR_TRY(set_task_memory(cluster->settings, stage->setup, err));
    if (!self->loop) MR_TRY(submit(self, stage, err));
    MR_TRY(mr_spark_bundle_set_code(self->submission.bundle, stage->setup, err));
    if (self->driver) join_stage(self);
    return MR_OK;
}

/* Hands over the tasks that are ready, and fails if Spark has. */
static mr_status tend(mr_cluster *cluster, const mr_cluster_stage *unused, uint64_t *wake_at_ms,
                      mr_error *err) {
    spark_cluster *self = (spark_cluster *)cluster;
    spark_stage *stage = &self->stage;
    /* Each batch is a Spark job, so a phase with more tasks than slots must not trickle out. */
    if (stage->running <= MR_MAX_SLOTS / 2)
        while (stage->freed_count > 0)
            tell_dispatcher(self,
                            MR_REQUEST(GET_TASK, .get_task = stage->freed[--stage->freed_count]));
    close_batch(self);
    return mr_submission_tend(&self->submission, err);
}

static void end_stage(mr_cluster *cluster, const mr_cluster_stage *stage) {
    spark_cluster *self = (spark_cluster *)cluster;
    mr_dispatcher_release(self->stage.dispatcher, &self->peer);
    if (self->driver) mr_connection_flush(self->driver);
    memset(&self->stage, 0, sizeof self->stage);
}

static void stop(mr_cluster *cluster) {
    spark_cluster *self = (spark_cluster *)cluster;
    if (!self->loop) return;
    if (self->listener) {
        int fd = event_get_fd(self->listener);
        event_free(self->listener);
        mr_socket_close_listener(fd);
    }
    bool was_told = self->driver != NULL;
    mr_connection_free(self->driver);
    mr_submission_end(&self->submission, self->loop, was_told);
}

static void abandon(const mr_cluster *cluster) {
    mr_submission_abandon(&((const spark_cluster *)cluster)->submission);
}

const mr_cluster_kind mr_spark_cluster = {
    .traits = traits,
    .open = open_cluster,
    .size = sizeof(spark_cluster),
    .begin_stage = begin_stage,
    .tend = tend,
    .end_stage = end_stage,
    .stop = stop,
    .abandon = abandon,
};
