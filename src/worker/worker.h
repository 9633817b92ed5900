/* A worker: registers with a coordinator, and runs the tasks that it pulls until it is dismissed.
 */
#pragma once

#include "base/memory.h"
#include "plan/budget.h"
#include "rpc/secret.h"

enum { MR_JOIN_PATIENCE_MS = 10000, MR_REJOIN_PATIENCE_MS = 30000 };

typedef struct {
    const char *address;
    mr_budget budget;
    const char *plugin; /* An absolute path, for a job that brings no app. May be NULL. */
    /* How long to look for a coordinator: at first, and after losing one. */
    uint64_t join_patience_ms, rejoin_patience_ms;
    mr_secret *secret;     /* For a TCP address. */
    char *scratch;         /* Absolute, or NULL. */
    const char *advertise; /* May be NULL. */
    mr_strings near;       /* Absolute. */
    bool attached;         /* Its coordinator started it, so a resumed job will start another. */
    bool is_batch_job;     /* Slurm may end it at any time, and its standard input soon ends. */
} mr_worker_options;

/* Returns how the job ended; or MR_STOPPED after a signal, and MR_CLOSED if no coordinator came. */
mr_status mr_worker_run(const mr_worker_options *options, mr_error *err);
