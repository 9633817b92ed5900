/* What a job has done so far. The coordinator keeps it in a file that it replaces whole, so that
 * anyone who can see the folder can read it, from any host, during the job and after. */
#pragma once

#include "coordinator/advice.h"
#include "coordinator/skew.h"
#include "coordinator/timeline.h"
#include "rpc/rpc.h"
#include "scheduler/scheduler.h"

typedef Mr__Status mr_job_status;
typedef Mr__PhaseStatus mr_phase_status;
typedef Mr__WorkerStatus mr_worker_status;

/* A phase's recent bytes and the time that they took. Both fade, so the rate follows changes. */
typedef struct {
    uint64_t bytes_done, at_ms;
    double recent_bytes, recent_ms;
} mr_pace;

enum { MR_LISTED_BAD_FILES = 20 };

/* The running account. Its strings are borrowed, and it must not move. */
typedef struct {
    mr_job_status status;
    mr_phase_status phases[2], *phase_list[2];
    mr_task_result totals[2];
    mr_pace paces[2];
    mr_skipped *bad_files[MR_LISTED_BAD_FILES];
    mr_counters counters;
    mr_timeline timeline;
    uint64_t started_ms, round_started_ms;
} mr_tally;

/* A status that says only who wrote it. It owns nothing. */
mr_job_status mr_job_status_new(void);

/* The owner goes on to start the timeline. */
void mr_tally_start(mr_tally *tally, const mr_plan *plan, const char *name, mr_history *history,
                    uint64_t started_ms);
/* Copies the introduction's strings. */
mr_worker_status *mr_tally_add_worker(mr_tally *tally, uint32_t id,
                                      const Mr__Register *introduction);
/* `report` is what led to the action, if anything. */
void mr_tally_count(mr_tally *tally, const mr_plan *plan, const mr_action *action,
                    const mr_report *report);
/* Brings the totals, the counters and the time up to date. It visits every task. */
void mr_tally_sum_up(mr_tally *tally, const mr_ledger *ledger, uint32_t epoch);
/* Accepts a zeroed tally. */
void mr_tally_free(mr_tally *tally);

/* Whether some tasks are neither done nor running. */
static inline bool mr_phase_has_waiting_tasks(const mr_phase_status *phase) {
    return phase->done + phase->running < phase->tasks;
}

/* For phases that were read from a file. */
bool mr_phases_are_whole(mr_phase_status *const *phases, size_t count);
/* Replaces the status file in a state folder. */
mr_status mr_job_status_write(const char *state_folder, const mr_job_status *status, mr_error *err);
/* The caller frees *out with mr_message_free. */
mr_status mr_job_status_read(const char *state_folder, mr_job_status **out, mr_error *err);
