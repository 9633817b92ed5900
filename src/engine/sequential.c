/* --sequential: this process is the dispatcher's one worker and that worker's one executor. */
#include "engine/job_run.h"

#include "worker/executor.h"

typedef struct {
    mr_peer peer;
    mr_executor executor;
    mr_reply *next_run;
} inline_worker;

/* A run is put off, because the dispatcher cannot take its report in the middle of sending it. */
static void take_reply(mr_peer *peer, const mr_reply *reply) {
    inline_worker *worker = (inline_worker *)peer;
    if (reply->answer_case == MR__REPLY__ANSWER_RUN)
        worker->next_run = mr_message_copy(reply);
    else
        mr_executor_take(&worker->executor, reply);
}

mr_status mr_run_sequentially(mr_job_run *run, mr_error *err) {
    mr_dispatcher *dispatcher = &run->dispatcher;
    mr_progress progress;
    inline_worker worker = {{.send = take_reply}, {run->budget.task_memory, &progress}, NULL};
    Mr__Register introduction = MR__REGISTER__INIT;
    introduction.version = MR_PROTOCOL_VERSION;
    introduction.slots = 1;
    mr_dispatcher_receive(dispatcher, &worker.peer,
                          MR_REQUEST(REGISTER_WORKER, .register_worker = &introduction));
    while (!dispatcher->over) {
        mr_dispatcher_receive(dispatcher, &worker.peer, MR_REQUEST(GET_TASK, .get_task = 0));
        assert(worker.next_run); /* With no backoff and no rivals, there is always a task. */
        mr_request *report = mr_executor_take(&worker.executor, worker.next_run);
        mr_message_free(worker.next_run);
        worker.next_run = NULL;
        mr_dispatcher_receive(dispatcher, &worker.peer, report);
        mr_message_free(report);
    }
    mr_dispatcher_disconnect(dispatcher, &worker.peer);
    mr_executor_free(&worker.executor);
    return mr_run_publish(run, err);
}
