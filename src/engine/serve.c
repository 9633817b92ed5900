/* The coordinator's event loop: serves workers until the job is over or is stopped. */
#include "engine/job_run.h"

#include "base/log.h"
#include "base/units.h"
#include "coordinator/briefing.h"
#include "coordinator/server.h"
#include "engine/interrupt.h"
#include "engine/launcher.h"
#include "engine/local_worker.h"
#include "engine/spark.h"
#include "rpc/socket.h"
#include "rpc/tcp.h"
#include "storage/folder.h"

#include <stdlib.h>
#include <unistd.h>

static mr_status listen_at(mr_job_run *run, const char *address, mr_error *err) {
    MR_TRY(mr_socket_listen(address, &run->listeners[run->listener_count], err));
    run->listener_count++;
    return MR_OK;
}

static mr_status listen_on_tcp(mr_job_run *run, const char *address, mr_error *err) {
    mr_endpoint at;
    MR_TRY(mr_endpoint_parse(address, &at, err));
    MR_TRY(mr_tcp_listen(&at, &run->tcp_listener, err));
    mr_endpoint bound = mr_tcp_near_end(run->tcp_listener);
    run->tcp_address = mr_endpoint_text(&bound);
    return MR_OK;
}

mr_status mr_run_listen(mr_job_run *run, mr_error *err) {
    if (run->settings->sequential) return MR_OK;
    run->control_address = mr_private_address();
    MR_TRY(listen_at(run, run->control_address, err));
    const char *address = run->settings->listen;
    if (run->secret) return listen_on_tcp(run, address ? address : ":0", err);
    return address ? listen_at(run, address, err) : MR_OK;
}

mr_status mr_run_brief(mr_job_run *run, mr_error *err) {
    const mr_settings *settings = run->settings;
    if (!run->secret) return MR_OK;
    bool lends_scratch = settings->scratch && run->plan.job.network_shuffle;
    char *scratch =
        lends_scratch ? mr_path_from(run->working_folder, settings->scratch) : mr_strdup("");
    mr_status status =
        mr_briefing_make(&run->plan, &run->folder, settings, scratch, &run->briefing, err);
    mr_endpoint bound = mr_tcp_near_end(run->tcp_listener);
    run->briefing->listens_widely = mr_endpoint_is_wildcard(&bound);
    free(scratch);
    return status;
}

void mr_run_stop_listening(mr_job_run *run) {
    while (run->listener_count > 0) mr_socket_close_listener(run->listeners[--run->listener_count]);
    if (run->tcp_address) close(run->tcp_listener);
    free(run->tcp_address);
    run->tcp_address = NULL;
}

static void listen_for_workers(mr_job_run *run, mr_server *server) {
    for (size_t i = 0; i < run->listener_count; i++) mr_server_listen(server, run->listeners[i]);
    if (run->secret) mr_server_listen_on_tcp(server, run->tcp_listener, run->secret);
}

/* The workers that the coordinator starts itself: one of these, or none. */
typedef struct {
    mr_local_worker local;
    mr_launcher *launcher;
    mr_spark *spark;
} crew;

static mr_status launch(mr_job_run *run, mr_loop *loop, mr_launcher **out, mr_error *err) {
    size_t count = run->launch.hosts.count;
    mr_log("listening at %s, and launching %zu worker%s", run->tcp_address, count,
           mr_plural(count));
    if (mr_settings_are_on(run->settings, "slurm") && run->plan.job.network_shuffle)
        mr_log("map output stays on the nodes' disks, so if Slurm ends this job early, --resume on "
               "other nodes runs every map again; to keep it in DIR, leave out %s",
               run->settings->shuffle ? "--shuffle and --scratch" : "--scratch");
    mr_endpoint bound = mr_tcp_near_end(run->tcp_listener);
    return mr_launcher_new(run->settings, &run->launch, &bound, loop, out, err);
}

static mr_status call_for_workers(mr_job_run *run, mr_loop *loop, crew *own, mr_error *err) {
    if (run->dispatcher.over) return MR_OK;
    if (mr_workers_are_launched(run->settings)) return launch(run, loop, &own->launcher, err);
    if (mr_settings_are_on(run->settings, "spark"))
        return mr_spark_start(run, loop, &own->spark, err);
    if (run->settings->listen)
        mr_log("waiting for workers at %s", run->secret ? run->tcp_address : run->settings->listen);
    return MR_OK;
}

static mr_status turn_until_over(mr_job_run *run, mr_loop *loop, const mr_server *server, crew *own,
                                 mr_error *err) {
    mr_dispatcher *dispatcher = &run->dispatcher;
    for (;;) {
        MR_TRY(mr_run_checkpoint(run, err));
        if (dispatcher->over) return MR_OK;
        if (loop->stop_signal || dispatcher->asked_to_stop)
            return mr_error_set(err, MR_STOPPED, "stopped");
        MR_TRY(mr_server_check(server, err));
        if (own->spark) MR_TRY(mr_spark_tend(own->spark, err));
        uint64_t wake_at_ms = MR_MIN(dispatcher->wake_at_ms, run->status_due_ms);
        if (own->launcher)
            MR_TRY(mr_launcher_tend(own->launcher, dispatcher->accepted, &wake_at_ms, err));
        else if (!mr_workers_are_elsewhere(run->settings))
            MR_TRY(mr_local_worker_tend(&own->local, dispatcher, err));
        mr_loop_turn(loop, wake_at_ms);
        /* After the sockets, so that a coordinator that was paused hears its workers first. */
        if (mr_now_ms() >= dispatcher->wake_at_ms) mr_dispatcher_tick(dispatcher);
    }
}

static mr_status serve(mr_job_run *run, mr_loop *loop, mr_error *err) {
    crew own = {.local = {run->control_address, run->budget, run->settings->attempts}};
    mr_server *server = mr_server_new(loop, &run->dispatcher);
    listen_for_workers(run, server);
    mr_status status = call_for_workers(run, loop, &own, err);
    if (status == MR_OK) status = turn_until_over(run, loop, server, &own, err);
    if (status == MR_OK) status = mr_run_publish(run, err);
    /* After a signal, workers that others started stay for a successor. */
    bool signalled = status == MR_STOPPED && loop->stop_signal;
    if (!signalled || own.launcher) mr_server_dismiss(server, status);
    mr_launcher_free(own.launcher); /* While the server can still tell latecomers the outcome. */
    mr_server_free(server);
    mr_run_stop_listening(run);
    mr_local_worker_stop(&own.local);
    mr_spark_free(own.spark);
    if (status == MR_STOPPED) {
        mr_run_conclude(run, err);
        mr_interrupt_exit(signalled ? loop->stop_signal : SIGTERM);
    }
    return status;
}

mr_status mr_run_on_workers(mr_job_run *run, mr_error *err) {
    mr_loop loop;
    mr_status status = mr_loop_open(&loop, err);
    if (status == MR_OK) status = serve(run, &loop, err);
    mr_loop_close(&loop);
    return status;
}
