/* The coordinator's event loop: serves workers until the job is over or is stopped. */
#include "session/job_run.h"

#include "base/folder.h"
#include "base/log.h"
#include "base/units.h"
#include "cluster/spark/spark.h"
#include "coordinator/briefing.h"
#include "coordinator/server.h"
#include "rpc/tcp.h"
#include "session/interrupt.h"

#include <stdlib.h>

mr_status mr_run_brief(mr_job_run *run, mr_error *err) {
    const mr_settings *settings = run->settings;
    if (!run->session->crew.secret) return MR_OK;
    bool lends_scratch = settings->scratch && run->plan.job.network_shuffle;
    char *scratch =
        lends_scratch ? mr_path_from(run->working_folder, settings->scratch) : mr_strdup("");
    mr_status status =
        mr_briefing_make(&run->plan, &run->folder, settings, scratch, &run->briefing, err);
    mr_endpoint bound = mr_tcp_near_end(run->session->crew.tcp_listener);
    run->briefing->listens_widely = mr_endpoint_is_wildcard(&bound);
    free(scratch);
    return status;
}

static void listen_for_workers(const mr_crew *crew, mr_server *server) {
    for (size_t i = 0; i < crew->listener_count; i++) mr_server_listen(server, crew->listeners[i]);
    if (crew->secret) mr_server_listen_on_tcp(server, crew->tcp_listener, crew->secret);
}

static mr_status launch(const mr_job_run *run, mr_crew *crew, mr_error *err) {
    size_t count = crew->launch.hosts.count;
    mr_note("listening at %s, and launching %zu worker%s", crew->tcp_address, count,
            mr_plural(count));
    if (mr_settings_are_on(run->settings, "slurm") && run->plan.job.network_shuffle)
        mr_log("map output stays on the nodes' disks, so if Slurm ends this job early, --resume on "
               "other nodes runs every map again; to keep it in DIR, leave out %s",
               run->settings->shuffle ? "--shuffle and --scratch" : "--scratch");
    mr_endpoint bound = mr_tcp_near_end(crew->tcp_listener);
    return mr_launcher_new(run->settings, &crew->launch, &bound, &crew->loop, &crew->launcher, err);
}

/* A later step keeps the local worker, unless it needs the memory for fewer slots. */
static void fit_local_worker(const mr_job_run *run, mr_crew *crew) {
    if (crew->local.budget.slots != run->budget.slots) mr_local_worker_stop(&crew->local);
    crew->local = (mr_local_worker){crew->control_address, run->budget, run->settings->attempts,
                                    crew->local.pid};
}

static mr_status call_for_workers(mr_job_run *run, mr_crew *crew, mr_spark **spark, mr_error *err) {
    if (run->dispatcher.over) return MR_OK;
    fit_local_worker(run, crew);
    if (mr_settings_are_on(run->settings, "spark"))
        return mr_spark_start(run, &crew->loop, spark, err);
    if (crew->was_called) return MR_OK;
    crew->was_called = true;
    if (mr_workers_are_launched(run->settings)) return launch(run, crew, err);
    if (run->settings->listen)
        mr_log("waiting for workers at %s",
               crew->secret ? crew->tcp_address : run->settings->listen);
    return MR_OK;
}

static mr_status turn_until_over(mr_job_run *run, mr_crew *crew, mr_server *server, mr_spark *spark,
                                 mr_error *err) {
    mr_dispatcher *dispatcher = &run->dispatcher;
    for (;;) {
        MR_TRY(mr_run_checkpoint(run, err));
        if (dispatcher->over) return MR_OK;
        if (crew->loop.stop_signal || crew->asked_to_stop || dispatcher->asked_to_stop)
            return mr_error_set(err, MR_STOPPED, "stopped");
        MR_TRY(mr_server_check(server, err));
        if (spark) MR_TRY(mr_spark_tend(spark, err));
        uint64_t wake_at_ms = MR_MIN(dispatcher->wake_at_ms, run->status_due_ms);
        if (crew->launcher)
            MR_TRY(mr_launcher_tend(crew->launcher, run->session->accepted + dispatcher->accepted,
                                    &wake_at_ms, err));
        else if (!mr_workers_are_elsewhere(run->settings))
            MR_TRY(mr_local_worker_tend(&crew->local, dispatcher, err));
        mr_server_turn(server, wake_at_ms);
        /* After the sockets, so that a coordinator that was paused hears its workers first. */
        if (mr_now_ms() >= dispatcher->wake_at_ms) mr_dispatcher_tick(dispatcher);
    }
}

static void dismiss(mr_crew *crew, mr_server *server, mr_status outcome) {
    /* After a signal, workers that others started stay for a successor. */
    bool signalled = outcome == MR_STOPPED && crew->loop.stop_signal;
    if (!signalled || crew->launcher) mr_server_dismiss(server, outcome, crew->returning);
    mr_launcher_free(crew->launcher); /* While the server can still tell latecomers the outcome. */
    crew->launcher = NULL;
}

void mr_dismiss_waiting_workers(mr_crew *crew, mr_status outcome) {
    if (!crew->was_called || crew->listener_count == 0) return;
    mr_dispatcher idle = {0};
    mr_loop_take_signals(&crew->loop);
    mr_server *server = mr_server_new(&crew->loop, &idle);
    listen_for_workers(crew, server);
    dismiss(crew, server, outcome);
    mr_server_free(server);
    mr_crew_disband(crew);
    mr_loop_return_signals(&crew->loop);
}

static mr_status serve(mr_job_run *run, mr_crew *crew, mr_error *err) {
    mr_server *server = mr_server_new(&crew->loop, &run->dispatcher);
    mr_spark *spark = NULL;
    listen_for_workers(crew, server);
    mr_status status = call_for_workers(run, crew, &spark, err);
    if (status == MR_OK) status = turn_until_over(run, crew, server, spark, err);
    if (status == MR_OK) status = mr_run_publish(run, err);
    bool is_the_end = status != MR_OK || !run->place || run->place->is_last;
    if (is_the_end)
        dismiss(crew, server, status);
    else if (run->dispatcher.worker_count > 0)
        crew->returning = run->dispatcher.live_workers;
    crew->asked_to_stop |= run->dispatcher.asked_to_stop;
    run->session->accepted += run->dispatcher.accepted;
    mr_server_free(server);
    if (is_the_end) mr_crew_disband(crew);
    mr_spark_free(spark);
    if (status == MR_STOPPED) {
        mr_run_conclude(run, err);
        mr_interrupt_exit(crew->loop.stop_signal ? crew->loop.stop_signal : SIGTERM);
    }
    return status;
}

mr_status mr_run_on_workers(mr_job_run *run, mr_error *err) {
    mr_crew *crew = &run->session->crew;
    if (crew->loop.base)
        mr_loop_take_signals(&crew->loop);
    else
        MR_TRY(mr_loop_open(&crew->loop, err));
    mr_status status = serve(run, crew, err);
    mr_loop_return_signals(&crew->loop);
    return status;
}
