#include "worker/worker.h"

#include "base/log.h"
#include "base/units.h"
#include "rpc/socket.h"
#include "worker/join.h"
#include "worker/lifeline.h"
#include "worker/slots.h"

#include <stdio.h>
#include <stdlib.h>

enum { FIRST_RETRY_MS = 5, LONGEST_RETRY_MS = 100 };

/* One connection to one coordinator. Only the scratch folder outlives it, so a successor finds a
 * new worker, which may have map output to offer. */
typedef struct {
    const mr_worker_options *options;
    mr_scratch *scratch;
    mr_joining joining;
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
    if (self->options->scratch && !*job.local_folder) job.local_folder = self->options->scratch;
    mr_slots_take(self->slots, MR_REPLY(JOB, .job = &job));
}

static void take_map_outputs(session *self, const mr_reply *lent) {
    mr_reply *reply = mr_message_copy(lent);
    for (size_t i = 0; i < reply->map_outputs->n_addresses; i++) {
        char **address = &reply->map_outputs->addresses[i];
        if (**address != ':') continue;
        mr_endpoint beside_coordinator = self->joining.coordinator;
        snprintf(beside_coordinator.port, sizeof beside_coordinator.port, "%s", *address + 1);
        free(*address);
        *address = mr_endpoint_text(&beside_coordinator);
    }
    mr_slots_take(self->slots, reply);
    mr_message_free(reply);
}

static void take_reply(void *owner, const void *message) {
    session *self = owner;
    const mr_reply *reply = message;
    switch (reply->answer_case) {
    case MR__REPLY__ANSWER_REGISTERED: mr_slots_offer(self->slots); return;
    case MR__REPLY__ANSWER_JOB: take_job(self, *reply->job); return;
    case MR__REPLY__ANSWER_MAP_OUTPUTS: take_map_outputs(self, reply); return;
    case MR__REPLY__ANSWER_DISCARD:
        for (size_t i = 0; self->joining.port && i < reply->discard->n_ids; i++)
            mr_scratch_discard(self->scratch, reply->discard->ids[i]);
        return;
    case MR__REPLY__ANSWER_REFUSED:
    case MR__REPLY__ANSWER_EXIT: mr_explain_dismissal(reply, self->outcome); break;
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
            mr_connection_flush(self->coordinator); /* Clearing up may take a while. */
            stopped(self->outcome);
            return;
        }
        if (loop->child_ended) {
            mr_shuffle_port_reap(self->joining.port);
            mr_slots_reap(self->slots);
        }
        loop->child_ended = false;
        if (mr_now_ms() >= heartbeat_at_ms) {
            mr_slots_send_heartbeat(self->slots);
            heartbeat_at_ms = mr_now_ms() + MR_HEARTBEAT_MS;
        }
    }
}

static bool is_sender(void *owner, pid_t child) {
    return mr_shuffle_port_owns(((session *)owner)->joining.port, child);
}

static void introduce(session *self, uint32_t slots) {
    Mr__Register introduction = mr_introduction(slots);
    introduction.near = self->options->near.items;
    introduction.n_near = self->options->near.count;
    if (self->joining.port) {
        introduction.shuffle_address = self->joining.shuffle_address;
        introduction.outputs = mr_scratch_outputs(self->scratch, &introduction.n_outputs);
    }
    send_request(self, MR_REQUEST(REGISTER_WORKER, .register_worker = &introduction));
    free(introduction.outputs);
}

/* Takes the link over. */
static void take_tasks(session *self, mr_loop *loop, mr_link *link) {
    const mr_briefing *briefing = self->joining.briefing;
    const mr_budget *budget = briefing ? &self->joining.budget : &self->options->budget;
    self->coordinator = mr_connection_new(loop, *link, &COORDINATOR_HANDLER, self);
    *link = (mr_link){.fd = -1};
    self->slots = mr_slots_new(loop, budget, self->options->secret,
                               (mr_slots_owner){send_request, is_sender, self});
    if (briefing) take_job(self, *briefing->job);
    introduce(self, budget->slots);
    work(self, loop);
    mr_slots_free(self->slots);
}

static mr_status run_session(const mr_worker_options *options, mr_loop *loop, mr_link link,
                             mr_scratch *scratch, mr_error *err) {
    session self = {options, scratch, .outcome = err};
    if (!link.tls || mr_join(options, loop, &link, scratch, &self.joining, err) == MR_OK)
        take_tasks(&self, loop, &link);
    bool resumable = !self.joining.briefing || self.joining.briefing->resumable;
    mr_joining_free(&self.joining);
    /* Before hanging up, which is what the coordinator waits for. */
    if (err->code != MR_CLOSED || !resumable)
        mr_scratch_close(scratch, resumable && err->code != MR_FINISHED);
    mr_connection_free(self.coordinator);
    mr_link_close(&link);
    return err->code;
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
                                    mr_scratch *scratch, mr_error *err) {
    for (uint64_t patience_ms = options->join_patience_ms;;
         patience_ms = options->rejoin_patience_ms) {
        mr_link link;
        MR_TRY(find_coordinator(options, patience_ms, loop, &link, err));
        if (run_session(options, loop, link, scratch, err) != MR_CLOSED) return err->code;
        if (options->secret && !options->attached)
            mr_log("lost the coordinator (%s); looking for it for %g s", err->message,
                   (double)options->rejoin_patience_ms / 1000);
        mr_loop_turn(loop, 0); /* Joining hears no signal. */
        if (loop->stop_signal) return stopped(err);
    }
}

mr_status mr_worker_run(const mr_worker_options *options, mr_error *err) {
    mr_loop loop;
    mr_scratch scratch = {0};
    mr_status status = mr_loop_open(&loop, err);
    bool is_launched = options->attached && options->secret;
    struct event *lifeline = status == MR_OK && is_launched ? mr_lifeline_watch(&loop) : NULL;
    if (status == MR_OK) status = serve_coordinators(options, &loop, &scratch, err);
    if (lifeline) event_free(lifeline);
    mr_scratch_close(&scratch, options->attached || status != MR_CLOSED);
    mr_loop_close(&loop);
    return status == MR_FINISHED ? MR_OK : status;
}
