/* Where a job's workers come from. The pool listens and runs the event loop; a cluster says how its
 * workers are scheduled, and starts, tends and stops those that are its own.
 * Call order: open, then (begin_stage, tend any number, end_stage) any number, stop, free. */
#pragma once

#include "cluster/pool.h"
#include "coordinator/server.h"

typedef struct mr_cluster mr_cluster;

/* What a cluster sees of a stage. */
typedef struct {
    const mr_pool_work *work;
    mr_stage_setup *setup; /* `begin_stage` may add to it. */
    /* These three are NULL if tasks run in this process. */
    mr_loop *loop;
    mr_server *server;
    const char *control_address;
    /* Counts over the whole job. */
    uint64_t accepted_tasks, dropped_workers;
} mr_cluster_stage;

/* A kind of cluster. Any function after `open` may be NULL. */
typedef struct {
    /* What the options alone tell of it. */
    mr_pool_traits (*traits)(const mr_settings *settings);
    /* Is given a cluster of `size` bytes, with the defaults filled in and the rest zeroed. Checks
     * the options and starts nothing. The cluster is freed even on failure. */
    mr_status (*open)(mr_cluster *cluster, mr_error *err);
    size_t size;

    /* Prepares for a stage that has tasks to run. It is ended even on failure. */
    mr_status (*begin_stage)(mr_cluster *cluster, const mr_cluster_stage *stage, mr_error *err);
    /* Starts or replaces workers, between two turns of the loop. Lowers *wake_at_ms to when it next
     * has work, and fails when no worker can be expected any more. */
    mr_status (*tend)(mr_cluster *cluster, const mr_cluster_stage *stage, uint64_t *wake_at_ms,
                      mr_error *err);
    /* Lets go of the stage's dispatcher. */
    void (*end_stage)(mr_cluster *cluster, const mr_cluster_stage *stage);
    /* Ends its workers and waits for them. It may turn the loop. */
    void (*stop)(mr_cluster *cluster);
    /* See mr_pool_abandon. */
    void (*abandon)(const mr_cluster *cluster);
    /* Frees what its fields hold. */
    void (*free)(mr_cluster *cluster);
} mr_cluster_kind;

/* An implementation embeds this as its first member. Its `open` may change all but the first two.
 */
struct mr_cluster {
    const mr_cluster_kind *kind;
    const mr_settings *settings;
    mr_pool_traits traits;
    mr_sched_options scheduling;
    const char *address; /* Where to listen beside the control address, or NULL. */
    mr_secret *secret;   /* Owned. It is set if and only if that address is TCP's. */
    bool lends_workers;  /* Others start them, so they stay for a successor after a signal. */
};

/* One worker on this machine. */
extern const mr_cluster_kind mr_local_cluster;
/* --sequential: no worker but this process. */
extern const mr_cluster_kind mr_sequential_cluster;
/* `millrace coordinator`: workers that others start. */
extern const mr_cluster_kind mr_external_cluster;
/* Workers that a command starts on each host: the user's own, ssh or srun. */
extern const mr_cluster_kind mr_launch_cluster, mr_ssh_cluster, mr_slurm_cluster;
/* --on slurm outside an allocation: a batch job for each worker. */
extern const mr_cluster_kind mr_batch_cluster;
/* --on spark: a Spark task for each attempt. */
extern const mr_cluster_kind mr_spark_cluster;

/* The slots to plan for when nothing tells how many will come. */
static inline uint32_t mr_cluster_guess_slots(const mr_settings *settings) {
    enum { SLOTS_IF_UNKNOWN = 16 };
    return settings->slots ? 0 : SLOTS_IF_UNKNOWN;
}

/* Whether workers that come over TCP keep their map output, by default or as --shuffle says. */
static inline bool mr_cluster_shuffles_by_network(const mr_settings *settings, bool by_default) {
    if (settings->shuffle) return strcmp(settings->shuffle, "network") == 0;
    return by_default && !settings->incremental;
}

/* The error for an --on that is misspelt. */
static inline mr_status mr_refuse_cluster(const mr_settings *settings, mr_error *err) {
    return mr_error_set(err, MR_USAGE, "--on %s: give slurm, spark, ssh:HOST,... or ssh:@FILE",
                        settings->on);
}
