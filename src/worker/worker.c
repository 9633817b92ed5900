#include "worker/worker.h"

#include "base/units.h"
#include "rpc/socket.h"
#include "worker/slots.h"

typedef struct {
    const mr_worker_options *options;
    mr_loop loop;
    mr_connection *coordinator;
    mr_slots *slots;
    bool over;
    mr_error *outcome;
} worker;

static void send_request(void *owner, const mr_request *request) {
    mr_connection_send(((worker *)owner)->coordinator, request);
}

static void take_reply(void *owner, const void *message) {
    worker *self = owner;
    const mr_reply *reply = message;
    switch (reply->answer_case) {
    case MR__REPLY__ANSWER_REGISTERED: mr_slots_offer(self->slots); break;
    case MR__REPLY__ANSWER_REFUSED:
        mr_error_set(self->outcome, MR_FAILED, "the coordinator refused this worker: %s",
                     reply->refused);
        self->over = true;
        break;
    case MR__REPLY__ANSWER_EXIT: self->over = true; break;
    default: mr_slots_take(self->slots, reply);
    }
}

static void notice_hangup(void *owner, const mr_error *why) {
    worker *self = owner;
    if (!self->over) *self->outcome = *why;
    self->over = true;
}

static const mr_connection_handler COORDINATOR_HANDLER = {&mr__reply__descriptor, take_reply,
                                                          notice_hangup};

static mr_status join(worker *self, mr_error *err) {
    int fd;
    MR_TRY(mr_socket_connect(self->options->address, &fd, err));
    self->coordinator = mr_connection_new(&self->loop, fd, &COORDINATOR_HANDLER, self);
    self->slots = mr_slots_new(&self->loop, &self->options->budget, send_request, self);
    Mr__Register introduction = MR__REGISTER__INIT;
    introduction.version = MR_PROTOCOL_VERSION;
    introduction.slots = self->options->budget.slots;
    send_request(self, MR_REQUEST(REGISTER_WORKER, .register_worker = &introduction));
    return MR_OK;
}

static void serve(worker *self) {
    for (uint64_t heartbeat_at_ms = mr_now_ms() + MR_HEARTBEAT_MS; !self->over;) {
        mr_loop_turn(&self->loop, heartbeat_at_ms);
        if (self->loop.stop_signal) {
            send_request(self, MR_REQUEST(LEAVE, .leave = true));
            mr_error_set(self->outcome, MR_STOPPED, "stopped by a signal");
            return;
        }
        if (self->loop.child_ended) mr_slots_reap(self->slots);
        self->loop.child_ended = false;
        if (mr_now_ms() >= heartbeat_at_ms) {
            mr_slots_send_heartbeat(self->slots);
            heartbeat_at_ms = mr_now_ms() + MR_HEARTBEAT_MS;
        }
    }
}

mr_status mr_worker_run(const mr_worker_options *options, mr_error *err) {
    worker self = {.options = options, .outcome = err};
    err->code = MR_OK;
    if (mr_loop_open(&self.loop, err) == MR_OK && join(&self, err) == MR_OK) serve(&self);
    mr_connection_free(self.coordinator);
    mr_slots_free(self.slots);
    mr_loop_close(&self.loop);
    return err->code;
}
