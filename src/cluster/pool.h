/* The workers of one job, from its first stage of tasks to its last, on whichever cluster the
 * settings ask for.
 * Call order: open, listen, serve (once for each stage), dismiss, free. */
#pragma once

#include "coordinator/dispatcher.h"
#include "coordinator/job_folder.h"
#include "plan/budget.h"

typedef struct mr_pool mr_pool;

/* What planning must know of the cluster. */
typedef struct {
    bool is_remote; /* The coordinator has no worker on its own machine. */
    /* Tasks elsewhere must see the job's folder, so a temporary one goes where they can. */
    bool needs_shared_folder;
    /* Workers come over TCP and have scratch space of their own. With a remote DIR, they need not
     * see the job's folder unless they shuffle through it. */
    bool uses_tcp;
    bool shuffles_by_network; /* Decided from --shuffle, --scratch and the cluster's default. */
    bool runs_in_process;     /* Tasks run in this process, one at a time. */
    bool reports_only_ends;   /* Nothing is heard from an attempt while it runs. */
    uint32_t slots;           /* How many to plan for, or 0 to take -j or this machine's. */
} mr_pool_traits;

/* One stage of tasks. All of it is borrowed until mr_pool_serve returns. */
typedef struct {
    mr_dispatcher *dispatcher; /* Started. */
    const mr_job_folder *folder;
    const char *name;  /* The job's. */
    bool uses_parquet; /* In this stage, or in any other of the job. */
    mr_budget budget;  /* For tasks on this machine. */
    /* Is called between turns, and once more when the dispatcher is over. It commits the journal,
     * writes the status, and lowers *wake_at_ms to when it next has work. */
    mr_status (*checkpoint)(void *owner, uint64_t *wake_at_ms, mr_error *err);
    void *owner;
} mr_pool_work;

/* The traits as far as the options alone tell them, for callers that open no pool. */
mr_pool_traits mr_pool_traits_for(const mr_settings *settings);

/* Checks the cluster's options and finds its hosts, but starts nothing. Borrows the settings. */
mr_status mr_pool_open(const mr_settings *settings, mr_pool **out, mr_error *err);
/* The traits last as long as the pool. */
const mr_pool_traits *mr_pool_traits_of(const mr_pool *pool);
/* The leases, backoff, backups and timeouts that suit the cluster. The caller adds the epoch. */
mr_sched_options mr_pool_scheduling(const mr_pool *pool);

/* Opens the sockets that workers come to. A second call does nothing. */
mr_status mr_pool_listen(mr_pool *pool, mr_error *err);
/* Where `millrace stop` finds this process, or NULL. It lasts as long as the pool. */
const char *mr_pool_control_address(const mr_pool *pool);

/* Runs tasks until the dispatcher is over, which then knows whether they succeeded. Fails with
 * MR_STOPPED on a signal or `millrace stop`. Outside this call, signals go to their handlers. */
mr_status mr_pool_serve(mr_pool *pool, const mr_pool_work *work, mr_error *err);
/* The signal that stopped the pool: SIGTERM for `millrace stop`, and 0 if nothing has. */
int mr_pool_stop_signal(const mr_pool *pool);

/* Tells the workers how the job ended, stops listening, and waits until the processes that the
 * pool started are gone. A second call does nothing. */
void mr_pool_dismiss(mr_pool *pool, mr_status outcome);
/* For a signal handler that is about to end this process: releases what the cluster would not get
 * back if the pool's processes were just killed. */
void mr_pool_abandon(const mr_pool *pool);
/* Dismisses the workers as from a failed job, if that is still to do. Accepts NULL. */
void mr_pool_free(mr_pool *pool);
