#include "coordinator/status.h"

#include "base/file.h"
#include "base/folder.h"
#include "base/memory.h"
#include "base/units.h"

#include <stdlib.h>

enum { STATUS_VERSION = 1, RATE_MEMORY_MS = 30000, SILENT_MS = 1000 };

mr_job_status mr_job_status_new(void) {
    const Mr__Register self = mr_introduction(0);
    mr_job_status status = MR__STATUS__INIT;
    status.version = STATUS_VERSION;
    status.host = self.host;
    status.pid = self.pid;
    return status;
}

void mr_tally_start(mr_tally *tally, const mr_plan *plan, const char *name, mr_history *history,
                    uint64_t started_ms) {
    *tally = (mr_tally){.status = mr_job_status_new(),
                        .timeline = {.history = history, .plan = plan, .started_ms = started_ms},
                        .started_ms = started_ms,
                        .round_started_ms = mr_now_ms()};
    tally->status.name = (char *)name;
    tally->status.phases = tally->phase_list;
    tally->status.n_phases = MR_COUNT(tally->phases);
    for (size_t i = 0; i < MR_COUNT(tally->phases); i++) {
        mr__phase_status__init(tally->phase_list[i] = &tally->phases[i]);
        tally->phases[i].tasks = i == MR_MAP ? mr_plan_maps(plan) : mr_job_reduces(&plan->job);
        tally->phases[i].total = &tally->totals[i];
    }
    tally->phases[MR_MAP].bad_files = tally->bad_files;
}

mr_worker_status *mr_tally_add_worker(mr_tally *tally, uint32_t id,
                                      const Mr__Register *introduction) {
    mr_worker_status worker = MR__WORKER_STATUS__INIT;
    worker.id = id;
    worker.host = introduction->host;
    worker.pid = introduction->pid;
    worker.slots = introduction->slots;
    mr_worker_status *copy = mr_message_copy(&worker);
    MR_PUSH(tally->status.workers, tally->status.n_workers, copy);
    mr_timeline_add_worker(&tally->timeline, copy);
    return copy;
}

void mr_tally_count(mr_tally *tally, const mr_plan *plan, const mr_action *action,
                    const mr_report *report) {
    mr_timeline_follow(&tally->timeline, action, report);
    mr_phase_status *phase = &tally->phases[mr_plan_phase(plan, action->task)];
    phase->redone += action->kind == MR_ACTION_REOPEN;
    if (!action->worker) return;
    mr_worker_status *worker = tally->status.workers[action->worker - 1];
    if (action->kind == MR_ACTION_RUN) {
        phase->attempts++;
        phase->backups += action->is_backup;
        worker->state = MR__WORKER_STATE__ACTIVE;
    } else if (action->kind == MR_ACTION_ACCEPT) {
        worker->tasks++;
    } else if (action->kind == MR_ACTION_GIVE_UP && action->cause != MR_CAUSE_HANDED_BACK &&
               action->cause != MR_CAUSE_OUTPUT_LOST) {
        phase->failed++;
        worker->failures++;
    } else if (action->kind == MR_ACTION_SET_ASIDE) {
        worker->state = MR__WORKER_STATE__SET_ASIDE;
    }
}

static void add_result(mr_phase_status *phase, mr_counters *counters,
                       const mr_task_result *result) {
    phase->total->records_in += result->records_in;
    phase->total->bytes_in += result->bytes_in;
    phase->total->records_out += result->records_out;
    phase->total->bytes_out += result->bytes_out;
    phase->total->packable_runs += result->packable_runs;
    phase->total->logged += result->logged;
    phase->skipped_files += (uint32_t)result->n_skipped_files;
    for (size_t i = 0; i < result->n_skipped_files; i++)
        if (phase->bad_files && phase->n_bad_files < MR_LISTED_BAD_FILES)
            phase->bad_files[phase->n_bad_files++] = result->skipped_files[i];
    phase->skipped += result->skip_count;
    mr_counters_merge(counters, result->counters, result->n_counters);
}

/* Time counts only while the phase runs. Once most of the recent work is undone, as by a failure,
 * what is left of it says nothing of the rate. */
static void update_rate(mr_phase_status *phase, mr_pace *pace) {
    double ms = (double)(mr_now_ms() - pace->at_ms), kept = RATE_MEMORY_MS / (RATE_MEMORY_MS + ms);
    if ((double)pace->bytes_done - (double)phase->bytes_done > MR_MAX(pace->recent_bytes, 0) / 2) {
        pace->recent_bytes = pace->recent_ms = 0;
        phase->bytes_per_second = 0;
    } else if (pace->at_ms && (phase->running > 0 || phase->bytes_done > pace->bytes_done)) {
        pace->recent_ms = pace->recent_ms * kept + ms;
        pace->recent_bytes =
            pace->recent_bytes * kept + (double)phase->bytes_done - (double)pace->bytes_done;
        double rate = 1000 * pace->recent_bytes / MR_MAX(pace->recent_ms, 1);
        phase->bytes_per_second = (uint64_t)MR_CLAMP(rate, 0, 0x1p60);
    }
    pace->bytes_done = phase->bytes_done;
    pace->at_ms = mr_now_ms();
}

/* Whether a running attempt speaks for its task: no twin has got further. */
static bool leads(const mr_job_status *status, const mr_attempt *attempt) {
    for (size_t i = 0; status->phases[attempt->phase]->backups > 0 && i < status->n_running; i++) {
        const mr_attempt *twin = status->running[i];
        if (twin->phase != attempt->phase || twin->task != attempt->task) continue;
        if (twin->bytes_in > attempt->bytes_in) return false;
        if (twin->bytes_in == attempt->bytes_in && twin->id < attempt->id) return false;
    }
    return true;
}

/* A reduce reads its buckets one by one, so until the last it may be of the usual size. */
static uint64_t size_of(const mr_attempt *attempt, const mr_plan *plan,
                        const mr_phase_status *reduces) {
    if (attempt->phase == MR_MAP) return plan->splits.items[attempt->task].length;
    const uint64_t read = mr_live_attempt_of(attempt)->bytes_read;
    if (plan->job.buckets_per_partition == 1) return read;
    return MR_MAX(read, reduces->bytes_expected / reduces->tasks);
}

/* At its own pace. MR_NEVER if it has gone on for a while with no sign of one. */
static uint64_t attempt_ms_left(const mr_attempt *attempt, uint64_t size) {
    const mr_live_attempt *live = mr_live_attempt_of(attempt);
    if (attempt->bytes_in <= live->first_bytes)
        return mr_attempt_ms(attempt) < SILENT_MS ? 0 : MR_NEVER;
    const double ms_per_byte = (double)(attempt->end_ms - live->first_ms) /
                               (double)(attempt->bytes_in - live->first_bytes);
    return (uint64_t)MR_MIN(ms_per_byte * (double)(size - MR_MIN(attempt->bytes_in, size)), 0x1p50);
}

/* While tasks are waiting, those that finish give a rate even if the running ones are silent. */
static void add_running(mr_phase_status *phase, const mr_attempt *attempt, uint64_t size) {
    const uint64_t left_ms = attempt_ms_left(attempt, size);
    phase->bytes_done += MR_MIN(attempt->bytes_in, size);
    if (left_ms != MR_NEVER || !mr_phase_has_waiting_tasks(phase) || phase->done == phase->resumed)
        phase->least_ms_left = MR_MAX(phase->least_ms_left, left_ms);
}

/* A map weighs what its split does, since the size of a compressed one is only an estimate. */
static void measure_progress(mr_tally *tally, const mr_ledger *ledger) {
    mr_phase_status *maps = &tally->phases[MR_MAP], *reduces = &tally->phases[MR_REDUCE];
    const mr_split_plan *splits = ledger->plan->splits.items;
    maps->bytes_expected = maps->bytes_done = 0;
    for (uint32_t map = 0; map < maps->tasks; map++) {
        maps->bytes_expected += splits[map].length;
        if (ledger->outputs[map] != MR_OUTPUT_GONE) maps->bytes_done += splits[map].length;
    }
    if (maps->done == maps->tasks && reduces->tasks > 0)
        reduces->bytes_expected = maps->total->bytes_out;
    reduces->bytes_done = reduces->total->bytes_in;

    free(tally->status.running);
    tally->status.running = mr_timeline_running(&tally->timeline, &tally->status.n_running);
    maps->least_ms_left = reduces->least_ms_left = 0;
    for (size_t i = 0; i < tally->status.n_running; i++) {
        const mr_attempt *attempt = tally->status.running[i];
        const uint64_t size = size_of(attempt, ledger->plan, reduces);
        if (leads(&tally->status, attempt))
            add_running(&tally->phases[attempt->phase], attempt, size);
    }
    for (size_t i = 0; i < MR_COUNT(tally->phases); i++) {
        mr_phase_status *phase = &tally->phases[i];
        if (phase->done == phase->tasks || phase->bytes_done > phase->bytes_expected)
            phase->bytes_done = phase->bytes_expected;
        update_rate(phase, &tally->paces[i]);
    }
}

static uint32_t count_idle_slots(const mr_job_status *status) {
    size_t slots = 0;
    for (size_t i = 0; i < status->n_workers; i++)
        if (status->workers[i]->state == MR__WORKER_STATE__ACTIVE)
            slots += status->workers[i]->slots;
    return (uint32_t)(slots - MR_MIN(status->n_running, slots));
}

/* The advice is about the oldest attempt that needs any, and stays when that has ended. */
static void update_advice(mr_tally *tally, const mr_plan *plan, mr_phase which) {
    mr_phase_status *phase = &tally->phases[which];
    const mr_timeline *timeline = &tally->timeline;
    mr_phase_facts facts = {
        .plan = plan, .phase = phase, .elapsed_ms = mr_now_ms() - tally->round_started_ms};
    if (timeline->done[which] > 0)
        facts.usual_ms = mr_divide_up(timeline->done_ms[which] + 1, timeline->done[which]);
    if (!mr_phase_has_waiting_tasks(phase)) facts.idle_slots = count_idle_slots(&tally->status);
    uint64_t oldest_ms = MR_NEVER;
    for (size_t i = 0; i < tally->status.n_running; i++) {
        const mr_attempt *attempt = tally->status.running[i];
        if (attempt->phase != which || attempt->start_ms >= oldest_ms) continue;
        mr_advice *advice = mr_advise(attempt, &facts);
        if (!advice) continue;
        mr_message_free(phase->advice);
        phase->advice = advice;
        oldest_ms = attempt->start_ms;
    }
}

void mr_tally_sum_up(mr_tally *tally, const mr_ledger *ledger, uint32_t epoch) {
    mr_counters_free(&tally->counters);
    for (size_t i = 0; i < MR_COUNT(tally->phases); i++) {
        tally->phases[i].skipped = tally->phases[i].skipped_files = tally->phases[i].done =
            tally->phases[i].resumed = 0;
        tally->phases[i].n_bad_files = 0;
        mr__task_result__init(&tally->totals[i]);
    }
    bool finished = tally->status.state == MR__JOB_STATE__DONE;
    for (uint32_t task = 0; task < mr_plan_task_count(ledger->plan); task++) {
        if (ledger->outputs[task] == MR_OUTPUT_GONE && !finished) continue;
        mr_phase_status *phase = &tally->phases[mr_plan_phase(ledger->plan, task)];
        phase->done++;
        phase->resumed += ledger->attempts[task] >> 32 != epoch;
        add_result(phase, &tally->counters, ledger->results[task]);
    }
    measure_progress(tally, ledger);
    update_advice(tally, ledger->plan, MR_MAP);
    update_advice(tally, ledger->plan, MR_REDUCE);
    mr_counters_sort(&tally->counters);
    tally->status.counters = tally->counters.items;
    tally->status.n_counters = tally->counters.count;
    tally->status.elapsed_ms = mr_now_ms() - tally->started_ms;
    mr_message_free(tally->phases[MR_REDUCE].skew);
    tally->phases[MR_REDUCE].skew =
        mr_skew_find(ledger, epoch, mr_now_ms() - tally->round_started_ms);
}

void mr_tally_free(mr_tally *tally) {
    for (size_t i = 0; i < MR_COUNT(tally->phases); i++) mr_message_free(tally->phases[i].advice);
    mr_message_free(tally->phases[MR_REDUCE].skew);
    mr_messages_free(tally->status.workers, tally->status.n_workers);
    free(tally->status.running);
    mr_timeline_free(&tally->timeline);
    mr_counters_free(&tally->counters);
}

mr_status mr_job_status_write(const char *state_folder, const mr_job_status *status,
                              mr_error *err) {
    char *path = mr_path_join(state_folder, "status");
    mr_buffer packed = {0};
    mr_message_pack(status, &packed);
    mr_status written = mr_replace_file(path, mr_buffer_bytes(&packed), false, err);
    mr_buffer_free(&packed);
    free(path);
    return written;
}

bool mr_phases_are_whole(mr_phase_status *const *phases, size_t count) {
    return count == 2 && phases[MR_MAP]->total && phases[MR_REDUCE]->total;
}

static bool is_whole(const mr_job_status *status) {
    bool whole = status && status->version == STATUS_VERSION &&
                 mr_phases_are_whole(status->phases, status->n_phases);
    for (size_t i = 0; whole && i < status->n_earlier_rounds; i++)
        whole = mr_phases_are_whole(status->earlier_rounds[i]->phases,
                                    status->earlier_rounds[i]->n_phases);
    return whole;
}

mr_status mr_job_status_read(const char *state_folder, mr_job_status **out, mr_error *err) {
    char *path = mr_path_join(state_folder, "status");
    mr_buffer packed = {0};
    mr_status status = mr_read_file(path, &packed, err);
    *out = mr_message_unpack(&mr__status__descriptor, mr_buffer_bytes(&packed));
    if (status == MR_OK && !is_whole(*out))
        status = mr_error_set(err, MR_FAILED, "%s is damaged, or from a newer millrace", path);
    mr_buffer_free(&packed);
    free(path);
    return status;
}
