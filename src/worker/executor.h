/* Runs tasks one at a time. This is the only place where a job's tasks meet user code: in a child
 * of the worker, or under --sequential in the one process that there is. */
#pragma once

#include "base/arena.h"
#include "observe/observer.h"
#include "rpc/rpc.h"
#include "rpc/secret.h"
#include "runtime/process_state.h"
#include "shuffle/band.h"
#include "task/fold_sizes.h"
#include "task/side_input.h"
#include "worker/fetched_band.h"

/* Start with these three set and the rest zeroed. */
typedef struct {
    size_t memory_size;
    mr_progress *progress;
    const mr_secret *secret; /* NULL unless the job runs over TCP. */

    /* Taking a new job sets this if the last one left something in the process that cannot be
     * undone, such as code that would not unload. A new process should then run the new job. */
    bool is_spent;

    mr_link *worker; /* NULL if it is no process of its own. */
    mr_arena memory;
    mr_job *job;
    mr_map_outputs *map_outputs;
    mr_band band;             /* Merged from those. */
    mr_fetched_band fetched;  /* In its place, under network shuffle. */
    mr_observer *observer;    /* NULL unless the job is observed. */
    mr_runtime *runtime;      /* Opened by the job's first task. */
    mr_process_state *before; /* Saved before that. */
    mr_process_usage unused;  /* What the process held before its first job's code was loaded. */
    mr_side_input side;       /* In the arena, for this job's maps. */
    mr_fold_sizes fold_sizes; /* As in mr_task_attempt. */
} mr_executor;

/* Takes a job, map outputs or a run. A job ends the one before it. For a run, returns complete_task
 * or fail_task, which the caller frees with mr_message_free; else NULL. */
mr_request *mr_executor_take(mr_executor *executor, const mr_reply *order);
/* Closes the code of its job, if it has one. Taking the next job does so too. */
void mr_executor_end_job(mr_executor *executor);
/* Ends the job, and frees the memory. */
void mr_executor_free(mr_executor *executor);

/* The life of an executor process: takes orders from the socket until it closes. If a job
 * leaves it spent, it sets `is_spent` in the progress and exits, without starting any run that was
 * sent after that job. */
_Noreturn void mr_executor_serve(mr_executor *executor, int socket);

/* A report on `run` with neither result nor failure yet. */
mr_report mr_report_on(const Mr__Run *run);
