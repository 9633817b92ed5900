/* --sequential: this process is the dispatcher's one worker and that worker's one executor. */
#include "session/job_run.h"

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
    mr_executor executor;
    const mr_plan *plan;
    mr_reply *run;
    pid_t pid; /* Tells this process from one that the app forks. */
} inline_worker;

static const inline_worker *volatile current;

/* A run is put off, because the dispatcher cannot take its report in the middle of sending it. */
static void take_reply(mr_peer *peer, const mr_reply *reply) {
    inline_worker *worker = (inline_worker *)peer;
    if (reply->answer_case == MR__REPLY__ANSWER_RUN)
        worker->run = mr_message_copy(reply);
    else
        mr_executor_take(&worker->executor, reply);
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

static mr_status run_tasks(mr_job_run *run, inline_worker *worker, mr_error *err) {
    mr_dispatcher *dispatcher = &run->dispatcher;
    for (;;) {
        mr_dispatcher_receive(dispatcher, &worker->peer, MR_REQUEST(GET_TASK, .get_task = 0));
        MR_TRY(mr_run_checkpoint(run, err));
        if (dispatcher->over) return MR_OK;
        assert(worker->run); /* With no backoff and no rivals, there is always a task. */
        mr_request *report = mr_executor_take(&worker->executor, worker->run);
        mr_message_free(worker->run);
        worker->run = NULL;
        mr_dispatcher_receive(dispatcher, &worker->peer, report);
        mr_message_free(report);
    }
}

mr_status mr_run_sequentially(mr_job_run *run, mr_error *err) {
    mr_progress progress;
    inline_worker worker = {{.send = take_reply}, {run->budget.task_memory, &progress}, &run->plan};
    Mr__Register introduction = mr_introduction(1);
    mr_dispatcher_receive(&run->dispatcher, &worker.peer,
                          MR_REQUEST(REGISTER_WORKER, .register_worker = &introduction));
    worker.pid = getpid();
    current = &worker;
    watch_for_crashes();
    mr_status status = run_tasks(run, &worker, err);
    current = NULL;
    mr_dispatcher_receive(&run->dispatcher, &worker.peer, MR_REQUEST(LEAVE, .leave = true));
    mr_message_free(worker.run);
    mr_executor_free(&worker.executor);
    return status == MR_OK ? mr_run_publish(run, err) : status;
}
