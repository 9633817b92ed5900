#include "cluster/spark/task.h"

#include "base/memory.h"
#include "base/units.h"
#include "scheduler/scheduler.h"
#include "worker/executor.h"
#include "worker/mirror.h"
#include "worker/reach.h"
#include "worker/slots.h"

#include <stdlib.h>
#include <unistd.h>

/* The scheduler numbers its attempts from 1, and Spark's copies take the upper half. */
#define FIRST_COPY (UINT32_C(1) << 31)

typedef struct {
    const char *code_folder; /* As Spark has unpacked it. */
    uint64_t attempts;
    uint64_t spark_id;    /* Of this copy, among all of the application's. */
    uint64_t retries;     /* The copies of this order that Spark started before. */
    uint64_t max_retries; /* After which Spark would give the whole batch up. */

    mr_connection *driver;
    mr_slots *slots;
    mr_stage_setup *setup;
    mr_mirror mirror;
    mr_report report; /* Names the order, and this copy of it. */
    uint64_t deadline_ms;
    bool may_retry, over;
    mr_error *outcome;
} spark_task;

/* Whether another try could do better, with nothing learnt from this one. */
static bool is_plain(const mr_task_failure *failure) {
    return failure->n_lost == 0 && failure->status != MR_BAD_INPUT &&
           failure->status != MR_BAD_FILE;
}

static void report_result(spark_task *self, mr_task_result *result) {
    mr_report report = self->report;
    report.result = result;
    mr_connection_send(self->driver, MR_REQUEST(COMPLETE_TASK, .complete_task = &report));
}

static void report_failure(spark_task *self, mr_task_failure *failure) {
    mr_report report = self->report;
    report.failure = failure;
    self->over = self->may_retry && is_plain(failure);
    if (self->over)
        mr_error_set(self->outcome, MR_FAILED, "%s %u failed: %s", mr_phase_name(report.phase),
                     report.task, failure->message);
    else
        mr_connection_send(self->driver, MR_REQUEST(FAIL_TASK, .fail_task = &report));
}

static void report_error(spark_task *self, mr_error *why) {
    mr_task_failure failure = mr_failure_at(NULL, why);
    report_failure(self, &failure);
}

static void blame_node(spark_task *self, mr_error *why) {
    mr_wrap(why, "Spark's node %s", mr_introduction(1).host);
    report_error(self, why);
}

/* A worker checks what it can reach as it joins a stage. Here that would be for every task, so it
 * waits until one has failed. */
static void take_report(void *owner, const mr_request *request) {
    spark_task *self = owner;
    mr_error err;
    self->deadline_ms = MR_NEVER;
    if (request->call_case == MR_CALL(COMPLETE_TASK))
        report_result(self, request->complete_task->result);
    if (request->call_case != MR_CALL(FAIL_TASK)) return;
    if (mr_check_output_reach(self->setup->job, &err) == MR_OK &&
        mr_check_input_reach(self->setup, &err) == MR_OK)
        report_failure(self, request->fail_task->failure);
    else
        blame_node(self, &err);
}

/* The folder has all the code, so there is no coordinator to ask. It is on a disk of the node's
 * own, so it takes the spills too. */
static mr_status use_code_folder(spark_task *self, mr_error *err) {
    mr_mirror_choose(&self->mirror, self->setup, self->code_folder);
    MR_TRY(mr_mirror_build(&self->mirror, self->setup, err));
    mr_message_set_text(&self->setup->job->local_folder, self->code_folder);
    return MR_OK;
}

/* The last try is left to the coordinator, which knows by then how to find the record at fault. So
 * is every retry of a task that may skip records, since each failure narrows them down. */
static void start(spark_task *self, mr_run_order run) {
    mr_assignment assignment = *run.assignment;
    self->report = mr_report_on(&run);
    self->report.retries = (uint32_t)self->retries;
    self->report.copy = assignment.attempt >> 32 << 32 | FIRST_COPY | (uint32_t)self->spark_id;
    assignment.attempt = self->report.copy;
    assignment.tries += (uint32_t)self->retries;
    assignment.last_try = assignment.tries + 1 >= self->attempts;
    self->may_retry = assignment.tries + 2 < self->attempts && self->retries < self->max_retries &&
                      assignment.may_skip == 0;
    run.slot = 0;
    run.assignment = &assignment;

    mr_error err;
    if (use_code_folder(self, &err) != MR_OK) {
        blame_node(self, &err);
        return;
    }
    mr_job *job = self->setup->job;
    if (job->task_timeout_ms) self->deadline_ms = mr_now_ms() + job->task_timeout_ms;
    mr_budget budget = {.slots = 1, .task_memory = self->setup->task_memory};
    mr_slots_begin_stage(self->slots, job, &budget);
    mr_slots_take(self->slots, MR_REPLY(RUN, .run = &run));
}

static void take_order(void *owner, const void *message) {
    spark_task *self = owner;
    const mr_reply *order = message;
    if (order->answer_case == MR_ANSWER(SETUP) && !self->setup)
        self->setup = mr_message_copy(order->setup);
    else if (order->answer_case == MR_ANSWER(MAP_OUTPUTS))
        mr_slots_take(self->slots, order);
    else if (order->answer_case == MR_ANSWER(RUN) && self->setup)
        start(self, *order->run);
}

static void notice_hangup(void *owner, const mr_error *why) {
    ((spark_task *)owner)->over = true;
}

static const mr_connection_handler DRIVER_HANDLER = {&mr__reply__descriptor, take_order,
                                                     notice_hangup};

static bool has_no_child(void *owner, pid_t child) {
    return false;
}

/* Only here is it known when the attempt began, since the coordinator cannot see Spark's queue. */
static void time_out(spark_task *self) {
    self->deadline_ms = MR_NEVER;
    mr_cancel_order cancel = MR__CANCEL__INIT;
    cancel.attempt = self->report.copy;
    mr_slots_take(self->slots, MR_REPLY(CANCEL, .cancel = &cancel));
    mr_error err;
    mr_error_set(&err, MR_FAILED, "the task timed out; give a longer --task-timeout, or none");
    report_error(self, &err);
}

static void work(spark_task *self, mr_loop *loop) {
    self->driver = mr_connection_new(loop, (mr_link){STDIN_FILENO}, &DRIVER_HANDLER, self);
    self->slots = mr_slots_new(loop, NULL, (mr_slots_owner){take_report, has_no_child, self});
    while (!self->over && !loop->stop_signal) {
        mr_loop_turn(loop, self->deadline_ms);
        mr_slots_reap(self->slots);
        if (mr_now_ms() >= self->deadline_ms) time_out(self);
    }
    if (!self->over) mr_error_set(self->outcome, MR_STOPPED, "stopped by a signal");
    mr_slots_free(self->slots);
    mr_mirror_remove(&self->mirror);
    mr_message_free(self->setup);
    mr_connection_free(self->driver);
}

/* The driver put the bundle's libraries first, for this program and not for the user's. The loader
 * has already read the variable. */
static void restore_library_path(void) {
    const char *path = getenv("LD_LIBRARY_PATH"), *rest = path ? strchr(path, ':') : NULL;
    if (rest)
        setenv("LD_LIBRARY_PATH", rest + 1, true);
    else
        unsetenv("LD_LIBRARY_PATH");
}

mr_status mr_spark_task_run(int argc, char **argv, mr_error *err) {
    spark_task self = {.deadline_ms = MR_NEVER, .outcome = err};
    uint64_t *numbers[] = {&self.attempts, &self.spark_id, &self.retries, &self.max_retries};
    if (argc != 1 + MR_COUNT(numbers))
        return mr_error_set(err, MR_USAGE,
                            "spark-task is for Spark to run; see --on in run --help");
    self.code_folder = argv[0];
    for (size_t i = 0; i < MR_COUNT(numbers); i++)
        MR_TRY(mr_parse_count(argv[i + 1], 0, INT64_MAX, numbers[i], err));
    restore_library_path();

    mr_loop loop;
    err->code = MR_OK;
    if (mr_loop_open(&loop, err) == MR_OK) work(&self, &loop);
    mr_loop_close(&loop);
    return err->code;
}
