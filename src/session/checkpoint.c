/* Keeps the job's folder up to date with what the dispatcher has done. */
#include "session/job_run.h"

#include "base/units.h"
#include "plan/plan_file.h"

enum { STATUS_INTERVAL_MS = 250, TASKS_SUMMED_PER_MS = 200 };

/* The status is only a view, so a job does not fail for want of it. */
static void show_status(const mr_job_run *run, const mr_job_status *status) {
    const mr_job_folder *folder = mr_run_whole_folder(run);
    mr_error ignored;
    mr_history_flush(&run->session->history);
    mr_job_status_write(folder->state, status, &ignored);
    if (folder->lock.path) mr_job_folder_claim_status(folder);
    if (status->state != MR__JOB_STATE__RUNNING)
        mr_page_server_stop(&run->session->page); /* While the folder is still there. */
    else if (!run->settings->quiet && !run->settings->lab_program)
        mr_display_show(&run->session->display, status);
}

/* A chain has one status, in the whole job's folder. */
static void write_chain_status(const mr_job_run *run, mr_job_status status) {
    const mr_chain_place *place = run->place;
    mr_counters totals = mr_rounds_counters(place->rounds);
    for (size_t i = 0; i < status.n_counters; i++)
        mr_counters_add(&totals, status.counters[i]->name, status.counters[i]->total);
    status.counters = totals.items;
    status.n_counters = totals.count;
    status.earlier_rounds = place->rounds->items;
    status.n_earlier_rounds = place->rounds->count;
    status.step_name = (char *)place->name;
    status.step = place->step;
    status.steps = place->steps;
    if (!place->is_last && status.state == MR__JOB_STATE__DONE)
        status.state = MR__JOB_STATE__RUNNING;
    show_status(run, &status);
    mr_counters_free(&totals);
}

void mr_chain_conclude(const mr_job_run *whole, const mr_rounds *rounds, const mr_error *outcome) {
    mr_job_status *last;
    mr_error ignored;
    if (mr_job_status_read(whole->folder.state, &last, &ignored) == MR_OK) {
        mr_job_status status = *last;
        mr_counters totals = mr_rounds_counters(rounds);
        bool failed = outcome->code != MR_OK;
        status.state = failed ? MR__JOB_STATE__FAILED : MR__JOB_STATE__DONE;
        status.message = failed ? (char *)outcome->message : "";
        status.elapsed_ms = mr_now_ms() - whole->session->started_ms;
        if (!failed) {
            const mr_round *round = rounds->items[rounds->count - 1];
            status.name = (char *)whole->session->name;
            status.phases = round->phases;
            status.counters = totals.items;
            status.n_counters = totals.count;
            status.n_workers = 0;
            status.earlier_rounds = rounds->items;
            status.n_earlier_rounds = rounds->count - 1;
            status.step_name = round->name;
            status.step = round->step;
            status.steps = round->step + 1;
        }
        status.n_running = 0;
        show_status(whole, &status);
        mr_counters_free(&totals);
    }
    mr_message_free(last);
}

static void write_status(mr_job_run *run) {
    mr_error ignored;
    mr_tally_sum_up(&run->tally, &run->ledger, run->epoch);
    mr_job_status status = run->tally.status;
    if (*run->scratch) status.scratch = run->folder.shuffle;
    if (run->place)
        write_chain_status(run, status);
    else
        show_status(run, &status);
    /* An earlier round needs its own only so that `millrace clean` can find its scratch folder. */
    if (run->place && !run->place->is_last && *run->scratch)
        mr_job_status_write(run->folder.state, &status, &ignored);
    mr_job_folder_claim_status(&run->folder);
    run->status_due_ms =
        mr_now_ms() + STATUS_INTERVAL_MS + mr_plan_task_count(&run->plan) / TASKS_SUMMED_PER_MS;
}

/* Replacing a file is a large part of a short round, so one that follows another in this run
 * leaves that one's status up for the usual interval. */
static bool may_defer_first_status(const mr_job_run *run) {
    return run->place && run->session->accepted > 0 && !run->place->is_last && !*run->scratch;
}

/* In this order, so that the status never claims more than a resume would keep. */
mr_status mr_run_checkpoint(mr_job_run *run, mr_error *err) {
    if (run->journal) MR_TRY(mr_journal_commit(run->journal, err));
    if (!run->status_due_ms && may_defer_first_status(run))
        run->status_due_ms = mr_now_ms() + STATUS_INTERVAL_MS;
    if (mr_now_ms() >= run->status_due_ms) write_status(run);
    mr_reclaim(&run->reclaimer, &run->dispatcher, !mr_run_is_temporary(run));
    return MR_OK;
}

/* Like the status, this is nothing that a job should fail for. */
void mr_run_save_plan(const mr_job_run *run) {
    bool all_mapped = run->plan.job.partitions > 0;
    for (uint32_t map = 0; map < mr_plan_maps(&run->plan); map++)
        all_mapped = all_mapped && run->ledger.outputs[map] != MR_OUTPUT_GONE;
    mr_map_outputs outputs = mr_ledger_map_outputs(&run->ledger);
    mr_error ignored;
    mr_plan_save(&run->plan, run->settings, run->plan.code.compiled ? run->settings->app : "",
                 all_mapped ? &outputs : NULL, run->folder.state, &ignored);
}

void mr_run_conclude(mr_job_run *run, const mr_error *outcome) {
    if (run->folder.on_s3) mr_run_settle_uploads(run, outcome->code);
    mr_reclaimer_stop(&run->reclaimer);
    mr_timeline_end(&run->tally.timeline);
    mr_job_status *status = &run->tally.status;
    status->state = outcome->code == MR_OK        ? MR__JOB_STATE__DONE
                    : outcome->code == MR_STOPPED ? MR__JOB_STATE__STOPPED
                                                  : MR__JOB_STATE__FAILED;
    if (status->state == MR__JOB_STATE__FAILED) status->message = (char *)outcome->message;
    if (status->state == MR__JOB_STATE__FAILED) mr_run_save_plan(run);
    for (size_t i = 0; i < status->n_phases; i++) status->phases[i]->running = 0;
    for (size_t i = 0; i < status->n_workers; i++)
        if (status->workers[i]->state == MR__WORKER_STATE__ACTIVE)
            status->workers[i]->state = MR__WORKER_STATE__LEFT;
    write_status(run);
}
