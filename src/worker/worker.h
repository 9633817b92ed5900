/* A worker: registers with a coordinator, and runs the tasks that it pulls until it is dismissed.
 */
#pragma once

#include "worker/budget.h"

typedef struct {
    const char *address;
    mr_budget budget;
} mr_worker_options;

/* Returns MR_OK when it is told to exit, and MR_STOPPED after a signal. */
mr_status mr_worker_run(const mr_worker_options *options, mr_error *err);
