/* The coordinator's event loop: serves workers until the job is over or is stopped. */
#include "engine/job_run.h"

#include "base/log.h"
#include "base/units.h"
#include "coordinator/server.h"
#include "engine/interrupt.h"
#include "engine/local_worker.h"
#include "rpc/socket.h"

static mr_status listen_for_workers(mr_job_run *run, mr_server *server, mr_error *err) {
    const mr_settings *settings = run->settings;
    MR_TRY(mr_server_listen(server, run->control_address, err));
    if (!settings->listen) return MR_OK;
    MR_TRY(mr_server_listen(server, settings->listen, err));
    if (!run->dispatcher.over) mr_log("waiting for workers at %s", settings->listen);
    return MR_OK;
}

static mr_status turn_until_over(mr_job_run *run, mr_loop *loop, const mr_server *server,
                                 mr_local_worker *worker, mr_error *err) {
    mr_dispatcher *dispatcher = &run->dispatcher;
    for (;;) {
        MR_TRY(mr_run_checkpoint(run, err));
        if (dispatcher->over) return MR_OK;
        if (loop->stop_signal || dispatcher->asked_to_stop)
            return mr_error_set(err, MR_STOPPED, "stopped");
        MR_TRY(mr_server_check(server, err));
        if (!run->settings->listen) MR_TRY(mr_local_worker_tend(worker, dispatcher, err));
        mr_loop_turn(loop, MR_MIN(dispatcher->wake_at_ms, run->status_due_ms));
        /* After the sockets, so that a coordinator that was paused hears its workers first. */
        if (mr_now_ms() >= dispatcher->wake_at_ms) mr_dispatcher_tick(dispatcher);
    }
}

static mr_status serve(mr_job_run *run, mr_loop *loop, mr_error *err) {
    mr_local_worker worker = {run->control_address, run->budget, run->settings->attempts};
    mr_server *server = mr_server_new(loop, &run->dispatcher);
    mr_status status = listen_for_workers(run, server, err);
    if (status == MR_OK) status = turn_until_over(run, loop, server, &worker, err);
    if (status == MR_OK) status = mr_run_publish(run, err);
    /* After a signal, workers that others started stay for a successor. */
    bool signalled = status == MR_STOPPED && loop->stop_signal;
    if (!signalled) mr_server_dismiss(server, status);
    mr_server_free(server);
    mr_local_worker_stop(&worker);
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
