/* Near the end of a phase, when slots are idle, an attempt that is far slower than the finished
 * ones gets one backup. The first of the two to finish wins. */
#include "scheduler/state.h"

enum {
    SLOWNESS = 3,           /* Times what its peers took, allowing for its size. */
    CHECK_INTERVAL_MS = 50, /* A check visits every running attempt, so events must share one. */
};

static uint64_t allowance_ms(const mr_sched *sched, const mr_sched_phase *phase,
                             const mr_sched_slot *slot) {
    /* At least 1, or peers too quick to time would leave no allowance for size. */
    double mean_ms =
        (double)MR_MAX(phase->timed_ms, phase->timed_count) / (double)phase->timed_count;
    double mean_bytes = (double)MR_MAX(phase->timed_bytes, 1) / (double)phase->timed_count;
    double relative_size = (double)MR_MAX(slot->task->bytes, slot->bytes) / mean_bytes;
    double allowed = MR_MIN(SLOWNESS * mean_ms * MR_MAX(relative_size, 1.0), 0x1p50);
    return MR_MAX((uint64_t)allowed, sched->options.backup_ms);
}

static uint64_t slow_at_ms(const mr_sched *sched, const mr_sched_phase *phase,
                           const mr_sched_slot *slot) {
    /* On the same machine a backup cannot outrun an attempt that is moving, only a stuck one. */
    if (sched->usable_workers < 2)
        return slot->advanced_ms + sched->options.backup_ms + allowance_ms(sched, phase, slot);
    return slot->since_ms + allowance_ms(sched, phase, slot);
}

static bool is_only_attempt(const mr_sched_slot *slot) {
    return LIST_FIRST(&slot->task->attempts) == slot && !LIST_NEXT(slot, sibling_link);
}

static void check_running(mr_sched *sched, const mr_sched_phase *phase) {
    sched->straggler_check_ms = sched->now_ms;
    sched->straggler_due_ms = MR_NEVER;
    mr_sched_slot *slot;
    TAILQ_FOREACH(slot, &sched->running, link) {
        if (slot->written_off || !is_only_attempt(slot) ||
            mr_sched_phase_of(sched, slot->task) != phase)
            continue;
        uint64_t due_ms = slow_at_ms(sched, phase, slot);
        if (due_ms <= sched->now_ms)
            mr_sched_write_off(sched, slot);
        else
            sched->straggler_due_ms = MR_MIN(sched->straggler_due_ms, due_ms);
    }
}

static uint64_t next_check_ms(const mr_sched *sched) {
    return MR_MAX(sched->straggler_due_ms, sched->straggler_check_ms + CHECK_INTERVAL_MS);
}

uint64_t mr_sched_find_stragglers(mr_sched *sched) {
    const mr_sched_phase *phase = mr_sched_current_phase(sched);
    if (!sched->options.backup_ms || phase->timed_count == 0 || !TAILQ_EMPTY(&phase->fresh) ||
        TAILQ_EMPTY(&sched->idle_workers))
        return MR_NEVER;
    if (next_check_ms(sched) <= sched->now_ms) check_running(sched, phase);
    return next_check_ms(sched);
}
