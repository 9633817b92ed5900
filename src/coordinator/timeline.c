#include "coordinator/timeline.h"

#include "base/log.h"
#include "base/units.h"
#include "coordinator/blame.h"

#include <stdlib.h>

enum { LOG_TAIL_SIZE = 4 * MR_KIB };
enum { UNTRIED, TRIED, ONCE_DONE };

static uint64_t now_ms(const mr_timeline *timeline) {
    return mr_now_ms() - timeline->started_ms;
}

/* Commands stand in front of a built-in app. */
static bool is_built_in(const mr_plan *plan) {
    return plan->app->is_builtin && !plan->job.commands && !*plan->format.decode;
}

void mr_timeline_start(mr_timeline *timeline, const char *name, uint32_t step) {
    Mr__RoundStart round = MR__ROUND_START__INIT;
    round.start_ms = now_ms(timeline);
    round.name = (char *)name;
    round.step = step;
    round.maps = mr_plan_maps(timeline->plan);
    round.reduces = mr_job_reduces(&timeline->plan->job);
    round.is_built_in = is_built_in(timeline->plan);
    mr_history_add(timeline->history, MR_HISTORY_EVENT(ROUND, .round = &round));
    timeline->pasts = mr_alloc(mr_plan_task_count(timeline->plan), 1);
}

void mr_timeline_revise(mr_timeline *timeline) {
    if (!timeline->pasts) return;
    mr_history_add(timeline->history,
                   MR_HISTORY_EVENT(REDUCES, .reduces = mr_job_reduces(&timeline->plan->job)));
}

void mr_timeline_add_worker(mr_timeline *timeline, const Mr__WorkerStatus *worker) {
    MR_PUSH(timeline->workers, timeline->worker_count,
            (mr_lane){mr_alloc(worker->slots, sizeof(mr_live_attempt)), worker->slots, worker->id});
    mr_history_add(timeline->history,
                   MR_HISTORY_EVENT(WORKER, .worker = (Mr__WorkerStatus *)worker));
}

static void read_log_tail(const mr_timeline *timeline, const mr_attempt *attempt, mr_buffer *out) {
    char *path =
        mr_log_path_in(timeline->plan->job.log_folder, attempt->phase, attempt->task, attempt->id);
    mr_file log = {0};
    struct stat info;
    mr_error ignored;
    if (*timeline->plan->job.log_folder && mr_file_open(&log, path, O_RDONLY, &ignored) == MR_OK &&
        mr_file_stat(&log, &info, &ignored) == MR_OK) {
        size_t size = MR_MIN((size_t)info.st_size, (size_t)LOG_TAIL_SIZE);
        if (mr_file_read_at(&log, (size_t)info.st_size - size, mr_buffer_reserve(out, size), size,
                            &ignored) == MR_OK)
            out->size = size;
    }
    mr_file_close(&log);
    free(path);
}

static void end_attempt(mr_timeline *timeline, mr_live_attempt *slot,
                        Mr__Attempt__Outcome outcome) {
    mr_attempt *attempt = &slot->attempt;
    if (!attempt->id) return;
    if (outcome == MR__ATTEMPT__OUTCOME__TIMED_OUT)
        attempt->message = "it ran for longer than --task-timeout allows, and was killed";
    attempt->outcome = outcome;
    attempt->end_ms = now_ms(timeline);
    mr_buffer tail = {0};
    if (mr_attempt_went_wrong(attempt)) read_log_tail(timeline, attempt, &tail);
    attempt->log_tail = mr_to_binary(mr_buffer_bytes(&tail));
    mr_history_add(timeline->history, MR_HISTORY_EVENT(ATTEMPT, .attempt = attempt));
    mr_detail("%s %u on worker %u: %s after %s, with %s read%s%s",
              mr_task_name(timeline->plan->job.work, attempt->phase), attempt->task,
              attempt->worker, mr_outcome_name(attempt),
              mr_duration_text(mr_attempt_ms(attempt)).text, mr_size_text(attempt->bytes_in).text,
              *attempt->message ? ": " : "", attempt->message);
    mr_buffer_free(&tail);
    mr_message_free(slot->hot_key);
    *slot = (mr_live_attempt){0};
    timeline->running--;
}

static void begin_attempt(mr_timeline *timeline, mr_live_attempt *slot, const mr_action *run) {
    mr_attempt *attempt = &slot->attempt;
    const mr_plan *plan = timeline->plan;
    /* In the lab, nobody cancels an attempt that has been overtaken. */
    end_attempt(timeline, slot, MR__ATTEMPT__OUTCOME__CANCELLED);
    uint8_t *past = &timeline->pasts[run->task];
    mr__attempt__init(attempt);
    attempt->phase = mr_plan_phase(plan, run->task);
    attempt->task = mr_plan_index(plan, run->task);
    attempt->id = run->attempt;
    attempt->worker = timeline->workers[run->worker - 1].worker_id;
    attempt->slot = run->slot;
    attempt->start_ms = now_ms(timeline);
    attempt->is_backup = run->is_backup;
    attempt->is_retry = *past != UNTRIED && !run->is_backup;
    attempt->is_redo = *past == ONCE_DONE;
    attempt->at_once = ++timeline->running;
    if (*past == UNTRIED) *past = TRIED;
    if (attempt->phase != MR_MAP) return;
    const mr_split_plan *split = &plan->splits.items[run->task];
    attempt->files = split->file_count;
    if (split->file_count > 0) attempt->input = plan->inputs.files[split->first_file].name;
}

/* The attempt borrows from the result until it ends. */
static void note_result(mr_attempt *attempt, const mr_task_result *result) {
    attempt->bytes_in = result->bytes_in;
    attempt->bytes_out = result->bytes_out;
    attempt->records_in = result->records_in;
    attempt->records_out = result->records_out;
    attempt->spent_us = result->spent_us;
    attempt->n_spent_us = result->n_spent_us;
    if (!result->load) return;
    attempt->hot_keys = result->load->hot_keys;
    attempt->n_hot_keys = result->load->n_hot_keys;
}

/* The attempt borrows from the failure until it ends. */
static void note_failure(const mr_timeline *timeline, mr_attempt *attempt, uint32_t task,
                         const mr_task_failure *failure) {
    const char *file = mr_blamed_file(timeline->plan, task, failure);
    attempt->message = failure->message;
    attempt->input = file ? (char *)file : "";
}

static Mr__Attempt__Outcome outcome_of(const mr_action *action) {
    if (action->cause == MR_CAUSE_TIMEOUT) return MR__ATTEMPT__OUTCOME__TIMED_OUT;
    if (action->kind == MR_ACTION_CANCEL || action->cause == MR_CAUSE_HANDED_BACK)
        return MR__ATTEMPT__OUTCOME__CANCELLED;
    return action->cause == MR_CAUSE_FAILED ? MR__ATTEMPT__OUTCOME__FAILED
                                            : MR__ATTEMPT__OUTCOME__LOST;
}

void mr_timeline_follow(mr_timeline *timeline, const mr_action *action, const mr_report *report) {
    if (!action->worker) return;
    mr_live_attempt *slot = &timeline->workers[action->worker - 1].slots[action->slot];
    mr_attempt *attempt = &slot->attempt;
    if (action->kind == MR_ACTION_RUN) {
        begin_attempt(timeline, slot, action);
    } else if (action->kind == MR_ACTION_ACCEPT) {
        timeline->pasts[action->task] = ONCE_DONE;
        timeline->done[attempt->phase]++;
        timeline->done_ms[attempt->phase] += now_ms(timeline) - attempt->start_ms;
        note_result(attempt, report->result);
        end_attempt(timeline, slot, MR__ATTEMPT__OUTCOME__DONE);
    } else if (action->kind == MR_ACTION_GIVE_UP || action->kind == MR_ACTION_CANCEL) {
        if (report && report->failure && report->attempt == action->attempt)
            note_failure(timeline, attempt, action->task, report->failure);
        end_attempt(timeline, slot, outcome_of(action));
    }
}

void mr_timeline_advance(mr_timeline *timeline, uint32_t worker, const Mr__Progress *progress) {
    const mr_lane *lane = &timeline->workers[worker - 1];
    if (progress->slot >= lane->slot_count) return;
    mr_live_attempt *slot = &lane->slots[progress->slot];
    if (!slot->attempt.id || slot->attempt.id != progress->attempt) return;
    if (slot->first_bytes == 0 || progress->bytes_done < slot->first_bytes) {
        slot->first_bytes = progress->bytes_done;
        slot->first_ms = now_ms(timeline);
    }
    slot->bytes_read = progress->bytes_read;
    slot->attempt.bytes_in = progress->bytes_done;
    slot->attempt.records_in = progress->records_read;
    if (!progress->hot_key) return;
    mr_message_free(slot->hot_key);
    slot->hot_key = mr_message_copy(progress->hot_key);
    slot->attempt.hot_keys = &slot->hot_key;
    slot->attempt.n_hot_keys = 1;
}

mr_attempt **mr_timeline_running(mr_timeline *timeline, size_t *count) {
    mr_attempt **running = NULL;
    const uint64_t end_ms = now_ms(timeline);
    *count = 0;
    for (mr_lane *lane = timeline->workers; *count < timeline->running; lane++) {
        for (uint32_t slot = 0; slot < lane->slot_count; slot++) {
            mr_attempt *attempt = &lane->slots[slot].attempt;
            if (!attempt->id) continue;
            attempt->end_ms = end_ms;
            MR_PUSH(running, *count, attempt);
        }
    }
    return running;
}

void mr_timeline_end(mr_timeline *timeline) {
    size_t count;
    mr_attempt **running = mr_timeline_running(timeline, &count);
    for (size_t i = 0; i < count; i++)
        end_attempt(timeline, (mr_live_attempt *)running[i], MR__ATTEMPT__OUTCOME__CANCELLED);
    free(running);
}

void mr_timeline_free(mr_timeline *timeline) {
    for (size_t i = 0; i < timeline->worker_count; i++) {
        const mr_lane *lane = &timeline->workers[i];
        for (uint32_t slot = 0; slot < lane->slot_count; slot++)
            mr_message_free(lane->slots[slot].hot_key);
        free(lane->slots);
    }
    free(timeline->workers);
    free(timeline->pasts);
}
