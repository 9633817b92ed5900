/* The coordinator's event loop: serves workers until the job is over or is interrupted. */
#include "engine/job_run.h"

#include "base/units.h"
#include "coordinator/server.h"
#include "engine/interrupt.h"
#include "engine/local_worker.h"
#include "rpc/socket.h"

#include <stdlib.h>

static mr_status turn_until_over(mr_job_run *run, mr_loop *loop, mr_local_worker *worker,
                                 mr_error *err) {
    mr_dispatcher *dispatcher = &run->dispatcher;
    while (!dispatcher->over) {
        if (loop->stop_signal) return mr_error_set(err, MR_STOPPED, "interrupted");
        MR_TRY(mr_local_worker_tend(worker, dispatcher, err));
        mr_loop_turn(loop, dispatcher->wake_at_ms);
        /* After the sockets, so that a coordinator that was paused hears its workers first. */
        if (mr_now_ms() >= dispatcher->wake_at_ms) mr_dispatcher_tick(dispatcher);
    }
    return MR_OK;
}

mr_status mr_run_on_workers(mr_job_run *run, mr_error *err) {
    char *address = mr_private_address();
    mr_local_worker worker = {address, run->budget, run->settings->attempts};
    mr_loop loop = {0};
    mr_server *server = NULL;
    mr_status status = mr_loop_open(&loop, err);
    if (status == MR_OK) status = mr_server_open(&loop, address, &run->dispatcher, &server, err);
    if (status == MR_OK) status = turn_until_over(run, &loop, &worker, err);
    if (status == MR_OK) status = mr_run_publish(run, err);
    mr_server_close(server);
    mr_local_worker_stop(&worker);
    if (status == MR_STOPPED) mr_interrupt_exit(loop.stop_signal);
    mr_loop_close(&loop);
    free(address);
    return status;
}
