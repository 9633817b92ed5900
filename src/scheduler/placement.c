#include "scheduler/state.h"

#include "base/memory.h"

/* How long a retry waits for a busy worker that it has not failed on. */
enum { PATIENCE_MS = 10000 };

static bool avoids(const mr_sched_task *task, uint32_t worker) {
    for (size_t i = 0; i < MR_AVOIDED_WORKERS; i++)
        if (task->avoided[i] == worker) return true;
    return false;
}

static bool has_untried_worker(const mr_sched *sched, const mr_sched_task *task) {
    uint32_t tried = 0;
    for (size_t i = 0; i < MR_AVOIDED_WORKERS; i++) {
        const mr_sched_worker *worker = mr_sched_find_worker(sched, task->avoided[i]);
        tried += worker && worker->list != &sched->set_aside;
    }
    return sched->usable_workers > tried;
}

/* A broken worker must not fail the job just because the sound ones are busy. */
static uint64_t patience_ends_ms(const mr_sched *sched, const mr_sched_task *task) {
    bool is_last_chance =
        task->failures > 0 && task->failures + 1 == mr_sched_max_failures(sched, task);
    return is_last_chance ? MR_NEVER : task->ready_at_ms + PATIENCE_MS;
}

/* The slot that was busy last still has its executor, warm. */
static mr_sched_slot *best_slot(mr_sched_worker *worker) {
    return TAILQ_LAST(&worker->idle_slots, mr_slot_list);
}

/* Returns when to try again, if the task is left waiting. */
static uint64_t place_retry(mr_sched *sched, mr_sched_task *task) {
    if (task->ready_at_ms > sched->now_ms) return task->ready_at_ms;
    mr_sched_worker *worker;
    TAILQ_FOREACH(worker, &sched->idle_workers, link)
    if (!avoids(task, worker->id)) break;
    uint64_t patient_until_ms = patience_ends_ms(sched, task);
    if (!worker && sched->now_ms < patient_until_ms && has_untried_worker(sched, task))
        return patient_until_ms;
    if (!worker) worker = TAILQ_FIRST(&sched->idle_workers);
    mr_sched_start_attempt(sched, task, best_slot(worker));
    return MR_NEVER;
}

/* They go to the back of the queue, so that other workers take them last. */
void mr_sched_note_near(mr_sched *sched, const mr_event *join) {
    mr_sched_worker *worker = mr_sched_find_worker(sched, join->worker);
    for (size_t i = 0; i < join->near_count; i++) {
        mr_sched_task *map = &sched->tasks[join->near[i]];
        if (map->queue != &sched->maps.fresh) continue;
        mr_sched_enqueue(map, map->queue);
        MR_PUSH(worker->near, worker->near_count, join->near[i]);
    }
}

static mr_sched_task *fresh_task_for(mr_sched *sched, mr_sched_phase *phase,
                                     mr_sched_worker *worker) {
    while (worker->near_count > 0) {
        mr_sched_task *map = &sched->tasks[worker->near[--worker->near_count]];
        if (map->queue == &phase->fresh) return map;
    }
    return TAILQ_FIRST(&phase->fresh);
}

uint64_t mr_sched_place_tasks(mr_sched *sched) {
    mr_sched_phase *phase = mr_sched_current_phase(sched);
    if (phase == &sched->reduces && sched->options.awaits_review) return MR_NEVER;
    if (phase == &sched->reduces && sched->now_ms < sched->reduces_held_until_ms)
        return sched->reduces_held_until_ms;
    uint64_t wake_at_ms = MR_NEVER;
    mr_sched_task *task = TAILQ_FIRST(&phase->retries);
    while (task && !TAILQ_EMPTY(&sched->idle_workers)) {
        mr_sched_task *next = TAILQ_NEXT(task, queue_link);
        uint64_t again_ms = place_retry(sched, task);
        wake_at_ms = MR_MIN(wake_at_ms, again_ms);
        task = next;
    }
    const bool reduces = phase == &sched->reduces;
    if (reduces) mr_sched_continue_bands(sched);
    while (!TAILQ_EMPTY(&phase->fresh) && !TAILQ_EMPTY(&sched->idle_workers)) {
        mr_sched_worker *worker = TAILQ_FIRST(&sched->idle_workers);
        task = fresh_task_for(sched, phase, worker);
        if (reduces) mr_sched_reserve_band(sched, best_slot(worker), task);
        mr_sched_start_attempt(sched, task, best_slot(worker));
    }
    const uint64_t divide_at_ms = reduces ? mr_sched_divide_bands(sched) : MR_NEVER;
    return MR_MIN(wake_at_ms, divide_at_ms);
}
