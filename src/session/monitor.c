#include "session/monitor.h"

#include "base/footer.h"
#include "base/units.h"

enum { INTERVAL_MS = 250, TASKS_SUMMED_PER_MS = 200, ROUNDS_WRITTEN_PER_MS = 20 };

mr_status mr_monitor_open(mr_monitor *self, const mr_settings *settings, mr_error *err) {
    *self = (mr_monitor){.settings = settings, .started_ms = mr_now_ms()};
    if (settings->dry_run || !(settings->ui || settings->ui_port)) return MR_OK;
    return mr_page_server_start(&self->page, settings->ui_port, err);
}

void mr_monitor_start(mr_monitor *self, const mr_workspace *workspace, const mr_steps *steps,
                      const mr_rounds *rounds, const char *control_address) {
    self->workspace = workspace;
    self->steps = steps;
    self->rounds = rounds;
    self->control_address = control_address;
}

const char *mr_monitor_job_name(const mr_monitor *self) {
    return self->settings->name ? self->settings->name : self->steps->name;
}

void mr_monitor_begin_history(mr_monitor *self) {
    if (self->has_history) return;
    self->has_history = true;
    mr_history_start(&self->history, self->workspace->folder.state);
    mr_page_server_show(&self->page, self->workspace->folder.state);
}

/* Adds what is true of the whole job to the status of a round that follows so many others. */
static void write_status(mr_monitor *self, mr_job_status status, size_t earlier_rounds) {
    const mr_job_folder *folder = &self->workspace->folder;
    const mr_rounds *rounds = self->rounds;
    mr_counters totals = {0};
    for (size_t i = 0; i < rounds->counters.count; i++)
        mr_counters_add(&totals, rounds->counters.items[i]->name, rounds->counters.items[i]->total);
    for (size_t i = 0; earlier_rounds == rounds->count && i < status.n_counters; i++)
        mr_counters_add(&totals, status.counters[i]->name, status.counters[i]->total);
    status.counters = totals.items;
    status.n_counters = totals.count;
    status.name = (char *)mr_monitor_job_name(self);
    status.elapsed_ms = mr_now_ms() - self->started_ms;
    if (self->control_address) status.control_address = (char *)self->control_address;
    if (*self->workspace->scratch) status.scratch = folder->shuffle;
    if (mr_steps_are_a_chain(self->steps)) {
        status.earlier_rounds = rounds->summaries;
        status.n_earlier_rounds = earlier_rounds;
        status.steps = self->steps->count;
    }

    mr_error ignored;
    mr_history_flush(&self->history);
    mr_job_status_write(folder->state, &status, &ignored);
    mr_job_folder_claim_status(folder);
    bool is_watched = !self->settings->quiet && !self->settings->dialect.name_part;
    if (status.state == MR__JOB_STATE__RUNNING && is_watched)
        mr_display_show(&self->display, &status);
    mr_counters_free(&totals);
}

void mr_monitor_show(mr_monitor *self, const mr_job_status *stage) {
    mr_job_status status = *stage;
    status.state = MR__JOB_STATE__RUNNING;
    write_status(self, status, self->rounds->count);
    uint64_t tasks = (uint64_t)stage->phases[MR_MAP]->tasks + stage->phases[MR_REDUCE]->tasks;
    self->due_ms = mr_now_ms() + INTERVAL_MS + tasks / TASKS_SUMMED_PER_MS +
                   self->rounds->count / ROUNDS_WRITTEN_PER_MS;
}

void mr_monitor_hold(mr_monitor *self, const mr_job_status *stage) {
    mr_message_free(self->held);
    mr_job_status *held = self->held = mr_message_copy(stage);
    self->held_round = self->rounds->count;
    for (size_t i = 0; i < held->n_phases; i++) held->phases[i]->running = 0;
    for (size_t i = 0; i < held->n_workers; i++)
        if (held->workers[i]->state == MR__WORKER_STATE__ACTIVE)
            held->workers[i]->state = MR__WORKER_STATE__LEFT;
}

static Mr__JobState state_of(mr_status outcome) {
    if (outcome == MR_OK) return MR__JOB_STATE__DONE;
    return outcome == MR_STOPPED ? MR__JOB_STATE__STOPPED : MR__JOB_STATE__FAILED;
}

void mr_monitor_conclude(mr_monitor *self, const mr_error *outcome) {
    size_t earlier_rounds = self->rounds->count;
    bool is_within_round = self->held && self->held_round == earlier_rounds;
    if (!is_within_round && earlier_rounds == 0) return;
    mr_job_status status = self->held ? *self->held : mr_job_status_new();
    if (!is_within_round) {
        const mr_round *last = self->rounds->summaries[--earlier_rounds];
        status.phases = last->phases;
        status.n_phases = last->n_phases;
        status.step = last->step;
        status.step_name = last->name;
        status.preparation = NULL;
    }
    status.state = state_of(outcome->code);
    if (status.state == MR__JOB_STATE__FAILED) status.message = (char *)outcome->message;
    write_status(self, status, earlier_rounds);
    mr_page_server_stop(&self->page); /* While the folder is still there. */
}

void mr_monitor_close(mr_monitor *self) {
    mr_footer_erase();
    mr_page_server_stop(&self->page);
    mr_history_close(&self->history);
    mr_message_free(self->held);
}
