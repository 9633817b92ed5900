#include "cluster/spark/spark.h"

#include "cluster/spark/submit.h"
#include "coordinator/briefing.h"
#include "rpc/connection.h"
#include "rpc/socket.h"
#include "task/task.h"

#include <stdio.h>
#include <stdlib.h>

/* Spark's containers leave little room beside the JVM: by default, 384 MiB. */
enum { DEFAULT_TASK_MEMORY = 256 * MR_MIB };

struct mr_spark {
    mr_peer peer;
    mr_job_run *run;
    mr_loop *loop;
    mr_briefing *briefing;
    mr_submission submission;
    struct event *listener;
    mr_connection *driver; /* NULL until Spark is up. */

    uint64_t attempts[MR_MAX_SLOTS]; /* The order that each slot is out with, or 0. */
    uint32_t freed[MR_MAX_SLOTS];    /* The slots that have yet to ask for another. */
    uint32_t running, freed_count;
    bool batch_is_open;
};

static void tell_dispatcher(mr_spark *spark, const mr_request *request) {
    mr_dispatcher_receive(&spark->run->dispatcher, &spark->peer, request);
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

    mr_phase_status *phase = &spark->run->tally.phases[report->phase != MR_MAP];
    phase->attempts += report->retries;
    phase->failed += report->retries;
    if (done) adopt_output(&spark->run->plan.job, report);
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
        mr_introduction(MR_MIN(mr_plan_task_count(&spark->run->plan), MR_MAX_SLOTS));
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

mr_status mr_spark_start(mr_job_run *run, mr_loop *loop, mr_spark **out, mr_error *err) {
    mr_spark *spark = *out = MR_NEW(mr_spark);
    spark->peer = (mr_peer){.send = take_order, .drop = drop};
    spark->run = run;
    spark->loop = loop;
    run->dispatcher.narrates = false; /* Of Spark's workers it knows nothing. */

    const mr_settings *settings = run->settings;
    uint64_t for_codecs = mr_codec_memory(&run->plan.job);
    uint64_t memory = settings->memory ? settings->memory : DEFAULT_TASK_MEMORY + for_codecs;
    mr_budget budget;
    MR_TRY(mr_budget_plan(1, memory, 0, for_codecs, &budget, err));
    MR_TRY(mr_briefing_make(&run->plan, &run->folder, settings, "", &spark->briefing, err));

    char *address = mr_private_address();
    mr_spark_job job = {.on = settings->on,
                        .name = run->tally.status.name,
                        .address = address,
                        .state_folder = run->folder.state,
                        .briefing = spark->briefing,
                        .task_memory = budget.task_memory,
                        .attempts = settings->attempts};
    mr_status status = listen_for_driver(spark, address, err);
    if (status == MR_OK) status = mr_submission_start(&spark->submission, &job, err);
    free(address);
    return status;
}

mr_status mr_spark_tend(mr_spark *spark, mr_error *err) {
    /* Each batch is a Spark job, so a phase with more tasks than slots must not trickle out. */
    if (spark->running <= MR_MAX_SLOTS / 2)
        while (spark->freed_count > 0)
            tell_dispatcher(spark,
                            MR_REQUEST(GET_TASK, .get_task = spark->freed[--spark->freed_count]));
    close_batch(spark);
    return mr_submission_tend(&spark->submission, err);
}

void mr_spark_free(mr_spark *spark) {
    if (!spark) return;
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
