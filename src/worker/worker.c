#include "worker/worker.h"

#include "base/units.h"
#include "rpc/socket.h"
#include "worker/slots.h"

enum { FIRST_RETRY_MS = 5, LONGEST_RETRY_MS = 100 };

/* One connection to one coordinator. Nothing outlives it, so a successor finds a new worker. */
typedef struct {
    const mr_worker_options *options;
    mr_connection *coordinator;
    mr_slots *slots;
    bool over;
    mr_error *outcome;
} session;

static void send_request(void *owner, const mr_request *request) {
    mr_connection_send(((session *)owner)->coordinator, request);
}

static void take_job(session *self, mr_job job) {
    if (!*job.builtin && !*job.plugin && self->options->plugin)
        job.plugin = (char *)self->options->plugin;
    mr_slots_take(self->slots, MR_REPLY(JOB, .job = &job));
}

static void take_reply(void *owner, const void *message) {
    session *self = owner;
    const mr_reply *reply = message;
    switch (reply->answer_case) {
    case MR__REPLY__ANSWER_REGISTERED: mr_slots_offer(self->slots); return;
    case MR__REPLY__ANSWER_JOB: take_job(self, *reply->job); return;
    case MR__REPLY__ANSWER_REFUSED:
        mr_error_set(self->outcome, MR_FAILED, "the coordinator refused this worker: %s",
                     reply->refused);
        break;
    case MR__REPLY__ANSWER_EXIT:
        if (reply->exit == MR_STOPPED)
            mr_error_set(self->outcome, MR_STOPPED, "the job was stopped");
        else if (reply->exit != MR_OK)
            mr_error_set(self->outcome, MR_FAILED, "the job failed; its coordinator says why");
        break;
    default: mr_slots_take(self->slots, reply); return;
    }
    self->over = true;
}

static void notice_hangup(void *owner, const mr_error *why) {
    session *self = owner;
    if (!self->over) *self->outcome = *why;
    self->over = true;
}

static const mr_connection_handler COORDINATOR_HANDLER = {&mr__reply__descriptor, take_reply,
                                                          notice_hangup};

static mr_status stopped(mr_error *err) {
    return mr_error_set(err, MR_STOPPED, "stopped by a signal");
}

static void work(session *self, mr_loop *loop) {
    for (uint64_t heartbeat_at_ms = mr_now_ms() + MR_HEARTBEAT_MS; !self->over;) {
        mr_loop_turn(loop, heartbeat_at_ms);
        if (loop->stop_signal) {
            send_request(self, MR_REQUEST(LEAVE, .leave = true));
            stopped(self->outcome);
            return;
        }
        if (loop->child_ended) mr_slots_reap(self->slots);
        loop->child_ended = false;
        if (mr_now_ms() >= heartbeat_at_ms) {
            mr_slots_send_heartbeat(self->slots);
            heartbeat_at_ms = mr_now_ms() + MR_HEARTBEAT_MS;
        }
    }
}

static mr_status run_session(const mr_worker_options *options, mr_loop *loop, int fd,
                             mr_error *err) {
    session self = {.options = options, .outcome = err};
    err->code = MR_OK;
    self.coordinator = mr_connection_new(loop, fd, &COORDINATOR_HANDLER, &self);
    self.slots = mr_slots_new(loop, &options->budget, send_request, &self);
    Mr__Register introduction = mr_introduction(options->budget.slots);
    send_request(&self, MR_REQUEST(REGISTER_WORKER, .register_worker = &introduction));
    work(&self, loop);
    mr_slots_free(self.slots);
    mr_connection_free(self.coordinator);
    return err->code;
}

/* There is no event for "someone now listens there", so this is the one place that retries. */
static mr_status find_coordinator(const char *address, uint64_t patience_ms, mr_loop *loop, int *fd,
                                  mr_error *err) {
    uint64_t deadline_ms = mr_now_ms() + patience_ms;
    for (uint64_t pause_ms = FIRST_RETRY_MS; mr_socket_connect(address, fd, err) != MR_OK;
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
                                    mr_error *err) {
    for (uint64_t patience_ms = options->join_patience_ms;;
         patience_ms = options->rejoin_patience_ms) {
        int fd;
        MR_TRY(find_coordinator(options->address, patience_ms, loop, &fd, err));
        if (run_session(options, loop, fd, err) != MR_CLOSED) return err->code;
    }
}

mr_status mr_worker_run(const mr_worker_options *options, mr_error *err) {
    mr_loop loop;
    mr_status status = mr_loop_open(&loop, err);
    if (status == MR_OK) status = serve_coordinators(options, &loop, err);
    mr_loop_close(&loop);
    return status;
}
