#include "coordinator/dispatcher.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/units.h"
#include "coordinator/blame.h"
#include "shuffle/band.h"

#include <stdlib.h>

uint64_t mr_dispatcher_may_skip(const mr_dispatcher *dispatcher, uint32_t task) {
    const mr_task_result *earlier = dispatcher->ledger->results[task];
    uint64_t by_others = dispatcher->ledger->skipped - (earlier ? earlier->skip_count : 0);
    uint64_t allowed = dispatcher->settings->skip_bad_records;
    return allowed - MR_MIN(by_others, allowed);
}

static void send_map_outputs(mr_dispatcher *dispatcher, mr_peer *peer) {
    if (peer->map_outputs_version == dispatcher->map_outputs_version) return;
    mr_map_outputs outputs = mr_ledger_map_outputs(dispatcher->ledger);
    outputs.holders = dispatcher->holders;
    outputs.n_holders = dispatcher->holders ? outputs.n_attempts : 0;
    outputs.addresses = dispatcher->addresses.items;
    outputs.n_addresses = dispatcher->addresses.count;
    peer->send(peer, MR_REPLY(MAP_OUTPUTS, .map_outputs = &outputs));
    peer->map_outputs_version = dispatcher->map_outputs_version;
}

static void send_run(mr_dispatcher *dispatcher, mr_peer *peer, const mr_action *action) {
    const mr_plan *plan = dispatcher->ledger->plan;
    mr_assignment assignment = MR__ASSIGNMENT__INIT;
    assignment.attempt = action->attempt;
    assignment.phase = mr_plan_phase(plan, action->task);
    assignment.task = mr_plan_index(plan, action->task);
    assignment.tries = action->count;
    assignment.followers = action->followers;
    assignment.stretch_width = dispatcher->stretch_width;
    assignment.last_try =
        action->count + 1 == mr_attempts_of(dispatcher->settings, assignment.phase);
    assignment.gathered = plan->job.gathered;
    assignment.skips_bad_files = dispatcher->settings->skip_bad_files;
    mr_suspects_fill_assignment(&dispatcher->suspects[action->task],
                                mr_dispatcher_may_skip(dispatcher, action->task), &assignment);
    mr_split split = {0};
    if (assignment.phase == MR_MAP) {
        split = mr_plan_split(plan, action->task);
        assignment.split = &split;
        assignment.start = mr_late_cuts_start_of(dispatcher, action->task);
    } else if (plan->job.titles_are_tentative) {
        assignment.has_titles = mr_ledger_has_titles(dispatcher->ledger);
    }
    mr_run_order run = MR__RUN__INIT;
    run.slot = action->slot;
    run.assignment = &assignment;
    if (!dispatcher->first_attempt) dispatcher->first_attempt = action->attempt;
    if (assignment.phase == MR_REDUCE) send_map_outputs(dispatcher, peer);
    peer->send(peer, MR_REPLY(RUN, .run = &run));
    mr_message_free(assignment.start);
    free(split.files);
    free(split.shards);
}

static void send_wait(mr_peer *peer, const mr_action *action) {
    peer->send(peer, MR_REPLY(WAIT, .wait = action->slot));
}

static void send_cancel(mr_peer *peer, const mr_action *action) {
    mr_cancel_order cancel = MR__CANCEL__INIT;
    cancel.slot = action->slot;
    cancel.attempt = action->attempt;
    peer->send(peer, MR_REPLY(CANCEL, .cancel = &cancel));
}

void mr_dispatcher_forget(mr_dispatcher *dispatcher, mr_peer *peer, bool has_left) {
    if (peer->worker) {
        dispatcher->tally->status.workers[peer->worker - 1]->state =
            has_left ? MR__WORKER_STATE__LEFT : MR__WORKER_STATE__LOST;
        dispatcher->workers[peer->worker - 1] = NULL;
        dispatcher->live_workers--;
        mr_holders_forget(dispatcher, peer->worker);
    }
    if (peer->id && dispatcher->narrates && !dispatcher->over) {
        bool was_last = peer->worker && dispatcher->live_workers == 0;
        mr_note("worker %u %s%s", peer->id, has_left ? "left" : "was lost",
                was_last ? "; waiting for another worker to join" : "");
    }
    *peer = (mr_peer){.send = peer->send, .drop = peer->drop};
}

void mr_dispatcher_release(mr_dispatcher *dispatcher, mr_peer *peer) {
    if (peer->state == MR_PEER_SETTING_UP) peer->state = MR_PEER_LATE;
    if (peer->state != MR_PEER_WORKING) return;
    dispatcher->workers[peer->worker - 1] = NULL;
    *peer = (mr_peer){
        .send = peer->send, .drop = peer->drop, .state = MR_PEER_RELEASED, .id = peer->id};
    peer->send(peer, MR_REPLY(STAGE_OVER, .stage_over = true));
}

static void narrate(const mr_dispatcher *dispatcher, const mr_action *action,
                    const mr_report *report) {
    if (!action->worker) return;
    const mr_plan *plan = dispatcher->ledger->plan;
    uint32_t id = dispatcher->tally->status.workers[action->worker - 1]->id;
    if (action->kind == MR_ACTION_SET_ASIDE)
        mr_log("worker %u %s set aside for a while", id, report ? "keeps failing, and is" : "is");
    if (action->kind != MR_ACTION_GIVE_UP || mr_log_verbosity == MR_VERBOSE) return;
    if (action->cause == MR_CAUSE_FAILED || action->cause == MR_CAUSE_TIMEOUT)
        mr_log("%s %u failed on worker %u: %s", mr_plan_task_name(plan, action->task),
               mr_plan_index(plan, action->task), id,
               report ? report->failure->message : "it timed out");
}

static void drop(mr_dispatcher *dispatcher, mr_peer *peer) {
    mr_dispatcher_forget(dispatcher, peer, false);
    peer->drop(peer);
    dispatcher->dropped_workers++;
}

static mr_peer *peer_of(const mr_dispatcher *dispatcher, const mr_action *action) {
    return dispatcher->workers[action->worker - 1];
}

static void perform(mr_dispatcher *dispatcher, const mr_action *action, const mr_report *report) {
    mr_ledger *ledger = dispatcher->ledger;

    switch (action->kind) {
    case MR_ACTION_RUN: send_run(dispatcher, peer_of(dispatcher, action), action); break;
    case MR_ACTION_WAIT: send_wait(peer_of(dispatcher, action), action); break;
    case MR_ACTION_CANCEL: send_cancel(peer_of(dispatcher, action), action); break;
    case MR_ACTION_ACCEPT:
        assert(report);
        mr_ledger_accept(ledger, action->task, action->attempt, action->digest, report->result);
        dispatcher->map_outputs_version += mr_plan_phase(ledger->plan, action->task) == MR_MAP;
        dispatcher->accepted++;
        break;
    case MR_ACTION_DISCARD:
    case MR_ACTION_GIVE_UP: mr_ledger_discard(ledger, action->attempt); break;
    case MR_ACTION_REOPEN: mr_ledger_reopen(ledger, action->task); break;
    case MR_ACTION_DROP: drop(dispatcher, peer_of(dispatcher, action)); break;
    case MR_ACTION_SET_ASIDE: break;
    case MR_ACTION_FINISH:
    case MR_ACTION_FAIL:
        dispatcher->over = true;
        dispatcher->verdict = *action;
        if (report && report->failure) dispatcher->last_failure = mr_message_copy(report->failure);
        break;
    }
}

static void settle_reduces(mr_dispatcher *dispatcher) {
    dispatcher->settle_reduces(dispatcher->owner);
    const uint32_t reduces = mr_job_reduces(&dispatcher->ledger->plan->job);
    mr_ledger_follow_plan(dispatcher->ledger, false);
    mr_sched_keep_reduces(dispatcher->sched, reduces);
    dispatcher->tally->phases[MR_REDUCE].tasks = reduces;
    mr_timeline_revise(&dispatcher->tally->timeline);
}

/* An earlier run's part stands if its input is the same, which only all the maps can tell. */
static void review_reduces(mr_dispatcher *dispatcher) {
    mr_ledger *ledger = dispatcher->ledger;
    uint64_t digest = mr_ledger_digest(ledger);
    for (uint32_t task = mr_plan_maps(ledger->plan); task < mr_plan_task_count(ledger->plan);
         task++) {
        if (ledger->outputs[task] == MR_OUTPUT_GONE) continue;
        if (!mr_ledger_reduce_stands(ledger, task, digest)) {
            mr_ledger_reopen(ledger, task);
            continue;
        }
        mr_sched_restore(dispatcher->sched, task, ledger->attempts[task], digest, true);
        if (ledger->digests[task] == digest) continue;
        ledger->digests[task] = digest;
        mr_ledger_record(ledger, task);
    }
    dispatcher->reviewed = true;
}

/* Returns their width. Every map must have a result. */
static uint32_t plan_bands(mr_dispatcher *dispatcher) {
    const mr_ledger *ledger = dispatcher->ledger;
    const mr_plan *plan = ledger->plan;
    const uint32_t reduces = mr_job_reduces(&plan->job);
    if (reduces == 0) return 1;
    uint64_t bytes = 0;
    for (uint32_t map = 0; map < mr_plan_maps(plan); map++) {
        const mr_task_result *result = ledger->results[map];
        /* Blocks are stored stripped, but are sent whole. */
        bytes += plan->job.network_shuffle ? MR_MAX(result->size, result->bytes_out) : result->size;
    }
    if (!plan->job.network_shuffle) return mr_band_width(mr_plan_maps(plan), reduces, bytes);
    /* Under a time limit, a reduce must wait for no input but its own. */
    dispatcher->stretch_width = plan->job.task_timeout_ms ? 1 : mr_stretch_width(reduces, bytes);
    return mr_fetched_band_width(reduces, bytes);
}

static void take_step(mr_dispatcher *dispatcher, mr_event event, const mr_report *report) {
    mr_actions actions = mr_sched_step(dispatcher->sched, &event, mr_now_ms());
    dispatcher->wake_at_ms = actions.wake_at_ms;
    dispatcher->tally->phases[MR_MAP].running = actions.running_maps;
    dispatcher->tally->phases[MR_REDUCE].running = actions.running_reduces;
    for (size_t i = 0; i < actions.count; i++) {
        const mr_action *action = &actions.items[i];
        mr_tally_count(dispatcher->tally, dispatcher->ledger->plan, action, report);
        if (dispatcher->narrates) narrate(dispatcher, action, report);
        mr_holders_follow(dispatcher, action);
        perform(dispatcher, action, report);
    }
}

void mr_dispatcher_step(mr_dispatcher *dispatcher, mr_event event, const mr_report *report) {
    take_step(dispatcher, event, report);
    if (dispatcher->reviewed || dispatcher->ledger->unknown_maps > 0) return;
    if (dispatcher->settle_reduces) settle_reduces(dispatcher);
    review_reduces(dispatcher);
    const mr_event reviewed = {MR_EVENT_REVIEWED, .band_width = plan_bands(dispatcher)};
    take_step(dispatcher, reviewed, NULL);
}

void mr_dispatcher_tick(mr_dispatcher *dispatcher) {
    mr_dispatcher_step(dispatcher, (mr_event){MR_EVENT_TIMER}, NULL);
}

void mr_dispatcher_start(mr_dispatcher *dispatcher, mr_sched_options options) {
    const mr_ledger *ledger = dispatcher->ledger;
    const mr_plan *plan = ledger->plan;
    options.maps = mr_plan_maps(plan);
    options.reduces = mr_job_reduces(&plan->job);
    options.awaits_review = true;
    dispatcher->sched = mr_sched_new(&options);
    dispatcher->map_outputs_version = 1;
    if (plan->job.network_shuffle)
        dispatcher->holders = mr_alloc(options.maps, sizeof *dispatcher->holders);
    dispatcher->suspects = mr_alloc(mr_plan_task_count(plan), sizeof *dispatcher->suspects);
    for (uint32_t task = 0; task < options.maps; task++) {
        mr_sched_describe(dispatcher->sched, task, plan->splits.items[task].length);
        if (ledger->results[task])
            mr_sched_restore(dispatcher->sched, task, ledger->attempts[task], ledger->digests[task],
                             ledger->outputs[task] != MR_OUTPUT_GONE);
    }
    mr_late_cuts_withhold_maps(dispatcher);
    mr_dispatcher_tick(dispatcher);
}

mr_status mr_dispatcher_outcome(const mr_dispatcher *dispatcher, const char *folder,
                                mr_error *err) {
    if (dispatcher->verdict.kind == MR_ACTION_FINISH) return MR_OK;
    return mr_blame_task(dispatcher->ledger->plan, &dispatcher->verdict, dispatcher->last_failure,
                         dispatcher->settings, folder, err);
}

void mr_dispatcher_free(mr_dispatcher *dispatcher) {
    for (uint32_t task = 0;
         dispatcher->suspects && task < mr_plan_task_count(dispatcher->ledger->plan); task++)
        mr_suspects_free(&dispatcher->suspects[task]);
    free(dispatcher->suspects);
    mr_late_cuts_free(dispatcher);
    mr_sched_free(dispatcher->sched);
    mr_message_free(dispatcher->last_failure);
    free(dispatcher->workers);
    free(dispatcher->holders);
    mr_strings_free(dispatcher->addresses.items, dispatcher->addresses.count);
}
