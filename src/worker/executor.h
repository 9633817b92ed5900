/* Runs tasks one at a time. This is the only place where a job's tasks meet user code: in a child
 * of the worker, or under --sequential in the one process that there is. */
#pragma once

#include "base/arena.h"
#include "rpc/rpc.h"
#include "rpc/secret.h"
#include "task/progress.h"

/* Start with these three set and the rest zeroed. */
typedef struct {
    size_t memory_size;
    mr_progress *progress;
    const mr_secret *secret; /* NULL unless the job runs over TCP. */

    mr_arena memory;
    mr_job *job;
    mr_map_outputs *map_outputs;
    mr_app app; /* Loaded by the first task. */
} mr_executor;

/* Takes a job, map outputs or a run. For a run, returns complete_task or fail_task, which the
 * caller frees with mr_message_free; else NULL. */
mr_request *mr_executor_take(mr_executor *executor, const mr_reply *order);
void mr_executor_free(mr_executor *executor);

/* The life of an executor process: takes orders from the socket until it closes. */
_Noreturn void mr_executor_serve(mr_executor *executor, int socket);

/* A report on `run` with neither result nor failure yet. */
mr_report mr_report_on(const Mr__Run *run);
