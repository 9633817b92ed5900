#include "worker/membership.h"

#include "base/units.h"
#include "runtime/code.h"
#include "worker/download.h"
#include "worker/mirror.h"
#include "worker/site.h"
#include "worker/slots.h"

#include <stdio.h>
#include <stdlib.h>

#define NO_HEARTBEAT UINT64_MAX

enum { SIGNAL_WAIT_MS = 250, SIGNAL_WAIT_GAP_MS = 1000 };

typedef struct {
    const mr_worker_options *options;
    mr_local_folder *local;
    mr_loop *loop;
    mr_connection *coordinator;
    mr_slots *slots;
    uint64_t heartbeat_at_ms;   /* NO_HEARTBEAT unless it is registered for a stage. */
    uint64_t signal_wait_at_ms; /* Until then, a failure is reported at once. */
    bool over;
    mr_error *outcome;

    /* From a stage's setup until the worker asks to register: */
    mr_stage_setup *setup;
    mr_budget budget;
    uint32_t missing_file;
    bool is_unfit; /* The outcome says why, in case the coordinator refuses it. */

    /* Over TCP: */
    bool is_remote, is_resumable;
    mr_endpoint coordinator_end;
    mr_site site;
    mr_mirror mirror;
    mr_download download;
} member;

/* Slurm ends a batch job by signalling each of its processes in turn, so a task may die just before
 * the worker hears why. The gap between waits keeps a run of real failures from stalling it. */
static bool is_being_stopped(member *self) {
    if (self->loop->stop_signal) return true;
    if (mr_now_ms() < self->signal_wait_at_ms) return false;
    const sigset_t signals = mr_stop_signals();
    const uint64_t deadline_ms = mr_now_ms() + SIGNAL_WAIT_MS;
    int number;
    do {
        number = sigtimedwait(&signals, NULL, &(struct timespec){0, SIGNAL_WAIT_MS * 1000000L});
    } while (number < 0 && mr_now_ms() < deadline_ms);
    if (number > 0) self->loop->stop_signal = number;
    self->signal_wait_at_ms = mr_now_ms() + SIGNAL_WAIT_GAP_MS;
    return number > 0;
}

/* A task whose failure is kept back is handed back when the worker leaves. */
static void send_request(void *owner, const mr_request *request) {
    member *self = owner;
    const bool may_be_slurms_doing =
        self->options->is_batch_job && request->call_case == MR__REQUEST__CALL_FAIL_TASK;
    if (may_be_slurms_doing && is_being_stopped(self)) return;
    if (self->loop->stop_signal && request->call_case == MR__REQUEST__CALL_GET_TASK) return;
    mr_connection_send(self->coordinator, request);
}

static void say_hello(member *self) {
    send_request(self, MR_REQUEST(HELLO, .hello = MR_PROTOCOL_VERSION));
}

static void beat_if_due(member *self) {
    if (mr_now_ms() < self->heartbeat_at_ms) return;
    mr_slots_send_heartbeat(self->slots);
    mr_connection_flush(self->coordinator);
    self->heartbeat_at_ms = mr_now_ms() + MR_HEARTBEAT_MS;
}

static void register_for_stage(member *self) {
    const mr_worker_options *options = self->options;
    mr_job job = *self->setup->job;
    if (options->plugin) mr_code_supply_app(&job, options->plugin);
    if (options->scratch && !*job.local_folder) job.local_folder = options->scratch;
    mr_slots_begin_stage(self->slots, &job, &self->budget);
    mr_message_free(self->setup);
    self->setup = NULL;

    mr_registration introduction = mr_introduction(self->budget.slots);
    introduction.near = options->near.items;
    introduction.n_near = options->near.count;
    if (self->site.port) {
        introduction.shuffle_address = self->site.shuffle_address;
        introduction.outputs = mr_local_folder_outputs(self->local, &introduction.n_outputs);
    }
    send_request(self, MR_REQUEST(REGISTER_WORKER, .register_worker = &introduction));
    free(introduction.outputs);
}

/* Asks for the next piece of code that this machine lacks, or registers if there is none. */
static mr_status fetch_code(member *self, mr_error *err) {
    char *path = mr_mirror_find_missing(&self->mirror, self->setup, &self->missing_file);
    if (!path) {
        mr_download_cancel(&self->download); /* A neighbour may have been quicker. */
        MR_TRY(mr_mirror_build(&self->mirror, self->setup, err));
        register_for_stage(self);
        return MR_OK;
    }
    mr_status status =
        mr_download_start(&self->download, self->setup->code[self->missing_file], path, err);
    free(path);
    MR_TRY(status);
    mr_code_request wanted = MR__GET_CODE__INIT;
    wanted.index = self->missing_file;
    wanted.offset = self->download.offset;
    send_request(self, MR_REQUEST(GET_CODE, .get_code = &wanted));
    return MR_OK;
}

static mr_status take_code(member *self, const mr_reply *reply, mr_error *err) {
    if (!self->setup || !self->download.path) return mr_explain_dismissal(reply, err);
    MR_TRY(mr_download_take(&self->download, self->setup->code[self->missing_file],
                            mr_from_binary(reply->code), err));
    return fetch_code(self, err);
}

/* It may come in answer to a request about an earlier stage. */
static mr_status take_setup(member *self, const mr_reply *reply, mr_error *err) {
    if (!reply->setup->job) return mr_explain_dismissal(reply, err);
    self->is_unfit = false;
    mr_slots_end_stage(self->slots);
    mr_message_free(self->setup);
    mr_stage_setup *setup = self->setup = mr_message_copy(reply->setup);
    if (!self->is_remote) {
        self->budget = self->options->budget;
        if (setup->slots > 0) {
            self->budget.slots = MR_MIN(setup->slots, (uint32_t)MR_MAX_SLOTS);
            self->budget.task_memory = setup->task_memory;
        }
        register_for_stage(self);
        return MR_OK;
    }
    self->is_resumable = setup->resumable;
    MR_TRY(mr_site_prepare(&self->site, setup, &self->budget, err));
    mr_mirror_choose(&self->mirror, setup, self->local->folder.path);
    self->missing_file = 0;
    return fetch_code(self, err);
}

/* The answer may be another setup: a stage's files are removed when it has ended. */
static void report_unfit(member *self, const mr_error *why) {
    char *text = mr_sprintf("on %s: %s", mr_introduction(0).host, why->message);
    send_request(self, MR_REQUEST(UNFIT, .unfit = text));
    free(text);
    mr_download_cancel(&self->download);
    *self->outcome = *why;
    self->is_unfit = true;
}

static void take_map_outputs(member *self, const mr_reply *lent) {
    mr_reply *reply = mr_message_copy(lent);
    for (size_t i = 0; i < reply->map_outputs->n_addresses; i++) {
        char **address = &reply->map_outputs->addresses[i];
        if (**address != ':') continue;
        mr_endpoint beside_coordinator = self->coordinator_end;
        snprintf(beside_coordinator.port, sizeof beside_coordinator.port, "%s", *address + 1);
        free(*address);
        *address = mr_endpoint_text(&beside_coordinator);
    }
    mr_slots_take(self->slots, reply);
    mr_message_free(reply);
}

/* Deleting a whole stage's output can take longer than a lease. */
static void discard(member *self, const mr_attempt_list *attempts) {
    for (size_t i = 0; self->site.port && i < attempts->n_ids; i++) {
        mr_local_folder_discard(self->local, attempts->ids[i]);
        beat_if_due(self);
    }
}

static void take_reply(void *owner, const void *message) {
    member *self = owner;
    const mr_reply *reply = message;
    mr_error err;
    if (self->over) return;
    switch (reply->answer_case) {
    case MR_ANSWER(SETUP):
        if (take_setup(self, reply, &err) != MR_OK) report_unfit(self, &err);
        break;
    case MR_ANSWER(CODE):
        if (take_code(self, reply, &err) != MR_OK) report_unfit(self, &err);
        break;
    case MR_ANSWER(REGISTERED):
        self->heartbeat_at_ms = mr_now_ms() + MR_HEARTBEAT_MS;
        mr_slots_offer(self->slots);
        break;
    case MR_ANSWER(STAGE_OVER):
        /* The coordinator may not read for a long time, so nothing is sent but this. */
        self->heartbeat_at_ms = NO_HEARTBEAT;
        mr_slots_end_stage(self->slots);
        say_hello(self);
        break;
    case MR_ANSWER(MAP_OUTPUTS): take_map_outputs(self, reply); break;
    case MR_ANSWER(DISCARD): discard(self, reply->discard); break;
    case MR_ANSWER(REFUSED):
        if (!self->is_unfit) mr_explain_dismissal(reply, self->outcome);
        self->over = true;
        break;
    case MR_ANSWER(EXIT):
        mr_explain_dismissal(reply, self->outcome);
        self->over = true;
        break;
    default: mr_slots_take(self->slots, reply); break;
    }
}

static void notice_hangup(void *owner, const mr_error *why) {
    member *self = owner;
    if (!self->over) *self->outcome = *why;
    self->over = true;
}

static const mr_connection_handler COORDINATOR_HANDLER = {&mr__reply__descriptor, take_reply,
                                                          notice_hangup};

static void work(member *self, mr_loop *loop) {
    say_hello(self);
    while (!self->over) {
        if (!loop->stop_signal) mr_loop_turn(loop, self->heartbeat_at_ms);
        if (loop->stop_signal) {
            send_request(self, MR_REQUEST(LEAVE, .leave = true));
            mr_connection_flush(self->coordinator); /* Clearing up may take a while. */
            mr_error_set(self->outcome, MR_STOPPED, "stopped by a signal");
            return;
        }
        if (loop->child_ended) {
            mr_shuffle_port_reap(self->site.port);
            mr_slots_reap(self->slots);
        }
        loop->child_ended = false;
        if (!loop->stop_signal) beat_if_due(self);
    }
}

static bool is_sender(void *owner, pid_t child) {
    return mr_shuffle_port_owns(((member *)owner)->site.port, child);
}

mr_status mr_work_for_coordinator(const mr_worker_options *options, mr_loop *loop, mr_link link,
                                  mr_local_folder *local, mr_error *err) {
    member self = {.options = options,
                   .local = local,
                   .loop = loop,
                   .heartbeat_at_ms = NO_HEARTBEAT,
                   .outcome = err,
                   .is_remote = link.tls != NULL,
                   .is_resumable = true};
    if (self.is_remote) {
        mr_tcp_limit_silence(link.fd, MR_LEASE_MS);
        self.coordinator_end = mr_tcp_far_end(link.fd);
        self.site = (mr_site){
            .options = options, .loop = loop, .local = local, .own_end = mr_tcp_near_end(link.fd)};
    }
    self.coordinator = mr_connection_new(loop, link, &COORDINATOR_HANDLER, &self);
    self.slots =
        mr_slots_new(loop, options->secret, (mr_slots_owner){send_request, is_sender, &self});
    work(&self, loop);

    mr_slots_free(self.slots);
    mr_message_free(self.setup);
    mr_download_cancel(&self.download);
    mr_mirror_remove(&self.mirror);
    mr_site_close(&self.site);
    /* Before hanging up, which is what the coordinator waits for. */
    if (err->code != MR_CLOSED || !self.is_resumable)
        mr_local_folder_close(local, self.is_resumable && err->code != MR_FINISHED);
    mr_connection_free(self.coordinator);
    return err->code;
}
