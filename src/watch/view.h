/* A job as an onlooker sees it: from its folder, during the run or after. */
#pragma once

#include "coordinator/status.h"

typedef struct {
    mr_job_status *status; /* NULL while a job is being planned. */
    bool alive;            /* A coordinator holds the folder. */
    uint64_t kept_bytes;   /* For the caller to fill in: it takes a walk through the folder. */
} mr_job_view;

/* The caller frees out->status with mr_message_free, even on failure. */
mr_status mr_view_job(const char *output, mr_job_view *out, mr_error *err);

/* The attempts that are not in the history: running, or cancelled by the coordinator's death. */
void mr_view_visit_unfinished(const mr_job_view *view, mr_history_visitor *visit, void *owner);
/* The whole history, and then those. */
mr_status mr_view_visit_all(const char *state_folder, const mr_job_view *view,
                            mr_history_visitor *visit, void *owner, mr_error *err);

const char *mr_view_state_name(const mr_job_view *view);
const char *mr_view_worker_state(const mr_job_view *view, const mr_worker_status *worker);
bool mr_view_is_running(const mr_job_view *view);
bool mr_view_waits_for_workers(const mr_job_view *view);
uint32_t mr_live_workers(const mr_job_status *job);

/* What users call the work before a round's maps. */
const char *mr_preparation_name(const Mr__Preparation *preparation);
mr_phase mr_current_phase(const mr_job_status *job);
/* At the recent rate, or that of its slowest attempt; MR_NEVER if there is no telling. */
uint64_t mr_phase_ms_left(const mr_phase_status *phase);
/* From 0 to 1, which it reaches only when the last task is accepted. */
double mr_phase_share_done(const mr_phase_status *phase);
/* Likewise for a whole chain. Its steps weigh the same, since their sizes are not known ahead. */
double mr_chain_share_done(const mr_job_status *job);

/* What a job has done in one of its rounds. */
typedef struct {
    uint32_t step; /* From 0. */
    mr_phase_status *const *phases;
} mr_round_view;

/* An `index` of job->n_earlier_rounds is the current round. */
mr_round_view mr_view_round(const mr_job_status *job, size_t index);

/* Valid UTF-8 with no control but those in `kept`, which suits JSON and terminals alike. */
typedef struct {
    char text[4 * sizeof((mr_error *)0)->message];
} mr_shown_text;
mr_shown_text mr_shown(const char *text, const char *kept);
