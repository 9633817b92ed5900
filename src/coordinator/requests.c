/* The part of the dispatcher that checks workers' requests and turns them into events. */
#include "coordinator/dispatcher.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/units.h"
#include "runtime/progress.h"

#include <inttypes.h>
#include <stdlib.h>

static void remove_worker(mr_dispatcher *dispatcher, mr_peer *peer, mr_event_kind how) {
    uint32_t worker = peer->worker;
    mr_dispatcher_forget(dispatcher, peer, how == MR_EVENT_LEAVE);
    if (worker) mr_dispatcher_step(dispatcher, (mr_event){how, worker}, NULL);
}

void mr_dispatcher_disconnect(mr_dispatcher *dispatcher, mr_peer *peer) {
    remove_worker(dispatcher, peer, MR_EVENT_LOST);
}

static void register_worker(mr_dispatcher *dispatcher, mr_peer *peer,
                            const mr_registration *worker) {
    MR_PUSH(dispatcher->workers, dispatcher->worker_count, peer);
    peer->worker = (uint32_t)dispatcher->worker_count;
    dispatcher->live_workers++;
    peer->state = MR_PEER_WORKING;
    bool is_new = !peer->id;
    if (is_new) peer->id = ++dispatcher->last_peer_id;
    mr_tally_add_worker(dispatcher->tally, peer->id, worker)->calls = 1;
    if (is_new && dispatcher->narrates)
        mr_note("worker %u joined: process %u on %s, with %u slot%s", peer->id, worker->pid,
                worker->host, worker->slots, mr_plural(worker->slots));
    peer->send(peer, MR_REPLY(REGISTERED, .registered = peer->id));
    mr_event join = {MR_EVENT_JOIN, peer->worker, .slots = worker->slots};
    uint32_t *near = mr_maps_near(dispatcher->ledger->plan, worker, &join.near_count);
    join.near = near;
    mr_dispatcher_step(dispatcher, join, NULL);
    if (mr_holders_welcome(dispatcher, peer, worker)) {
        mr_event hold = {MR_EVENT_HOLD, .hold_ms = mr_holders_patience_ms(dispatcher)};
        mr_dispatcher_step(dispatcher, hold, NULL);
    }
    free(near);
}

static void turn_away(mr_dispatcher *dispatcher, mr_peer *peer, char *why) {
    peer->send(peer, MR_REPLY(REFUSED, .refused = why));
    mr_dispatcher_disconnect(dispatcher, peer);
    peer->drop(peer);
}

static void refuse(mr_dispatcher *dispatcher, mr_peer *peer, mr_error *why) {
    if (dispatcher->narrates) mr_log("refused a worker: %s", why->message);
    turn_away(dispatcher, peer, why->message);
}

static void send_setup(const mr_dispatcher *dispatcher, mr_peer *peer) {
    peer->state = MR_PEER_SETTING_UP;
    peer->send(peer, MR_REPLY(SETUP, .setup = (mr_stage_setup *)dispatcher->setup));
}

static void send_code(mr_dispatcher *dispatcher, mr_peer *peer, const mr_code_request *wanted) {
    mr_buffer piece = {0};
    mr_error err;
    if (mr_code_file_read(dispatcher->setup, wanted, &piece, &err) == MR_OK)
        peer->send(peer, MR_REPLY(CODE, .code = mr_to_binary(mr_buffer_bytes(&piece))));
    else
        refuse(dispatcher, peer, &err);
    mr_buffer_free(&piece);
}

static uint32_t task_of(const mr_dispatcher *dispatcher, const mr_report *report) {
    return mr_plan_first_task(dispatcher->ledger->plan, report->phase) + report->task;
}

static mr_event event_for(const mr_dispatcher *dispatcher, mr_event_kind kind, const mr_peer *peer,
                          const mr_report *report) {
    return (mr_event){kind, peer->worker, .slot = report->slot, .task = task_of(dispatcher, report),
                      .attempt = report->attempt};
}

static void remake_lost_outputs(mr_dispatcher *dispatcher, const mr_report *report) {
    const mr_task_failure *failure = report->failure;
    const uint64_t *remade = &dispatcher->tally->phases[MR_MAP].redone, before = *remade;
    for (size_t i = 0; i < failure->n_lost; i++) {
        const mr_lost_output *lost = failure->lost[i];
        if (mr_holders_has_moved(dispatcher, lost->map, failure->unreachable)) continue;
        mr_event event = {MR_EVENT_OUTPUT_LOST, .task = lost->map, .attempt = lost->attempt};
        mr_dispatcher_step(dispatcher, event, report);
    }
    uint64_t count = *remade - before;
    if (dispatcher->narrates && count > 0)
        mr_log("running %" PRIu64 " map%s again for reduce %u: %s", count, mr_plural(count),
               report->task, failure->message);
}

/* Returns whether it is now set aside, which the last usable worker never is. */
static bool blame_worker(mr_dispatcher *dispatcher, mr_peer *peer) {
    mr_dispatcher_step(dispatcher, (mr_event){MR_EVENT_UNREACHABLE, peer->worker}, NULL);
    return dispatcher->tally->status.workers[peer->worker - 1]->state ==
           MR__WORKER_STATE__SET_ASIDE;
}

/* Whether the output that a reducer could not get should be made again.
 *
 * A failed fetch does not say which end is at fault. Each worker is believed once against a holder
 * that nobody has blamed, and not at all if it has been blamed itself. Otherwise one that cannot
 * call out would condemn all the others' output, and two that are cut off from each other would
 * condemn each other's for ever. */
static bool believes_loss(mr_dispatcher *dispatcher, mr_peer *reporter,
                          const mr_task_failure *failure) {
    mr_peer *holder = mr_dispatcher_peer(dispatcher, failure->unreachable);
    if (!holder) return true;
    if (!holder->blamed) {
        mr_log("worker %u cannot reach worker %u: %s\n  if that lasts, open the port, or give "
               "worker %u another --advertise",
               reporter->id, holder->id, failure->message, holder->id);
        if ((reporter->blamed || reporter->has_accused) && blame_worker(dispatcher, reporter))
            return false;
        reporter->has_accused = holder->blamed = true;
    }
    blame_worker(dispatcher, holder);
    return true;
}

static void fail_task(mr_dispatcher *dispatcher, mr_peer *peer, const mr_report *report) {
    const mr_task_failure *failure = report->failure;
    /* A twin that has been overtaken may find its input freed. */
    bool is_moot = dispatcher->ledger->outputs[task_of(dispatcher, report)] != MR_OUTPUT_GONE;
    if (!is_moot && believes_loss(dispatcher, peer, failure))
        remake_lost_outputs(dispatcher, report);
    mr_event failed = event_for(dispatcher, MR_EVENT_FAILED, peer, report);
    if (failure->n_lost > 0) failed.cause = MR_CAUSE_OUTPUT_LOST;
    bool excused =
        failure->n_lost > 0 || mr_suspects_learn(&dispatcher->suspects[failed.task], failure,
                                                 mr_dispatcher_may_skip(dispatcher, failed.task));
    /* A decoder of the user's may fail for reasons of its own. */
    bool hopeless = failure->status == MR_BAD_INPUT ||
                    (failure->status == MR_BAD_FILE && !*dispatcher->ledger->plan->format.decode);
    if (excused)
        failed.blame = MR_BLAME_NOBODY;
    else if (hopeless)
        failed.blame = MR_BLAME_JOB;
    else
        failed.blame = MR_BLAME_TASK;
    failed.retries = report->retries;
    mr_dispatcher_step(dispatcher, failed, report);
}

static mr_status check_result(const mr_dispatcher *dispatcher, uint32_t task,
                              mr_task_result *result, mr_error *err) {
    if (result->skip_count > mr_dispatcher_may_skip(dispatcher, task)) {
        static const mr_skipped UNKNOWN = MR__SKIPPED__INIT;
        const mr_skipped *last = result->last_skipped ? result->last_skipped : &UNKNOWN;
        return mr_error_set(err, MR_BAD_INPUT,
                            "%s: %s\n  that is more bad records than --skip-bad-records %" PRIu64
                            " allows",
                            last->where, last->reason, dispatcher->settings->skip_bad_records);
    }
    return mr_ledger_verify(dispatcher->ledger, task, result, err);
}

static void pass_warnings_on(mr_dispatcher *dispatcher, mr_task_result *result) {
    for (size_t i = 0; i < result->n_warnings; i++) {
        const mr_warning *warning = result->warnings[i];
        unsigned bit = 1u << warning->kind % 32;
        if (!(dispatcher->muted_warnings & bit))
            mr_log("%s%s", warning->kind == MR__WARNING__KIND__COMMAND_LOG ? "" : "warning: ",
                   warning->text);
        dispatcher->muted_warnings |= bit;
    }
    result->n_warnings = 0;
}

static void complete_task(mr_dispatcher *dispatcher, mr_peer *peer, mr_report report) {
    mr_task_result result = *report.result;
    pass_warnings_on(dispatcher, &result);
    if (report.phase == MR_REDUCE && dispatcher->ledger->plan->job.digests_shares &&
        dispatcher->reviewed)
        result.shares_read = mr_ledger_shares_of(dispatcher->ledger, report.task);
    report.result = &result;
    mr_event done = event_for(dispatcher, MR_EVENT_DONE, peer, &report);
    done.copy = report.copy;
    done.checksum = result.checksum;
    done.bytes = result.bytes_in;
    mr_error err;
    const Mr__LateCut *cut = result.cut;
    if (check_result(dispatcher, done.task, &result, &err) == MR_OK &&
        mr_late_cuts_keep(dispatcher, &done, &result, &err) == MR_OK) {
        mr_dispatcher_step(dispatcher, done, &report);
        if (cut) mr_late_cuts_pass_on(dispatcher, done.task, cut);
        return;
    }
    mr_task_failure failure = mr_failure_at(NULL, &err);
    report.failure = &failure;
    fail_task(dispatcher, peer, &report);
}

static void take_heartbeat(mr_dispatcher *dispatcher, mr_peer *peer, const mr_heartbeat *beat) {
    for (size_t i = 0; i < beat->n_running; i++) {
        const mr_progress_report *progress = beat->running[i];
        mr_event event = {MR_EVENT_PROGRESS,
                          peer->worker,
                          .slot = progress->slot,
                          .attempt = progress->attempt,
                          .bytes = progress->bytes_read,
                          .pulse = progress->pulse,
                          .restarts_clock = progress->restarts_clock};
        mr_timeline_advance(&dispatcher->tally->timeline, peer->worker, progress);
        mr_dispatcher_step(dispatcher, event, NULL);
    }
    mr_dispatcher_step(dispatcher, (mr_event){MR_EVENT_HEARTBEAT, peer->worker}, NULL);
}

static bool names_a_task(const mr_dispatcher *dispatcher, const mr_report *report) {
    return (report->phase == MR_MAP || report->phase == MR_REDUCE) &&
           report->task < dispatcher->tally->phases[report->phase].tasks;
}

static bool is_well_formed(const mr_dispatcher *dispatcher, const mr_peer *peer,
                           const mr_request *request) {
    bool is_setting_up = peer->state == MR_PEER_SETTING_UP || peer->state == MR_PEER_LATE;
    bool is_working = peer->state == MR_PEER_WORKING;
    switch (request->call_case) {
    case MR_CALL(SHUTDOWN):
    case MR_CALL(LEAVE): return true;
    case MR_CALL(HELLO): return !is_setting_up && !is_working;
    case MR_CALL(GET_CODE):
    case MR_CALL(UNFIT): return is_setting_up;
    case MR_CALL(REGISTER_WORKER):
        return is_setting_up && request->register_worker->slots > 0 &&
               request->register_worker->slots <= MR_MAX_SLOTS;
    case MR_CALL(COMPLETE_TASK):
        return is_working && request->complete_task->result &&
               names_a_task(dispatcher, request->complete_task);
    case MR_CALL(FAIL_TASK):
        return is_working && request->fail_task->failure &&
               names_a_task(dispatcher, request->fail_task);
    case MR_CALL(FOUND_CUT):
        return is_working && request->found_cut->cut &&
               names_a_task(dispatcher, request->found_cut);
    default: return is_working;
    }
}

static mr_status check_request(const mr_dispatcher *dispatcher, const mr_peer *peer,
                               const mr_request *request, mr_error *err) {
    uint32_t version = MR_PROTOCOL_VERSION;
    if (request->call_case == MR_CALL(HELLO)) version = request->hello;
    if (request->call_case == MR_CALL(REGISTER_WORKER)) version = request->register_worker->version;
    if (version != MR_PROTOCOL_VERSION)
        return mr_error_set(err, MR_FAILED,
                            "it speaks protocol version %u, and the coordinator version %d",
                            version, MR_PROTOCOL_VERSION);
    if (is_well_formed(dispatcher, peer, request)) return MR_OK;
    return mr_error_set(err, MR_FAILED, "its request is malformed");
}

/* Whether it was sent before the peer heard that its stage had ended. */
static bool is_stale(const mr_peer *peer, const mr_request *request) {
    return peer->state == MR_PEER_RELEASED && request->call_case != MR_CALL(HELLO) &&
           request->call_case != MR_CALL(LEAVE);
}

/* Whether it is about setting up for a stage that has ended. */
static bool is_late(const mr_peer *peer, const mr_request *request) {
    return peer->state == MR_PEER_LATE && request->call_case != MR_CALL(LEAVE) &&
           request->call_case != MR_CALL(SHUTDOWN);
}

void mr_dispatcher_receive(mr_dispatcher *dispatcher, mr_peer *peer, const mr_request *request) {
    assert(dispatcher->setup);
    if (is_stale(peer, request)) return;
    mr_error err;
    if (check_request(dispatcher, peer, request, &err) != MR_OK) {
        refuse(dispatcher, peer, &err);
        return;
    }
    if (is_late(peer, request)) {
        send_setup(dispatcher, peer);
        return;
    }
    if (peer->worker) dispatcher->tally->status.workers[peer->worker - 1]->calls++;
    switch (request->call_case) {
    case MR_CALL(HELLO): send_setup(dispatcher, peer); break;
    case MR_CALL(GET_CODE): send_code(dispatcher, peer, request->get_code); break;
    case MR_CALL(REGISTER_WORKER):
        register_worker(dispatcher, peer, request->register_worker);
        break;
    case MR_CALL(UNFIT):
        mr_log("a worker cannot join, %s", request->unfit);
        turn_away(dispatcher, peer, request->unfit);
        break;
    case MR_CALL(GET_TASK):
        mr_dispatcher_step(dispatcher,
                           (mr_event){MR_EVENT_GET_TASK, peer->worker, .slot = request->get_task},
                           NULL);
        break;
    case MR_CALL(COMPLETE_TASK): complete_task(dispatcher, peer, *request->complete_task); break;
    case MR_CALL(FAIL_TASK): fail_task(dispatcher, peer, request->fail_task); break;
    case MR_CALL(FOUND_CUT):
        mr_late_cuts_pass_on(dispatcher, task_of(dispatcher, request->found_cut),
                             request->found_cut->cut);
        break;
    case MR_CALL(HEARTBEAT): take_heartbeat(dispatcher, peer, request->heartbeat); break;
    case MR_CALL(LEAVE): remove_worker(dispatcher, peer, MR_EVENT_LEAVE); break;
    case MR_CALL(SHUTDOWN): dispatcher->asked_to_stop = true; break;
    default: break; /* From a newer worker, which must cope without an answer. */
    }
}
