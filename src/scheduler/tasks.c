#include "scheduler/state.h"

#include "base/hash.h"

enum { MAX_BACKOFF_DOUBLINGS = 8 };

static uint32_t number_of(const mr_sched *sched, const mr_sched_task *task) {
    return (uint32_t)(task - sched->tasks);
}

/* A NULL queue only removes the task from its current one. */
void mr_sched_enqueue(mr_sched_task *task, mr_task_list *queue) {
    if (task->queue) TAILQ_REMOVE(task->queue, task, queue_link);
    if (queue) TAILQ_INSERT_TAIL(queue, task, queue_link);
    task->queue = queue;
}

void mr_sched_withhold(mr_sched *sched, uint32_t map) {
    mr_sched_task *task = &sched->tasks[map];
    task->is_withheld = !task->accepted;
    mr_sched_enqueue(task, NULL);
}

/* It goes first, since yet another map may be waiting for this one. */
void mr_sched_release_map(mr_sched *sched, uint32_t map) {
    if (map >= sched->options.maps || !sched->tasks[map].is_withheld) return;
    mr_sched_task *task = &sched->tasks[map];
    task->is_withheld = false;
    task->queue = &sched->maps.fresh;
    TAILQ_INSERT_HEAD(task->queue, task, queue_link);
}

void mr_sched_start_attempt(mr_sched *sched, mr_sched_task *task, mr_sched_slot *slot) {
    assert(!task->accepted && !slot->task);
    bool is_backup = !LIST_EMPTY(&task->attempts);
    mr_sched_enqueue(task, NULL);
    mr_sched_set_idle(sched, slot, false);
    *slot =
        (mr_sched_slot){.worker = slot->worker,
                        .band = slot->band,
                        .since_ms = sched->now_ms,
                        .task = task,
                        .attempt = (uint64_t)sched->options.epoch << 32 | ++sched->attempts_started,
                        .digest = sched->digest,
                        .advanced_ms = sched->now_ms};
    LIST_INSERT_HEAD(&task->attempts, slot, sibling_link);
    TAILQ_INSERT_TAIL(&sched->running, slot, link);
    mr_sched_phase_of(sched, task)->running++;
    sched->straggler_due_ms = 0;
    mr_action run = mr_sched_action_on(sched, MR_ACTION_RUN, slot);
    run.is_backup = is_backup;
    run.count = task->failures;
    if (slot->band.next == run.task + 1) run.followers = slot->band.end - slot->band.next;
    mr_sched_act(sched, run);
}

static void end_attempt(mr_sched *sched, mr_sched_slot *slot) {
    LIST_REMOVE(slot, sibling_link);
    TAILQ_REMOVE(&sched->running, slot, link);
    mr_sched_phase_of(sched, slot->task)->running--;
    slot->task = NULL;
    sched->straggler_due_ms = 0;
}

static bool has_hopeful_attempt(const mr_sched_task *task) {
    const mr_sched_slot *slot;
    LIST_FOREACH(slot, &task->attempts, sibling_link)
    if (!slot->written_off) return true;
    return false;
}

static void avoid(mr_sched_task *task, uint32_t worker) {
    for (size_t i = 0; i < MR_AVOIDED_WORKERS; i++)
        if (task->avoided[i] == worker) return;
    memmove(task->avoided + 1, task->avoided, sizeof task->avoided - sizeof *task->avoided);
    task->avoided[0] = worker;
}

static bool reaches(uint32_t count, uint32_t limit) {
    return limit > 0 && count >= limit;
}

/* Whether the attempts that are running must be a task's last. Under a time limit each of them is
 * sure to end, so they count as soon as they start. */
static bool has_used_its_attempts(const mr_sched *sched, const mr_sched_task *task) {
    uint32_t running = 0;
    const mr_sched_slot *slot;
    LIST_FOREACH(slot, &task->attempts, sibling_link) running++;
    const uint32_t used = task->failures + (sched->options.timeout_ms ? running : 0);
    return running > 0 && reaches(used, mr_sched_max_failures(sched, task));
}

static void retry(mr_sched *sched, mr_sched_task *task, uint64_t delay_ms) {
    if (has_hopeful_attempt(task) || has_used_its_attempts(sched, task)) return;
    mr_sched_phase *phase = mr_sched_phase_of(sched, task);
    task->ready_at_ms = sched->now_ms + delay_ms;
    mr_sched_enqueue(task, task->avoided[0] ? &phase->retries : &phase->fresh);
}

static void fail_job(mr_sched *sched, const mr_sched_task *task, mr_cause cause, uint32_t count) {
    mr_sched_act(sched, (mr_action){.kind = MR_ACTION_FAIL,
                                    .task = number_of(sched, task),
                                    .cause = cause,
                                    .count = count});
    sched->over = true;
}

void mr_sched_give_up(mr_sched *sched, mr_sched_slot *slot, mr_cause cause, mr_blame blame) {
    mr_sched_task *task = slot->task;
    mr_action ended = mr_sched_action_on(sched, MR_ACTION_GIVE_UP, slot);
    ended.cause = cause;
    mr_sched_act(sched, ended);
    end_attempt(sched, slot);
    if (blame == MR_BLAME_NOBODY) {
        retry(sched, task, 0);
        return;
    }
    bool lost = cause == MR_CAUSE_WORKER_LOST;
    uint32_t count = lost ? ++task->losses : ++task->failures;
    uint32_t limit = lost ? sched->options.max_losses : mr_sched_max_failures(sched, task);
    if (blame == MR_BLAME_JOB || (reaches(count, limit) && !has_hopeful_attempt(task))) {
        fail_job(sched, task, cause, count);
        return;
    }
    if (!lost) {
        avoid(task, slot->worker->id);
        mr_sched_note_failure(sched, slot->worker, task);
    }
    /* The first retry is at once, since most failures are a process that died. */
    uint32_t doublings = MR_MIN(count - 2, (uint32_t)MAX_BACKOFF_DOUBLINGS);
    retry(sched, task, lost || count < 2 ? 0 : sched->options.backoff_ms << doublings);
}

void mr_sched_write_off(mr_sched *sched, mr_sched_slot *slot) {
    slot->written_off = true;
    avoid(slot->task, slot->worker->id);
    retry(sched, slot->task, 0);
}

uint64_t mr_sched_digest_term(uint32_t map, uint64_t checksum) {
    return mr_hash_number(map, checksum);
}

static uint64_t digest_term(const mr_sched *sched, const mr_sched_task *map) {
    return map->has_digest ? mr_sched_digest_term(number_of(sched, map), map->digest) : 0;
}

/* The digest is a sum, so that one map's change costs the same however many there are. */
static void set_digest(mr_sched *sched, mr_sched_task *task, uint64_t digest) {
    bool is_map = mr_sched_phase_of(sched, task) == &sched->maps;
    uint64_t old_term = digest_term(sched, task);
    sched->maps_without_digest -= is_map && !task->has_digest;
    task->digest = digest;
    task->has_digest = true;
    if (!is_map || digest_term(sched, task) == old_term) return;
    sched->digest += digest_term(sched, task) - old_term;
    sched->digest_changed = true;
}

static void mark_accepted(mr_sched *sched, mr_sched_task *task, uint64_t attempt) {
    task->accepted = attempt;
    mr_sched_enqueue(task, NULL);
    mr_sched_phase_of(sched, task)->unfinished--;
}

void mr_sched_restore(mr_sched *sched, uint32_t task, uint64_t attempt, uint64_t digest,
                      bool output_exists) {
    set_digest(sched, &sched->tasks[task], digest);
    if (output_exists) mark_accepted(sched, &sched->tasks[task], attempt);
}

static void cancel(mr_sched *sched, mr_sched_slot *slot) {
    if (!sched->options.losers_run_on)
        mr_sched_act(sched, mr_sched_action_on(sched, MR_ACTION_CANCEL, slot));
    end_attempt(sched, slot);
}

void mr_sched_accept(mr_sched *sched, mr_sched_slot *slot, const mr_event *done) {
    mr_sched_task *task = slot->task;
    mr_sched_phase *phase = mr_sched_phase_of(sched, task);
    assert(!task->accepted);
    mr_action accept = mr_sched_action_on(sched, MR_ACTION_ACCEPT, slot);
    accept.digest = phase == &sched->maps ? done->checksum : slot->digest;
    accept.attempt = mr_sched_result_id(done);
    mr_sched_act(sched, accept);
    set_digest(sched, task, accept.digest);
    mark_accepted(sched, task, accept.attempt);

    mr_sched_time_band(sched, slot);
    phase->timed_count++;
    phase->timed_ms += sched->now_ms - slot->since_ms;
    phase->timed_bytes += done->bytes;
    slot->worker->failure_streak = 0;
    slot->worker->last_failed = NULL;
    end_attempt(sched, slot);
    while (!LIST_EMPTY(&task->attempts)) cancel(sched, LIST_FIRST(&task->attempts));
}

static void reopen(mr_sched *sched, mr_sched_task *task) {
    mr_sched_act(sched, (mr_action){.kind = MR_ACTION_REOPEN,
                                    .task = number_of(sched, task),
                                    .attempt = task->accepted});
    task->accepted = 0;
    mr_sched_phase_of(sched, task)->unfinished++;
    retry(sched, task, 0);
}

void mr_sched_lose_output(mr_sched *sched, mr_sched_task *map) {
    reopen(sched, map);
    /* Once is always forgiven: the loss may be from before a resume, and no fault of this run. */
    if (reaches(map->losses++, sched->options.max_losses))
        fail_job(sched, map, MR_CAUSE_OUTPUT_LOST, map->losses);
}

/* If a map ran again and wrote something else, no part may keep what it wrote before. */
void mr_sched_check_reduces(mr_sched *sched) {
    if (!sched->digest_changed || sched->maps_without_digest > 0) return;
    sched->digest_changed = false;
    for (uint32_t i = 0; i < sched->options.reduces; i++) {
        mr_sched_task *reduce = &sched->tasks[sched->options.maps + i];
        if (reduce->accepted && reduce->digest != sched->digest) reopen(sched, reduce);
        if (LIST_EMPTY(&reduce->attempts)) continue;
        while (!LIST_EMPTY(&reduce->attempts)) cancel(sched, LIST_FIRST(&reduce->attempts));
        retry(sched, reduce, 0);
    }
}
