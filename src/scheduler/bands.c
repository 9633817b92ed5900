/* A slot that starts a fresh reduce also reserves those after it, so that it can read their input
 * together. A reserved task is in no queue. When nothing else is left, an idle slot takes over half
 * of a band, but only if waiting would be slower, since it must read every map for that. */
#include "scheduler/state.h"

enum { MIN_PATIENCE_MS = 1000, MIN_TIMEOUT_MS = 5000 };

static uint32_t length_of(const mr_sched_slot *slot) {
    return slot->band.end - slot->band.next;
}

/* A band's first task reads for the rest. Heartbeats restart its clock meanwhile, but they are too
 * far apart for a short time limit. */
void mr_sched_allow_bands(mr_sched *sched, uint32_t width) {
    const mr_sched_options *options = &sched->options;
    const bool is_hurried = options->timeout_ms && options->timeout_ms < MIN_TIMEOUT_MS;
    if (!options->slots_forget && !is_hurried && !options->reissue_ms) sched->band_width = width;
}

void mr_sched_time_band(mr_sched *sched, const mr_sched_slot *slot) {
    if (length_of(slot) == 0 || slot->task != &sched->tasks[slot->band.first]) return;
    const uint64_t taken_ms = sched->now_ms - slot->since_ms + 1;
    if (!sched->band_start_ms || taken_ms < sched->band_start_ms) sched->band_start_ms = taken_ms;
}

/* Such that every slot gets as many bands. */
static uint32_t fair_width(const mr_sched *sched) {
    uint64_t slots = 0;
    const mr_sched_worker *worker;
    TAILQ_FOREACH(worker, &sched->leases, lease_link) slots += worker->slot_count;
    assert(slots > 0);
    const uint64_t each = mr_divide_up(sched->options.reduces, slots);
    const uint64_t width = mr_divide_up(each, mr_divide_up(each, sched->band_width));
    return (uint32_t)MR_MIN(width, mr_divide_up(sched->reduces.unfinished, slots));
}

static bool is_untouched(const mr_sched *sched, const mr_sched_task *task) {
    return task->queue == &sched->reduces.fresh && LIST_EMPTY(&task->attempts);
}

void mr_sched_reserve_band(mr_sched *sched, mr_sched_slot *slot, const mr_sched_task *first) {
    if (sched->band_width < 2 || length_of(slot) > 0) return;
    const uint32_t start = (uint32_t)(first - sched->tasks);
    const uint32_t limit =
        MR_MIN(start + fair_width(sched), sched->options.maps + sched->options.reduces);
    slot->band = (mr_sched_band){.first = start, .next = start + 1, .end = start + 1};
    while (slot->band.end < limit && is_untouched(sched, &sched->tasks[slot->band.end]))
        mr_sched_enqueue(&sched->tasks[slot->band.end++], NULL);
    sched->reserved += length_of(slot);
}

void mr_sched_release_band(mr_sched *sched, mr_sched_slot *slot) {
    sched->reserved -= length_of(slot);
    while (length_of(slot) > 0)
        mr_sched_enqueue(&sched->tasks[slot->band.next++], &sched->reduces.fresh);
}

static void run_next(mr_sched *sched, mr_sched_slot *slot) {
    sched->reserved--;
    mr_sched_start_attempt(sched, &sched->tasks[slot->band.next++], slot);
}

void mr_sched_continue_bands(mr_sched *sched) {
    if (sched->reserved == 0) return;
    mr_sched_worker *worker = TAILQ_FIRST(&sched->idle_workers);
    while (worker) {
        mr_sched_worker *next_worker = TAILQ_NEXT(worker, link);
        for (uint32_t i = 0; i < worker->slot_count; i++)
            if (worker->slots[i].idle && length_of(&worker->slots[i]) > 0)
                run_next(sched, &worker->slots[i]);
        worker = next_worker;
    }
}

/* From when the slot's band is worth dividing: the longer it is, the sooner. */
static uint64_t divisible_at_ms(const mr_sched *sched, const mr_sched_slot *slot) {
    const uint64_t usual_ms = sched->reduces.timed_ms / MR_MAX(sched->reduces.timed_count, 1);
    const uint64_t ahead_ms = usual_ms * length_of(slot);
    const uint64_t patience_ms = MR_MAX(2 * sched->band_start_ms, MIN_PATIENCE_MS);
    return slot->since_ms + patience_ms - MR_MIN(ahead_ms, patience_ms);
}

/* The slot with the longest band that is worth dividing, or else NULL and when to look again. */
static mr_sched_slot *find_divisible(const mr_sched *sched, uint64_t *wake_at_ms) {
    mr_sched_slot *longest = NULL;
    mr_sched_worker *worker;
    TAILQ_FOREACH(worker, &sched->leases, lease_link)
    for (mr_sched_slot *slot = worker->slots; slot < worker->slots + worker->slot_count; slot++) {
        if (length_of(slot) == 0) continue;
        const uint64_t at_ms = divisible_at_ms(sched, slot);
        if (at_ms > sched->now_ms)
            *wake_at_ms = MR_MIN(*wake_at_ms, at_ms);
        else if (!longest || length_of(slot) > length_of(longest))
            longest = slot;
    }
    return longest;
}

uint64_t mr_sched_divide_bands(mr_sched *sched) {
    while (sched->reserved > 0 && !TAILQ_EMPTY(&sched->idle_workers)) {
        uint64_t wake_at_ms = MR_NEVER;
        mr_sched_slot *owner = find_divisible(sched, &wake_at_ms);
        if (!owner) return wake_at_ms;
        mr_sched_slot *taker =
            TAILQ_LAST(&TAILQ_FIRST(&sched->idle_workers)->idle_slots, mr_slot_list);
        assert(length_of(taker) == 0);
        const uint32_t middle = owner->band.next + length_of(owner) / 2;
        taker->band = (mr_sched_band){.first = middle, .next = middle, .end = owner->band.end};
        owner->band.end = middle;
        run_next(sched, taker);
    }
    return MR_NEVER;
}
