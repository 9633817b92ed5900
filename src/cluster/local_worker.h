/* Keeps one worker process running on this machine. */
#pragma once

#include "coordinator/dispatcher.h"
#include "plan/budget.h"

#include <sys/types.h>

/* Start with the first three set and the rest zeroed. */
typedef struct {
    const char *address;
    mr_budget budget;
    uint64_t max_deaths; /* In a row, with no task finished in between. */

    pid_t pid;
    uint64_t deaths;
    uint64_t accepted_before, dropped_before; /* The dispatcher's counts when it was started. */
} mr_local_worker;

/* Starts the worker, or replaces one that has died or that the dispatcher has given up on. */
mr_status mr_local_worker_tend(mr_local_worker *worker, const mr_dispatcher *dispatcher,
                               mr_error *err);
/* Ends it, if it is running, and waits until it and its executors are gone. */
void mr_local_worker_stop(mr_local_worker *worker);
