#include "coordinator/dispatcher.h"

#include "base/memory.h"
#include "base/units.h"
#include "coordinator/blame.h"

#include <stdio.h>
#include <stdlib.h>

static mr_peer *peer_of(const mr_dispatcher *dispatcher, const mr_action *action) {
    return dispatcher->workers[action->worker - 1];
}

static void send_context(mr_dispatcher *dispatcher, mr_peer *peer, mr_phase phase) {
    if (!peer->has_job)
        peer->send(peer, MR_REPLY(JOB, .job = (mr_job *)&dispatcher->ledger->plan->job));
    peer->has_job = true;
    if (phase == MR_MAP || peer->map_outputs_version == dispatcher->map_outputs_version) return;
    mr_map_outputs outputs = mr_ledger_map_outputs(dispatcher->ledger);
    peer->send(peer, MR_REPLY(MAP_OUTPUTS, .map_outputs = &outputs));
    peer->map_outputs_version = dispatcher->map_outputs_version;
}

static void send_run(mr_dispatcher *dispatcher, const mr_action *action) {
    const mr_plan *plan = dispatcher->ledger->plan;
    mr_assignment assignment = MR__ASSIGNMENT__INIT;
    assignment.attempt = action->attempt;
    assignment.phase = mr_plan_phase(plan, action->task);
    assignment.task = mr_plan_index(plan, action->task);
    mr_split split = {0};
    if (assignment.phase == MR_MAP) {
        split = mr_split_expand(&plan->inputs, &plan->splits.items[action->task]);
        assignment.split = &split;
        assignment.line_by_line = dispatcher->line_by_line[action->task];
    }
    Mr__Run run = MR__RUN__INIT;
    run.slot = action->slot;
    run.assignment = &assignment;
    mr_peer *peer = peer_of(dispatcher, action);
    send_context(dispatcher, peer, assignment.phase);
    peer->send(peer, MR_REPLY(RUN, .run = &run));
    free(split.files);
}

static void send_cancel(mr_peer *peer, const mr_action *action) {
    Mr__Cancel cancel = MR__CANCEL__INIT;
    cancel.slot = action->slot;
    cancel.attempt = action->attempt;
    peer->send(peer, MR_REPLY(CANCEL, .cancel = &cancel));
}

static void forget(mr_dispatcher *dispatcher, mr_peer *peer) {
    if (peer->worker) dispatcher->workers[peer->worker - 1] = NULL;
    peer->worker = 0;
}

/* `report` is what the event came from, if anything. */
static void perform(mr_dispatcher *dispatcher, const mr_action *action, const mr_report *report) {
    mr_ledger *ledger = dispatcher->ledger;
    mr_peer *peer = action->worker ? peer_of(dispatcher, action) : NULL;
    switch (action->kind) {
    case MR_ACTION_RUN: send_run(dispatcher, action); break;
    case MR_ACTION_WAIT: peer->send(peer, MR_REPLY(WAIT, .wait = action->slot)); break;
    case MR_ACTION_CANCEL: send_cancel(peer, action); break;
    case MR_ACTION_ACCEPT:
        mr_ledger_accept(ledger, action->task, action->attempt, action->digest, report->result);
        dispatcher->map_outputs_version += mr_plan_phase(ledger->plan, action->task) == MR_MAP;
        dispatcher->accepted++;
        break;
    case MR_ACTION_DISCARD: mr_ledger_delete_output(ledger, action->task, action->attempt); break;
    case MR_ACTION_REOPEN: mr_ledger_reopen(ledger, action->task); break;
    case MR_ACTION_GIVE_UP:
        mr_ledger_delete_output(ledger, action->task, action->attempt);
        dispatcher->retried++;
        break;
    case MR_ACTION_DROP:
        forget(dispatcher, peer);
        peer->drop(peer);
        dispatcher->dropped_workers++;
        break;
    case MR_ACTION_SET_ASIDE: break;
    case MR_ACTION_FINISH:
    case MR_ACTION_FAIL:
        dispatcher->over = true;
        dispatcher->verdict = *action;
        if (report && report->failure) dispatcher->last_failure = mr_message_copy(report->failure);
        break;
    }
}

static void step(mr_dispatcher *dispatcher, mr_event event, const mr_report *report) {
    mr_actions actions = mr_sched_step(dispatcher->sched, &event, mr_now_ms());
    dispatcher->wake_at_ms = actions.wake_at_ms;
    for (size_t i = 0; i < actions.count; i++) perform(dispatcher, &actions.items[i], report);
}

static void refuse(mr_dispatcher *dispatcher, mr_peer *peer, const char *reason) {
    peer->send(peer, MR_REPLY(REFUSED, .refused = (char *)reason));
    mr_dispatcher_disconnect(dispatcher, peer);
    peer->drop(peer);
}

static void register_worker(mr_dispatcher *dispatcher, mr_peer *peer, const Mr__Register *worker) {
    if (worker->version != MR_PROTOCOL_VERSION) {
        char *reason = mr_format("it speaks protocol version %u, and the coordinator version %d",
                                 worker->version, MR_PROTOCOL_VERSION);
        refuse(dispatcher, peer, reason);
        free(reason);
    } else if (peer->worker || worker->slots == 0 || worker->slots > MR_MAX_SLOTS) {
        refuse(dispatcher, peer, "its registration is malformed");
    } else {
        MR_PUSH(dispatcher->workers, dispatcher->worker_count, peer);
        peer->worker = (uint32_t)dispatcher->worker_count;
        peer->send(peer, MR_REPLY(REGISTERED, .registered = peer->worker));
        step(dispatcher, (mr_event){MR_EVENT_JOIN, peer->worker, .slots = worker->slots}, NULL);
    }
}

static mr_event event_for(const mr_dispatcher *dispatcher, mr_event_kind kind, const mr_peer *peer,
                          const mr_report *report) {
    uint32_t task = mr_plan_first_task(dispatcher->ledger->plan, report->phase) + report->task;
    return (mr_event){kind, peer->worker, .slot = report->slot, .task = task,
                      .attempt = report->attempt};
}

static void complete_task(mr_dispatcher *dispatcher, mr_peer *peer, const mr_report *report) {
    mr_event done = event_for(dispatcher, MR_EVENT_DONE, peer, report);
    done.checksum = report->result->checksum;
    done.bytes = report->result->bytes_in;
    step(dispatcher, done, report);
}

static void fail_task(mr_dispatcher *dispatcher, mr_peer *peer, const mr_report *report) {
    const mr_task_failure *failure = report->failure;
    for (size_t i = 0; i < failure->n_lost; i++) {
        const mr_lost_output *lost = failure->lost[i];
        step(dispatcher,
             (mr_event){MR_EVENT_OUTPUT_LOST, .task = lost->map, .attempt = lost->attempt}, report);
    }
    mr_event failed = event_for(dispatcher, MR_EVENT_FAILED, peer, report);
    failed.blame = failure->status == MR_BAD_INPUT ? MR_BLAME_JOB
                   : failure->n_lost > 0           ? MR_BLAME_NOBODY
                                                   : MR_BLAME_TASK;
    if (failure->in_chunk && failed.task < mr_plan_maps(dispatcher->ledger->plan))
        dispatcher->line_by_line[failed.task] = true;
    step(dispatcher, failed, report);
}

static void take_heartbeat(mr_dispatcher *dispatcher, mr_peer *peer, const Mr__Heartbeat *beat) {
    for (size_t i = 0; i < beat->n_running; i++) {
        const Mr__Progress *progress = beat->running[i];
        step(dispatcher,
             (mr_event){MR_EVENT_PROGRESS, peer->worker, .slot = progress->slot,
                        .attempt = progress->attempt, .bytes = progress->bytes_read,
                        .pulse = progress->pulse},
             NULL);
    }
    step(dispatcher, (mr_event){MR_EVENT_HEARTBEAT, peer->worker}, NULL);
}

static void remove_worker(mr_dispatcher *dispatcher, mr_peer *peer, mr_event_kind how) {
    uint32_t worker = peer->worker;
    forget(dispatcher, peer);
    if (worker) step(dispatcher, (mr_event){how, worker}, NULL);
}

static bool is_well_formed(const mr_peer *peer, const mr_request *request) {
    switch (request->call_case) {
    case MR__REQUEST__CALL_REGISTER_WORKER: return true;
    case MR__REQUEST__CALL_COMPLETE_TASK: return peer->worker && request->complete_task->result;
    case MR__REQUEST__CALL_FAIL_TASK: return peer->worker && request->fail_task->failure;
    default: return peer->worker;
    }
}

void mr_dispatcher_receive(mr_dispatcher *dispatcher, mr_peer *peer, const mr_request *request) {
    if (!is_well_formed(peer, request)) {
        refuse(dispatcher, peer, "its request is malformed");
        return;
    }
    switch (request->call_case) {
    case MR__REQUEST__CALL_REGISTER_WORKER:
        register_worker(dispatcher, peer, request->register_worker);
        break;
    case MR__REQUEST__CALL_GET_TASK:
        step(dispatcher, (mr_event){MR_EVENT_GET_TASK, peer->worker, .slot = request->get_task},
             NULL);
        break;
    case MR__REQUEST__CALL_COMPLETE_TASK:
        complete_task(dispatcher, peer, request->complete_task);
        break;
    case MR__REQUEST__CALL_FAIL_TASK: fail_task(dispatcher, peer, request->fail_task); break;
    case MR__REQUEST__CALL_HEARTBEAT: take_heartbeat(dispatcher, peer, request->heartbeat); break;
    case MR__REQUEST__CALL_LEAVE: remove_worker(dispatcher, peer, MR_EVENT_LEAVE); break;
    default: break; /* From a newer worker, which must cope without an answer. */
    }
}

void mr_dispatcher_disconnect(mr_dispatcher *dispatcher, mr_peer *peer) {
    remove_worker(dispatcher, peer, MR_EVENT_LOST);
}

void mr_dispatcher_tick(mr_dispatcher *dispatcher) {
    step(dispatcher, (mr_event){MR_EVENT_TIMER}, NULL);
}

void mr_dispatcher_start(mr_dispatcher *dispatcher, mr_ledger *ledger, mr_sched_options options) {
    const mr_plan *plan = ledger->plan;
    options.maps = mr_plan_maps(plan);
    options.reduces = plan->job.partitions;
    *dispatcher = (mr_dispatcher){.ledger = ledger,
                                  .sched = mr_sched_new(&options),
                                  .map_outputs_version = 1,
                                  .line_by_line = mr_alloc(options.maps, sizeof(bool))};
    for (uint32_t map = 0; map < options.maps; map++)
        mr_sched_describe(dispatcher->sched, map, plan->splits.items[map].length);
    mr_dispatcher_tick(dispatcher);
}

mr_status mr_dispatcher_outcome(const mr_dispatcher *dispatcher, mr_error *err) {
    if (dispatcher->verdict.kind == MR_ACTION_FINISH) return MR_OK;
    return mr_blame_task(dispatcher->ledger->plan, &dispatcher->verdict, dispatcher->last_failure,
                         err);
}

void mr_dispatcher_free(mr_dispatcher *dispatcher) {
    mr_sched_free(dispatcher->sched);
    mr_message_free(dispatcher->last_failure);
    free(dispatcher->workers);
    free(dispatcher->line_by_line);
}
