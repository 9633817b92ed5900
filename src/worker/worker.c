#include "worker/worker.h"

#include "base/log.h"
#include "base/units.h"
#include "rpc/socket.h"
#include "rpc/tcp.h"
#include "worker/launched.h"
#include "worker/membership.h"

enum { FIRST_RETRY_MS = 5, LONGEST_RETRY_MS = 100 };

static mr_status stopped(mr_error *err) {
    return mr_error_set(err, MR_STOPPED, "stopped by a signal");
}

static mr_status dial(const mr_worker_options *options, mr_link *link, mr_error *err) {
    *link = (mr_link){0};
    if (!mr_is_tcp(options->address)) return mr_socket_connect(options->address, &link->fd, err);
    mr_endpoint to;
    MR_TRY(mr_endpoint_parse(options->address, &to, err));
    return mr_tcp_dial(&to, options->secret, link, err);
}

/* There is no event for "someone now listens there", so this is the one place that retries. */
static mr_status find_coordinator(const mr_worker_options *options, uint64_t patience_ms,
                                  mr_loop *loop, mr_link *link, mr_error *err) {
    uint64_t deadline_ms = mr_now_ms() + patience_ms;
    for (uint64_t pause_ms = FIRST_RETRY_MS; dial(options, link, err) != MR_OK;
         pause_ms = MR_MIN(2 * pause_ms, LONGEST_RETRY_MS)) {
        if (err->code != MR_CLOSED) return err->code;
        if (mr_now_ms() >= deadline_ms)
            return mr_wrap(err, "found no coordinator in %g s", (double)patience_ms / 1000);
        mr_loop_turn(loop, mr_now_ms() + pause_ms);
        if (loop->stop_signal) return stopped(err);
    }
    return MR_OK;
}

static mr_status serve_coordinators(const mr_worker_options *options, mr_loop *loop,
                                    mr_local_folder *local, mr_error *err) {
    for (uint64_t patience_ms = options->join_patience_ms;;
         patience_ms = options->rejoin_patience_ms) {
        mr_link link;
        MR_TRY(find_coordinator(options, patience_ms, loop, &link, err));
        if (mr_work_for_coordinator(options, loop, link, local, err) != MR_CLOSED) return err->code;
        if (options->secret && !options->attached)
            mr_log("lost the coordinator (%s); looking for it for %g s", err->message,
                   (double)options->rejoin_patience_ms / 1000);
        mr_loop_turn(loop, 0); /* One may have come while it cleared up. */
        if (loop->stop_signal) return stopped(err);
    }
}

mr_status mr_worker_run(const mr_worker_options *options, mr_error *err) {
    mr_loop loop;
    mr_local_folder local = {0};
    mr_status status = mr_loop_open(&loop, err);
    bool has_parent = options->attached && options->secret && !options->is_batch_job;
    struct event *parent_watch = status == MR_OK && has_parent ? mr_parent_watch_new(&loop) : NULL;
    if (status == MR_OK) status = serve_coordinators(options, &loop, &local, err);
    if (parent_watch) event_free(parent_watch);
    mr_local_folder_close(&local, options->attached || status != MR_CLOSED);
    mr_loop_close(&loop);
    return status == MR_FINISHED ? MR_OK : status;
}
