#include "cluster/pool.h"

#include "base/folder.h"
#include "base/process.h"
#include "base/units.h"
#include "cluster/cluster.h"
#include "cluster/stage_setup.h"
#include "rpc/socket.h"

#include <stdlib.h>

enum { BACKOFF_MS = 50, BACKUP_MS = 1000, SET_ASIDE_MS = 60000, LOSSES_PER_ATTEMPT = 4 };

struct mr_pool {
    mr_cluster *cluster;
    uint64_t run_id;
    mr_loop loop;
    char *control_address;
    mr_server *server;                        /* NULL unless it is listening. */
    uint64_t accepted_tasks, dropped_workers; /* In the stages that have ended. */
    int stop_signal;
    bool is_dismissed;
};

/* NULL if --on names no cluster. */
static const mr_cluster_kind *choose_kind(const mr_settings *settings) {
    const struct {
        const char *name;
        const mr_cluster_kind *kind;
    } named[] = {{"slurm", getenv("SLURM_JOB_ID") ? &mr_slurm_cluster : &mr_batch_cluster},
                 {"ssh", &mr_ssh_cluster},
                 {"spark", &mr_spark_cluster}};

    if (settings->launch) return &mr_launch_cluster;
    if (settings->on) {
        mr_bytes name = {settings->on, strcspn(settings->on, ":")};
        for (size_t i = 0; i < MR_COUNT(named); i++)
            if (mr_bytes_equal(name, mr_str(named[i].name))) return named[i].kind;
        return NULL;
    }
    if (settings->listen) return &mr_external_cluster;
    return settings->sequential ? &mr_sequential_cluster : &mr_local_cluster;
}

mr_pool_traits mr_pool_traits_for(const mr_settings *settings) {
    const mr_cluster_kind *kind = choose_kind(settings);
    /* So that the unknown name is the error, and not an option that goes with it. */
    return (kind ? kind : &mr_launch_cluster)->traits(settings);
}

static mr_sched_options usual_scheduling(const mr_settings *settings, bool is_remote) {
    uint32_t attempts = (uint32_t)settings->attempts;
    /* Workers elsewhere come and go for reasons that have nothing to do with their tasks. */
    mr_sched_options options = {.max_failures = attempts,
                                .max_reduce_failures = (uint32_t)settings->dialect.reduce_attempts,
                                .max_losses = is_remote ? LOSSES_PER_ATTEMPT * attempts : attempts,
                                .backoff_ms = BACKOFF_MS,
                                .lease_ms = MR_LEASE_MS,
                                .poll_ms = MR_LEASE_MS};
    if (settings->dialect.reissue_ms) {
        options.reissue_ms = settings->dialect.reissue_ms;
        options.losers_run_on = true;
    } else {
        options.timeout_ms = settings->task_timeout_ms;
        options.set_aside_ms = SET_ASIDE_MS;
        options.backup_ms = settings->no_backups ? 0 : BACKUP_MS;
    }
    return options;
}

mr_status mr_pool_open(const mr_settings *settings, mr_pool **out, mr_error *err) {
    *out = NULL;
    const mr_cluster_kind *kind = choose_kind(settings);
    if (!kind) return mr_refuse_cluster(settings, err);
    mr_pool *pool = MR_NEW(mr_pool);
    pool->run_id = mr_random();
    mr_pool_traits traits = kind->traits(settings);
    pool->cluster = mr_alloc(1, kind->size);
    *pool->cluster = (mr_cluster){.kind = kind,
                                  .settings = settings,
                                  .traits = traits,
                                  .scheduling = usual_scheduling(settings, traits.is_remote)};
    mr_status status = kind->open(pool->cluster, err);
    if (status == MR_OK)
        *out = pool;
    else
        mr_pool_free(pool);
    return status;
}

const mr_pool_traits *mr_pool_traits_of(const mr_pool *pool) {
    return &pool->cluster->traits;
}

mr_sched_options mr_pool_scheduling(const mr_pool *pool) {
    return pool->cluster->scheduling;
}

mr_status mr_pool_listen(mr_pool *pool, mr_error *err) {
    assert(!pool->is_dismissed);
    const mr_cluster *cluster = pool->cluster;
    if (cluster->traits.runs_in_process || pool->loop.base) return MR_OK;
    mr_status status = mr_loop_open(&pool->loop, err);
    if (pool->loop.base) mr_loop_return_signals(&pool->loop);
    MR_TRY(status);
    pool->control_address = mr_private_address();
    mr_server_options options = {.control_address = pool->control_address,
                                 .address = cluster->address,
                                 .secret = cluster->secret,
                                 .expects_many = cluster->traits.is_remote};
    return mr_server_open(&pool->loop, &options, &pool->server, err);
}

const char *mr_pool_control_address(const mr_pool *pool) {
    return pool->control_address;
}

static mr_status fill_in_setup(const mr_pool *pool, const mr_pool_work *work, mr_stage_setup *setup,
                               mr_error *err) {
    const mr_pool_traits *traits = &pool->cluster->traits;
    const mr_settings *settings = work->dispatcher->settings;
    if (!traits->is_remote) {
        setup->slots = work->budget.slots;
        setup->task_memory = work->budget.task_memory;
    }
    if (traits->uses_tcp) {
        mr_endpoint bound = mr_server_tcp_endpoint(pool->server);
        setup->listens_widely = mr_endpoint_is_wildcard(&bound);
    }
    if (traits->shuffles_by_network && settings->scratch)
        setup->scratch = mr_path_from(setup->job->working_folder, settings->scratch);
    if (!traits->needs_shared_folder) return MR_OK;
    return mr_stage_setup_export(setup, work->dispatcher->ledger->plan, work->folder, settings,
                                 pool->run_id, err);
}

static void note_stop(mr_pool *pool, const mr_dispatcher *dispatcher) {
    if (pool->loop.stop_signal)
        pool->stop_signal = pool->loop.stop_signal;
    else if (dispatcher->asked_to_stop)
        pool->stop_signal = SIGTERM;
}

static mr_status turn_until_over(mr_pool *pool, mr_cluster_stage *stage, mr_error *err) {
    mr_cluster *cluster = pool->cluster;
    const mr_pool_work *work = stage->work;
    mr_dispatcher *dispatcher = work->dispatcher;
    for (;;) {
        uint64_t wake_at_ms = MR_NEVER;
        MR_TRY(work->checkpoint(work->owner, &wake_at_ms, err));
        if (dispatcher->over) return MR_OK;
        note_stop(pool, dispatcher);
        if (pool->stop_signal) return mr_error_set(err, MR_STOPPED, "stopped");
        stage->accepted_tasks = pool->accepted_tasks + dispatcher->accepted;
        stage->dropped_workers = pool->dropped_workers + dispatcher->dropped_workers;
        if (cluster->kind->tend) MR_TRY(cluster->kind->tend(cluster, stage, &wake_at_ms, err));
        if (!pool->server) continue;
        MR_TRY(mr_server_turn(pool->server, MR_MIN(wake_at_ms, dispatcher->wake_at_ms), err));
        /* After the sockets, so that a coordinator that was paused hears its workers first. */
        if (mr_now_ms() >= dispatcher->wake_at_ms) mr_dispatcher_tick(dispatcher);
    }
}

static mr_status run_stage(mr_pool *pool, mr_cluster_stage *stage, mr_error *err) {
    mr_cluster *cluster = pool->cluster;
    const mr_cluster_kind *kind = cluster->kind;
    mr_dispatcher *dispatcher = stage->work->dispatcher;
    dispatcher->setup = stage->setup;
    dispatcher->narrates = cluster->traits.is_remote;
    if (pool->server) {
        mr_loop_take_signals(&pool->loop);
        mr_server_begin_stage(pool->server, dispatcher);
    }
    mr_status status = kind->begin_stage ? kind->begin_stage(cluster, stage, err) : MR_OK;
    if (status == MR_OK) status = turn_until_over(pool, stage, err);
    if (kind->end_stage) kind->end_stage(cluster, stage);
    if (pool->server) {
        mr_server_end_stage(pool->server);
        mr_loop_return_signals(&pool->loop);
    }
    dispatcher->setup = NULL;
    pool->accepted_tasks += dispatcher->accepted;
    pool->dropped_workers += dispatcher->dropped_workers;
    note_stop(pool, dispatcher); /* One that came too late for this stage stops the next. */
    return status;
}

mr_status mr_pool_serve(mr_pool *pool, const mr_pool_work *work, mr_error *err) {
    assert(!pool->is_dismissed);
    assert(pool->server || pool->cluster->traits.runs_in_process);
    if (work->dispatcher->over) return work->checkpoint(work->owner, &(uint64_t){MR_NEVER}, err);
    mr_cluster_stage stage = {.work = work,
                              .setup = mr_stage_setup_new(work->dispatcher->ledger->plan),
                              .loop = pool->server ? &pool->loop : NULL,
                              .server = pool->server,
                              .control_address = pool->control_address};
    mr_status status = fill_in_setup(pool, work, stage.setup, err);
    if (status == MR_OK) status = run_stage(pool, &stage, err);
    mr_stage_setup_free(stage.setup);
    return status;
}

int mr_pool_stop_signal(const mr_pool *pool) {
    return pool->stop_signal;
}

void mr_pool_dismiss(mr_pool *pool, mr_status outcome) {
    mr_cluster *cluster = pool->cluster;
    if (pool->is_dismissed) return;
    pool->is_dismissed = true;
    bool keeps_workers = cluster->lends_workers && outcome == MR_STOPPED && pool->loop.stop_signal;
    if (pool->server) mr_loop_take_signals(&pool->loop);
    if (pool->server && !keeps_workers) mr_server_dismiss(pool->server, outcome);
    /* While the server can still tell latecomers the outcome. */
    if (cluster->kind->stop) cluster->kind->stop(cluster);
    if (!pool->server) return;
    mr_server_close(pool->server);
    pool->server = NULL;
    mr_loop_return_signals(&pool->loop);
}

void mr_pool_abandon(const mr_pool *pool) {
    const mr_cluster *cluster = pool->cluster;
    if (cluster->kind->abandon) cluster->kind->abandon(cluster);
}

void mr_pool_free(mr_pool *pool) {
    if (!pool) return;
    mr_pool_dismiss(pool, MR_FAILED);
    if (pool->loop.base) mr_loop_take_signals(&pool->loop); /* Closing returns them. */
    mr_loop_close(&pool->loop);
    if (pool->cluster->kind->free) pool->cluster->kind->free(pool->cluster);
    mr_secret_free(pool->cluster->secret);
    free(pool->cluster);
    free(pool->control_address);
    free(pool);
}
