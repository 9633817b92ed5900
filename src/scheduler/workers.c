#include "scheduler/state.h"

#include "base/memory.h"

#include <stdlib.h>

enum { SET_ASIDE_STREAK = 3 };

mr_sched_worker *mr_sched_find_worker(const mr_sched *sched, uint32_t id) {
    return id >= 1 && id <= sched->worker_count ? sched->workers[id - 1] : NULL;
}

/* A NULL list only removes the worker from its current one. */
static void move_to(mr_sched_worker *worker, mr_worker_list *list) {
    if (worker->list) TAILQ_REMOVE(worker->list, worker, link);
    if (list) TAILQ_INSERT_TAIL(list, worker, link);
    worker->list = list;
}

static void move_by_idleness(mr_sched *sched, mr_sched_worker *worker) {
    move_to(worker, TAILQ_EMPTY(&worker->idle_slots) ? NULL : &sched->idle_workers);
}

void mr_sched_add_worker(mr_sched *sched, uint32_t id, uint32_t slots) {
    assert(id == sched->worker_count + 1);
    mr_sched_worker *worker = mr_alloc(1, sizeof *worker + slots * sizeof *worker->slots);
    worker->id = id;
    worker->slot_count = slots;
    worker->heard_ms = sched->now_ms;
    TAILQ_INIT(&worker->idle_slots);
    for (uint32_t i = 0; i < slots; i++) worker->slots[i].worker = worker;
    TAILQ_INSERT_TAIL(&sched->leases, worker, lease_link);
    MR_PUSH(sched->workers, sched->worker_count, worker);
    sched->usable_workers++;
    sched->straggler_due_ms = 0;
}

void mr_sched_remove_worker(mr_sched *sched, mr_sched_worker *worker, mr_cause cause) {
    mr_blame blame = cause == MR_CAUSE_HANDED_BACK ? MR_BLAME_NOBODY : MR_BLAME_TASK;
    for (uint32_t i = 0; i < worker->slot_count; i++)
        if (worker->slots[i].task) mr_sched_give_up(sched, &worker->slots[i], cause, blame);
    for (uint32_t i = 0; i < worker->slot_count; i++)
        mr_sched_release_band(sched, &worker->slots[i]);
    sched->usable_workers -= worker->list != &sched->set_aside;
    move_to(worker, NULL);
    TAILQ_REMOVE(&sched->leases, worker, lease_link);
    sched->workers[worker->id - 1] = NULL;
    free(worker->near);
    free(worker);
    /* With no better worker left, the job should end one way or the other, not wait. */
    if (sched->usable_workers == 0 && !TAILQ_EMPTY(&sched->set_aside))
        mr_sched_reinstate(sched, TAILQ_FIRST(&sched->set_aside));
}

void mr_sched_renew_lease(mr_sched *sched, mr_sched_worker *worker) {
    worker->heard_ms = sched->now_ms;
    TAILQ_REMOVE(&sched->leases, worker, lease_link);
    TAILQ_INSERT_TAIL(&sched->leases, worker, lease_link);
}

/* The worker goes to the back of the line, which spreads tasks over the workers. */
void mr_sched_set_idle(mr_sched *sched, mr_sched_slot *slot, bool idle) {
    mr_sched_worker *worker = slot->worker;
    if (slot->idle == idle) return;
    slot->idle = idle;
    slot->since_ms = sched->now_ms;
    if (idle)
        TAILQ_INSERT_TAIL(&worker->idle_slots, slot, link);
    else
        TAILQ_REMOVE(&worker->idle_slots, slot, link);
    if (worker->list != &sched->set_aside) move_by_idleness(sched, worker);
}

void mr_sched_note_failure(mr_sched *sched, mr_sched_worker *worker, const mr_sched_task *task) {
    worker->failure_streak += task != worker->last_failed;
    worker->last_failed = task;
    if (worker->failure_streak >= SET_ASIDE_STREAK) mr_sched_set_aside(sched, worker);
}

void mr_sched_set_aside(mr_sched *sched, mr_sched_worker *worker) {
    if (!sched->options.set_aside_ms || worker->list == &sched->set_aside ||
        sched->usable_workers < 2)
        return;
    move_to(worker, &sched->set_aside);
    worker->set_aside_ms = sched->now_ms;
    sched->usable_workers--;
    mr_sched_act(sched, (mr_action){.kind = MR_ACTION_SET_ASIDE, .worker = worker->id});
}

/* Its streak stands, so one more failure sets it aside again. */
void mr_sched_reinstate(mr_sched *sched, mr_sched_worker *worker) {
    move_by_idleness(sched, worker);
    sched->usable_workers++;
}
