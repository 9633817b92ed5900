#include "watch/view.h"

#include "base/log.h"
#include "coordinator/job_folder.h"

#include <errno.h>
#include <stdlib.h>

/* A folder with no status is no error. */
static mr_status view_state(const char *state_folder, mr_job_view *out, mr_error *err) {
    /* In this order, or a job that ended in between would look killed. */
    mr_folder_use use = mr_job_folder_use(state_folder);
    *out = (mr_job_view){.alive = use != MR_FOLDER_IDLE};
    errno = 0;
    if (use == MR_FOLDER_PLANNING) return MR_OK;
    if (mr_job_status_read(state_folder, &out->status, err) == MR_OK) {
        for (size_t i = 0; !out->alive && i < out->status->n_running; i++)
            out->status->running[i]->outcome = MR__ATTEMPT__OUTCOME__CANCELLED;
        return MR_OK;
    }
    mr_status status = errno == ENOENT ? MR_OK : err->code;
    mr_message_free(out->status);
    out->status = NULL;
    return status;
}

mr_status mr_view_job(const char *output, mr_job_view *out, mr_error *err) {
    char *state_folder = mr_state_folder(output);
    mr_status status = view_state(state_folder, out, err);
    free(state_folder);
    if (status != MR_OK || out->status || out->alive) return status;
    return mr_error_set(err, MR_FAILED, "no job has run in %s", output);
}

void mr_view_visit_unfinished(const mr_job_view *view, mr_history_visitor *visit, void *owner) {
    for (size_t i = 0; view->status && i < view->status->n_running; i++)
        visit(owner, MR_HISTORY_EVENT(ATTEMPT, .attempt = view->status->running[i]));
}

mr_status mr_view_visit_all(const char *state_folder, const mr_job_view *view,
                            mr_history_visitor *visit, void *owner, mr_error *err) {
    MR_TRY(mr_history_read(state_folder, &(uint64_t){0}, UINT64_MAX, visit, owner, err));
    mr_view_visit_unfinished(view, visit, owner);
    return MR_OK;
}

const char *mr_view_state_name(const mr_job_view *view) {
    if (!view->status) return "planning";
    switch (view->status->state) {
    case MR__JOB_STATE__DONE: return "done";
    case MR__JOB_STATE__FAILED: return "failed";
    case MR__JOB_STATE__STOPPED: return "stopped";
    default: return view->alive ? "running" : "interrupted";
    }
}

const char *mr_view_worker_state(const mr_job_view *view, const mr_worker_status *worker) {
    switch (worker->state) {
    case MR__WORKER_STATE__ACTIVE: return view->alive ? "active" : "lost";
    case MR__WORKER_STATE__SET_ASIDE: return "set aside";
    case MR__WORKER_STATE__LEFT: return "left";
    default: return "lost";
    }
}

bool mr_view_is_running(const mr_job_view *view) {
    return view->alive && view->status && view->status->state == MR__JOB_STATE__RUNNING;
}

uint32_t mr_live_workers(const mr_job_status *job) {
    uint32_t count = 0;
    for (size_t i = 0; i < job->n_workers; i++)
        count += job->workers[i]->state == MR__WORKER_STATE__ACTIVE;
    return count;
}

bool mr_view_waits_for_workers(const mr_job_view *view) {
    return mr_view_is_running(view) && mr_live_workers(view->status) == 0;
}

uint64_t mr_phase_ms_left(const mr_phase_status *phase) {
    if (phase->done == phase->tasks) return 0;
    if (phase->least_ms_left > 0 && !mr_phase_has_waiting_tasks(phase)) return phase->least_ms_left;
    if (phase->bytes_per_second == 0 || phase->bytes_done >= phase->bytes_expected) return MR_NEVER;
    return MR_MAX(1000 * (phase->bytes_expected - phase->bytes_done) / phase->bytes_per_second,
                  phase->least_ms_left);
}

static const double NEARLY_DONE = 0.99;

double mr_phase_share_done(const mr_phase_status *phase) {
    if (phase->done == phase->tasks) return 1;
    const double share = phase->bytes_expected
                             ? (double)phase->bytes_done / (double)phase->bytes_expected
                             : (double)phase->done / phase->tasks;
    return MR_MIN(share, NEARLY_DONE);
}

static double round_share_done(const mr_job_status *job) {
    if (job->preparation) return 0;
    const double maps = mr_phase_share_done(job->phases[MR_MAP]);
    if (job->phases[MR_REDUCE]->tasks == 0) return maps;
    return (maps + mr_phase_share_done(job->phases[MR_REDUCE])) / 2;
}

/* A step of an unknown number of rounds is always taken to need one more after this. */
double mr_chain_share_done(const mr_job_status *job) {
    if (job->state == MR__JOB_STATE__DONE) return 1;
    double rounds = round_share_done(job);
    for (size_t i = 0; i < job->n_earlier_rounds; i++)
        rounds += job->earlier_rounds[i]->step == job->step;
    const double of_step = rounds / (job->step_rounds ? job->step_rounds : rounds + 1);
    return MR_MIN((job->step + of_step) / MR_MAX(job->steps, 1), NEARLY_DONE);
}

mr_round_view mr_view_round(const mr_job_status *job, size_t index) {
    if (index == job->n_earlier_rounds) return (mr_round_view){job->step, job->phases};
    return (mr_round_view){job->earlier_rounds[index]->step, job->earlier_rounds[index]->phases};
}

const char *mr_preparation_name(const Mr__Preparation *preparation) {
    return mr_task_name(preparation->work, MR_MAP);
}

mr_phase mr_current_phase(const mr_job_status *job) {
    const mr_phase_status *maps = job->phases[MR_MAP];
    return maps->done == maps->tasks && job->phases[MR_REDUCE]->tasks > 0 ? MR_REDUCE : MR_MAP;
}

mr_shown_text mr_shown(const char *text, const char *kept) {
    mr_shown_text out;
    mr_escape(mr_str(text), kept, out.text, sizeof out.text);
    return out;
}
