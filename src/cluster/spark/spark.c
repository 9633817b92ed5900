/* --on spark: to the dispatcher, Spark is one worker with a slot for every task.
 *
 *     coordinator <-> driver.py <-> a Spark task -> millrace spark-task -> executor
 *
 * Orders go to the driver as the frames that a worker would get, with a `wait` after each batch,
 * and reports come back likewise. Spark may run several copies of one order, so each copy writes
 * under an attempt id of its own. The first to report has its file renamed to the order's, and the
 * dispatcher never hears of the others. */
#include "cluster/cluster.h"

#include "cluster/spark/submit.h"
#include "coordinator/briefing.h"
#include "rpc/connection.h"
#include "rpc/socket.h"
#include "task/task.h"

#include <stdio.h>
#include <stdlib.h>

/* Spark's containers leave little room beside the JVM: by default, 384 MiB. */
enum { DEFAULT_TASK_MEMORY = 256 * MR_MIB };

typedef struct {
    mr_peer peer;
    mr_dispatcher *dispatcher;
    mr_loop *loop;
    mr_briefing *briefing;
    mr_submission submission;
    struct event *listener;
    mr_connection *driver; /* NULL until Spark is up. */

    uint64_t attempts[MR_MAX_SLOTS]; /* The order that each slot is out with, or 0. */
    uint32_t freed[MR_MAX_SLOTS];    /* The slots that have yet to ask for another. */
    uint32_t running, freed_count;
    bool batch_is_open;
} mr_spark;

typedef struct {
    mr_cluster cluster;
    mr_spark *spark;
} spark_cluster;

static void tell_dispatcher(mr_spark *spark, const mr_request *request) {
    mr_dispatcher_receive(spark->dispatcher, &spark->peer, request);
}

static void close_batch(mr_spark *spark) {
    if (spark->batch_is_open) mr_connection_send(spark->driver, MR_REPLY(WAIT, .wait = 0));
    spark->batch_is_open = false;
}

/* An attempt that is cancelled runs on, and the dispatcher discards its result. */
static void take_order(mr_peer *peer, const mr_reply *order) {
    mr_spark *spark = (mr_spark *)peer;
    if (order->answer_case == MR__REPLY__ANSWER_MAP_OUTPUTS) {
        close_batch(spark);
        mr_connection_send(spark->driver, order);
    } else if (order->answer_case == MR__REPLY__ANSWER_RUN) {
        spark->attempts[order->run->slot] = order->run->assignment->attempt;
        spark->running++;
        spark->batch_is_open = true;
        mr_connection_send(spark->driver, order);
    }
}

/* Only a malformed report leads here, and the job would wait for ever. */
static void drop(mr_peer *peer) {
    pid_t pid = ((mr_spark *)peer)->submission.pid;
    if (pid) kill(pid, SIGTERM);
}

/* If this fails, the output is missing, which the dispatcher or a reducer will notice. */
static void adopt_output(const mr_job *job, const mr_report *report) {
    char *copy = mr_job_output_path(job, report->phase, report->copy);
    char *adopted = mr_job_output_path(job, report->phase, report->attempt);
    rename(copy, adopted);
    free(adopted);
    free(copy);
}

static void take_report(void *owner, const void *message) {
    mr_spark *spark = owner;
    const mr_request *request = message;
    bool done = request->call_case == MR__REQUEST__CALL_COMPLETE_TASK;
    if (!done && request->call_case != MR__REQUEST__CALL_FAIL_TASK) return;
    const mr_report *report = done ? request->complete_task : request->fail_task;
    if (report->slot >= MR_MAX_SLOTS || spark->attempts[report->slot] != report->attempt) return;
    spark->attempts[report->slot] = 0;
    spark->running--;
    spark->freed[spark->freed_count++] = report->slot;

    mr_phase_status *phase = &spark->dispatcher->tally->phases[report->phase != MR_MAP];
    phase->attempts += report->retries;
    phase->failed += report->retries;
    if (done) adopt_output(&spark->dispatcher->ledger->plan->job, report);
    tell_dispatcher(spark, request);
}

/* The end of spark-submit follows, and has more to say. */
static void ignore_hangup(void *owner, const mr_error *why) {
}

static const mr_connection_handler DRIVER_HANDLER = {&mr__request__descriptor, take_report,
                                                     ignore_hangup};

static void welcome_driver(int listener, short events, void *owner) {
    mr_spark *spark = owner;
    int fd = mr_socket_accept(listener);
    if (fd < 0) return;
    event_del(spark->listener);
    spark->driver = mr_connection_new(spark->loop, (mr_link){fd}, &DRIVER_HANDLER, spark);
    mr_connection_send(spark->driver, MR_REPLY(BRIEFING, .briefing = spark->briefing));

    Mr__Register introduction =
        mr_introduction(MR_MIN(mr_plan_task_count(spark->dispatcher->ledger->plan), MR_MAX_SLOTS));
    introduction.pid = (uint32_t)spark->submission.pid;
    tell_dispatcher(spark, MR_REQUEST(REGISTER_WORKER, .register_worker = &introduction));
    while (introduction.slots > 0) spark->freed[spark->freed_count++] = --introduction.slots;
}

static mr_status listen_for_driver(mr_spark *spark, const char *address, mr_error *err) {
    int fd;
    MR_TRY(mr_socket_listen(address, &fd, err));
    spark->listener = event_new(spark->loop->base, fd, EV_READ | EV_PERSIST, welcome_driver, spark);
    event_add(spark->listener, NULL);
    return MR_OK;
}

static mr_pool_traits traits(const mr_settings *settings) {
    return (mr_pool_traits){
        .is_remote = true, .needs_shared_folder = true, .slots = mr_cluster_guess_slots(settings)};
}

/* An attempt may wait long in Spark's queue, so only Spark can tell a slow or a lost one. */
static mr_status open_cluster(mr_cluster *cluster, mr_error *err) {
    cluster->scheduling = (mr_sched_options){.max_failures = cluster->scheduling.max_failures,
                                             .max_losses = cluster->scheduling.max_losses,
                                             .backoff_ms = cluster->scheduling.backoff_ms};
    return mr_submission_check(cluster->settings->on, err);
}

static mr_status begin_stage(mr_cluster *cluster, const mr_cluster_stage *stage, mr_error *err) {
    const mr_pool_work *work = stage->work;
    const mr_plan *plan = work->dispatcher->ledger->plan;
    mr_spark *spark = ((spark_cluster *)cluster)->spark = MR_NEW(mr_spark);
    spark->peer = (mr_peer){.send = take_order, .drop = drop};
    spark->dispatcher = work->dispatcher;
    spark->loop = stage->loop;
    work->dispatcher->narrates = false; /* Of Spark's workers it knows nothing. */

    const mr_settings *settings = work->dispatcher->settings;
    uint64_t for_codecs = mr_codec_memory(&plan->job);
    uint64_t memory = settings->memory ? settings->memory : DEFAULT_TASK_MEMORY + for_codecs;
    mr_budget budget;
    MR_TRY(mr_budget_plan(1, memory, 0, for_codecs, &budget, err));
    MR_TRY(mr_briefing_make(plan, work->folder, settings, "", &spark->briefing, err));

    char *address = mr_private_address();
    mr_spark_job job = {.on = settings->on,
                        .name = work->name,
                        .address = address,
                        .state_folder = work->folder->state,
                        .briefing = spark->briefing,
                        .task_memory = budget.task_memory,
                        .attempts = settings->attempts};
    mr_status status = listen_for_driver(spark, address, err);
    if (status == MR_OK) status = mr_submission_start(&spark->submission, &job, err);
    free(address);
    return status;
}

static mr_status tend(mr_cluster *cluster, const mr_cluster_stage *stage, uint64_t *wake_at_ms,
                      mr_error *err) {
    mr_spark *spark = ((spark_cluster *)cluster)->spark;
    /* Each batch is a Spark job, so a phase with more tasks than slots must not trickle out. */
    if (spark->running <= MR_MAX_SLOTS / 2)
        while (spark->freed_count > 0)
            tell_dispatcher(spark,
                            MR_REQUEST(GET_TASK, .get_task = spark->freed[--spark->freed_count]));
    close_batch(spark);
    return mr_submission_tend(&spark->submission, err);
}

static void end_stage(mr_cluster *cluster, const mr_cluster_stage *stage) {
    mr_spark *spark = ((spark_cluster *)cluster)->spark;
    if (spark->listener) {
        int fd = event_get_fd(spark->listener);
        event_free(spark->listener);
        mr_socket_close_listener(fd);
    }
    bool was_told = spark->driver;
    mr_connection_free(spark->driver);
    mr_submission_end(&spark->submission, spark->loop, was_told);
    mr_message_free(spark->briefing);
    free(spark);
}

const mr_cluster_kind mr_spark_cluster = {
    .traits = traits,
    .open = open_cluster,
    .size = sizeof(spark_cluster),
    .begin_stage = begin_stage,
    .tend = tend,
    .end_stage = end_stage,
};
