/* Takes each event to the part of the scheduler that it concerns, and keeps the deadlines. */
#include "scheduler/state.h"

#include "base/memory.h"

#include <stdlib.h>

static void start_phase(mr_sched_phase *phase, mr_sched_task *tasks, uint32_t count) {
    TAILQ_INIT(&phase->fresh);
    TAILQ_INIT(&phase->retries);
    phase->unfinished = count;
    for (uint32_t i = 0; i < count; i++) mr_sched_enqueue(&tasks[i], &phase->fresh);
}

mr_sched *mr_sched_new(const mr_sched_options *options) {
    assert(options->epoch > 0 && options->maps > 0);
    mr_sched *sched = MR_NEW(mr_sched);
    sched->options = *options;
    sched->tasks = mr_alloc((size_t)options->maps + options->reduces, sizeof *sched->tasks);
    start_phase(&sched->maps, sched->tasks, options->maps);
    start_phase(&sched->reduces, sched->tasks + options->maps, options->reduces);
    sched->maps_without_digest = options->maps;
    TAILQ_INIT(&sched->leases);
    TAILQ_INIT(&sched->idle_workers);
    TAILQ_INIT(&sched->set_aside);
    TAILQ_INIT(&sched->running);
    return sched;
}

void mr_sched_describe(mr_sched *sched, uint32_t map, uint64_t bytes) {
    sched->tasks[map].bytes = bytes;
}

void mr_sched_keep_reduces(mr_sched *sched, uint32_t count) {
    mr_sched_options *options = &sched->options;
    assert(options->awaits_review && sched->reduces.unfinished == options->reduces && count > 0);
    while (options->reduces > count)
        mr_sched_enqueue(&sched->tasks[options->maps + --options->reduces], NULL);
    sched->reduces.unfinished = options->reduces;
}

void mr_sched_free(mr_sched *sched) {
    if (!sched) return;
    for (size_t i = 0; i < sched->worker_count; i++) {
        if (sched->workers[i]) free(sched->workers[i]->near);
        free(sched->workers[i]);
    }
    free(sched->workers);
    free(sched->tasks);
    free(sched->actions);
    free(sched);
}

void mr_sched_act(mr_sched *sched, mr_action action) {
    if (sched->over) return;
    if (sched->action_count == sched->action_capacity) {
        sched->action_capacity = 2 * sched->action_capacity + 16;
        sched->actions = mr_resize(sched->actions, sched->action_capacity, sizeof action);
    }
    sched->actions[sched->action_count++] = action;
}

mr_action mr_sched_action_on(const mr_sched *sched, mr_action_kind kind,
                             const mr_sched_slot *slot) {
    return (mr_action){.kind = kind,
                       .worker = slot->worker->id,
                       .slot = (uint32_t)(slot - slot->worker->slots),
                       .task = slot->task ? (uint32_t)(slot->task - sched->tasks) : 0,
                       .attempt = slot->attempt};
}

static void end_long_polls(mr_sched *sched, mr_sched_worker *worker) {
    for (mr_sched_slot *slot; (slot = TAILQ_FIRST(&worker->idle_slots));) {
        if (!sched->options.poll_ms || sched->now_ms < slot->since_ms + sched->options.poll_ms)
            return;
        mr_sched_set_idle(sched, slot, false);
        mr_sched_act(sched, mr_sched_action_on(sched, MR_ACTION_WAIT, slot));
    }
}

static void offer_slot(mr_sched *sched, mr_sched_slot *slot) {
    if (slot->task) mr_sched_give_up(sched, slot, MR_CAUSE_HANDED_BACK, MR_BLAME_NOBODY);
    mr_sched_set_idle(sched, slot, true);
}

static void note_progress(mr_sched *sched, mr_sched_slot *slot, const mr_event *event) {
    if (event->pulse != slot->pulse) slot->advanced_ms = sched->now_ms;
    if (event->pulse != slot->pulse && event->restarts_clock) {
        slot->since_ms = sched->now_ms;
        TAILQ_REMOVE(&sched->running, slot, link);
        TAILQ_INSERT_TAIL(&sched->running, slot, link);
    }
    slot->pulse = event->pulse;
    slot->bytes = MR_MAX(slot->bytes, event->bytes);
}

static void discard_unless_accepted(mr_sched *sched, const mr_event *done) {
    if (done->task < sched->options.maps + sched->options.reduces &&
        sched->tasks[done->task].accepted != mr_sched_result_id(done))
        mr_sched_act(sched, (mr_action){.kind = MR_ACTION_DISCARD,
                                        .task = done->task,
                                        .attempt = mr_sched_result_id(done)});
}

static void lose_output_if_current(mr_sched *sched, const mr_event *lost) {
    if (lost->task < sched->options.maps && lost->attempt != 0 &&
        sched->tasks[lost->task].accepted == lost->attempt)
        mr_sched_lose_output(sched, &sched->tasks[lost->task]);
}

static uint64_t after(uint64_t start_ms, uint64_t duration_ms) {
    return duration_ms ? start_ms + duration_ms : MR_NEVER;
}

static uint64_t lease_deadline(const mr_sched *sched) {
    const mr_sched_worker *worker = TAILQ_FIRST(&sched->leases);
    return worker ? after(worker->heard_ms, sched->options.lease_ms) : MR_NEVER;
}

static uint64_t set_aside_deadline(const mr_sched *sched) {
    const mr_sched_worker *worker = TAILQ_FIRST(&sched->set_aside);
    return worker ? after(worker->set_aside_ms, sched->options.set_aside_ms) : MR_NEVER;
}

static uint64_t timeout_deadline(const mr_sched *sched) {
    const mr_sched_slot *slot = TAILQ_FIRST(&sched->running);
    return slot ? after(slot->since_ms, sched->options.timeout_ms) : MR_NEVER;
}

static mr_sched_slot *oldest_hopeful_attempt(const mr_sched *sched) {
    mr_sched_slot *slot = TAILQ_FIRST(&sched->running);
    while (slot && slot->written_off) slot = TAILQ_NEXT(slot, link);
    return slot;
}

static uint64_t reissue_deadline(const mr_sched *sched) {
    const mr_sched_slot *slot = sched->options.reissue_ms ? oldest_hopeful_attempt(sched) : NULL;
    return slot ? slot->since_ms + sched->options.reissue_ms : MR_NEVER;
}

static void expire_deadlines(mr_sched *sched) {
    while (lease_deadline(sched) <= sched->now_ms) {
        mr_sched_worker *worker = TAILQ_FIRST(&sched->leases);
        mr_sched_act(sched, (mr_action){.kind = MR_ACTION_DROP, .worker = worker->id});
        mr_sched_remove_worker(sched, worker, MR_CAUSE_WORKER_LOST);
    }
    while (timeout_deadline(sched) <= sched->now_ms) {
        mr_sched_slot *slot = TAILQ_FIRST(&sched->running);
        mr_action cancel = mr_sched_action_on(sched, MR_ACTION_CANCEL, slot);
        cancel.cause = MR_CAUSE_TIMEOUT;
        mr_sched_act(sched, cancel);
        mr_sched_give_up(sched, slot, MR_CAUSE_TIMEOUT, MR_BLAME_TASK);
    }
    while (reissue_deadline(sched) <= sched->now_ms)
        mr_sched_write_off(sched, oldest_hopeful_attempt(sched));
    while (set_aside_deadline(sched) <= sched->now_ms)
        mr_sched_reinstate(sched, TAILQ_FIRST(&sched->set_aside));
}

static uint32_t usable_slots(const mr_sched *sched, uint32_t offered) {
    return sched->options.max_slots ? MR_MIN(offered, sched->options.max_slots) : offered;
}

static void handle(mr_sched *sched, const mr_event *event) {
    mr_sched_worker *worker = mr_sched_find_worker(sched, event->worker);
    mr_sched_slot *slot =
        worker && event->slot < worker->slot_count ? &worker->slots[event->slot] : NULL;
    bool live = slot && slot->task && slot->attempt == event->attempt;
    bool is_hearsay = event->kind == MR_EVENT_UNREACHABLE;
    if (worker && !is_hearsay) mr_sched_renew_lease(sched, worker);

    switch (event->kind) {
    case MR_EVENT_TIMER: expire_deadlines(sched); break;
    case MR_EVENT_JOIN:
        mr_sched_add_worker(sched, event->worker, usable_slots(sched, event->slots));
        mr_sched_note_near(sched, event);
        break;
    case MR_EVENT_LEAVE:
        if (worker) mr_sched_remove_worker(sched, worker, MR_CAUSE_HANDED_BACK);
        break;
    case MR_EVENT_LOST:
        if (worker) mr_sched_remove_worker(sched, worker, MR_CAUSE_WORKER_LOST);
        break;
    case MR_EVENT_HEARTBEAT:
        if (worker) end_long_polls(sched, worker);
        break;
    case MR_EVENT_GET_TASK:
        if (slot) offer_slot(sched, slot);
        break;
    case MR_EVENT_PROGRESS:
        if (live) note_progress(sched, slot, event);
        break;
    case MR_EVENT_DONE:
        if (live)
            mr_sched_accept(sched, slot, event);
        else
            discard_unless_accepted(sched, event);
        break;
    case MR_EVENT_FAILED:
        if (live) slot->task->failures += event->retries;
        if (live) mr_sched_give_up(sched, slot, event->cause, event->blame);
        break;
    case MR_EVENT_OUTPUT_LOST: lose_output_if_current(sched, event); break;
    case MR_EVENT_UNREACHABLE:
        if (worker) mr_sched_set_aside(sched, worker);
        break;
    case MR_EVENT_REVIEWED:
        sched->options.awaits_review = false;
        mr_sched_allow_bands(sched, event->band_width);
        break;
    case MR_EVENT_READY: mr_sched_release_map(sched, event->task); break;
    case MR_EVENT_HOLD: sched->reduces_held_until_ms = sched->now_ms + event->hold_ms; break;
    }
}

static bool is_finished(const mr_sched *sched) {
    if (sched->options.reduces == 0) return sched->maps.unfinished == 0;
    return sched->maps_without_digest == 0 && sched->reduces.unfinished == 0;
}

static uint64_t earlier(uint64_t a_ms, uint64_t b_ms) {
    return MR_MIN(a_ms, b_ms);
}

/* Does whatever the new state allows, and returns when time alone will next change it. */
static uint64_t advance(mr_sched *sched) {
    mr_sched_check_reduces(sched);
    if (is_finished(sched)) {
        mr_sched_act(sched, (mr_action){.kind = MR_ACTION_FINISH});
        sched->over = true;
    }
    if (sched->over) return MR_NEVER;
    mr_sched_place_tasks(sched);
    uint64_t wake_at_ms = mr_sched_find_stragglers(sched);
    wake_at_ms = earlier(wake_at_ms, mr_sched_place_tasks(sched)); /* Now the backups too. */
    wake_at_ms = earlier(wake_at_ms, earlier(lease_deadline(sched), set_aside_deadline(sched)));
    return earlier(wake_at_ms, earlier(timeout_deadline(sched), reissue_deadline(sched)));
}

mr_actions mr_sched_step(mr_sched *sched, const mr_event *event, uint64_t now_ms) {
    assert(now_ms >= sched->now_ms);
    sched->now_ms = now_ms;
    sched->action_count = 0;
    if (!sched->over) handle(sched, event);
    uint64_t wake_at_ms = advance(sched);
    return (mr_actions){sched->actions, sched->action_count, wake_at_ms, sched->maps.running,
                        sched->reduces.running};
}
