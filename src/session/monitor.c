#include "session/monitor.h"

#include "base/footer.h"
#include "base/units.h"
#include "watch/json.h"

enum { INTERVAL_MS = 250, TASKS_SUMMED_PER_MS = 200, ROUNDS_WRITTEN_PER_MS = 20 };

mr_status mr_monitor_open(mr_monitor *monitor, const mr_settings *settings, mr_error *err) {
    *monitor = (mr_monitor){.settings = settings, .started_ms = mr_now_ms()};
    if (settings->status_fd && fcntl((int)settings->status_fd, F_SETFD, FD_CLOEXEC) != 0)
        return mr_error_errno(err, "--status-fd");
    if (settings->dry_run || !(settings->ui || settings->ui_port)) return MR_OK;
    return mr_page_server_start(&monitor->page, settings->ui_port, err);
}

void mr_monitor_start(mr_monitor *monitor, const mr_workspace *workspace, const mr_steps *steps,
                      const mr_rounds *rounds, const char *control_address) {
    monitor->workspace = workspace;
    monitor->steps = steps;
    monitor->rounds = rounds;
    monitor->control_address = control_address;
}

const char *mr_monitor_job_name(const mr_monitor *monitor) {
    return monitor->settings->name ? monitor->settings->name : monitor->steps->name;
}

void mr_monitor_begin_history(mr_monitor *monitor) {
    if (monitor->has_history) return;
    monitor->has_history = true;
    mr_history_start(&monitor->history, monitor->workspace->folder.state);
    mr_page_server_show(&monitor->page, monitor->workspace->folder.state);
}

/* 0 if only a counter can tell. */
static uint32_t most_rounds(const mr_step *step) {
    if (step->settings->until && !step->settings->repeat) return 0;
    for (size_t i = 0; i < step->app_stage_count; i++)
        if (*step->app_stages[i]->app->until) return 0;
    return mr_step_most_turns(step->settings) * (uint32_t)step->app_stage_count;
}

/* A name may hold any bytes, so each goes as a character of Latin-1. */
static json_t *part_names_json(const mr_round_record *last) {
    json_t *names = json_array();
    mr_buffer text = {0};
    for (size_t i = 0; i < last->n_result_parts; i++) {
        text.size = 0;
        for (const uint8_t *at = (const uint8_t *)last->result_parts[i]->name; *at; at++) {
            if (*at < 0x80)
                mr_buffer_append(&text, (mr_bytes){(const char *)at, 1});
            else
                mr_buffer_printf(&text, "%c%c", 0xc0 | *at >> 6, 0x80 | (*at & 0x3f));
        }
        if (text.size > 0) json_array_append_new(names, json_stringn(text.data, text.size));
    }
    mr_buffer_free(&text);
    return names;
}

/* As `millrace status --json` gives it. That of a job that is done also names its `parts`. */
static void send_status(const mr_monitor *self, mr_job_status *status) {
    json_t *json = mr_job_status_json(&(mr_job_view){.status = status, .alive = true});
    if (status->state == MR__JOB_STATE__DONE)
        json_object_set_new(json, "parts", part_names_json(mr_rounds_last(self->rounds)));
    mr_buffer line = {0};
    mr_json_append(&line, json);
    mr_buffer_printf(&line, "\n");
    mr_file out = {0};
    mr_error ignored;
    if (mr_file_duplicate(&out, (int)self->settings->status_fd, "--status-fd", &ignored) == MR_OK)
        mr_file_write(&out, mr_buffer_bytes(&line), &ignored);
    mr_file_close(&out);
    mr_buffer_free(&line);
}

/* Adds what is true of the whole job to the status of a round that follows so many others. */
static void write_status(mr_monitor *self, mr_job_status status, size_t earlier_rounds) {
    const mr_job_folder *folder = &self->workspace->folder;
    const mr_rounds *rounds = self->rounds;
    mr_counters totals = {0};
    mr_counters_merge(&totals, rounds->counters.items, rounds->counters.count);
    if (earlier_rounds == rounds->count)
        mr_counters_merge(&totals, status.counters, status.n_counters);
    mr_counters_sort(&totals);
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
        const mr_step *step = &self->steps->items[status.step];
        status.step_rounds = most_rounds(step);
    }

    mr_error ignored;
    mr_history_flush(&self->history);
    mr_job_status_write(folder->state, &status, &ignored);
    mr_job_folder_claim_status(folder);
    if (self->settings->status_fd) send_status(self, &status);
    bool is_watched = !self->settings->quiet && !self->settings->dialect.hides_progress;
    if (status.state == MR__JOB_STATE__RUNNING && is_watched)
        mr_display_show(&self->display, &status);
    mr_counters_free(&totals);
}

void mr_monitor_show(mr_monitor *monitor, const mr_job_status *stage) {
    mr_job_status status = *stage;
    status.state = MR__JOB_STATE__RUNNING;
    write_status(monitor, status, monitor->rounds->count);
    uint64_t tasks = (uint64_t)stage->phases[MR_MAP]->tasks + stage->phases[MR_REDUCE]->tasks;
    monitor->due_ms = mr_now_ms() + INTERVAL_MS + tasks / TASKS_SUMMED_PER_MS +
                      monitor->rounds->count / ROUNDS_WRITTEN_PER_MS;
}

void mr_monitor_hold(mr_monitor *monitor, const mr_job_status *stage) {
    mr_message_free(monitor->held);
    mr_job_status *held = monitor->held = mr_message_copy(stage);
    monitor->held_round = monitor->rounds->count;
    for (size_t i = 0; i < held->n_phases; i++) held->phases[i]->running = 0;
    for (size_t i = 0; i < held->n_workers; i++)
        if (held->workers[i]->state == MR__WORKER_STATE__ACTIVE)
            held->workers[i]->state = MR__WORKER_STATE__LEFT;
}

static Mr__JobState state_of(mr_status outcome) {
    if (outcome == MR_OK) return MR__JOB_STATE__DONE;
    return outcome == MR_STOPPED ? MR__JOB_STATE__STOPPED : MR__JOB_STATE__FAILED;
}

void mr_monitor_conclude(mr_monitor *monitor, const mr_error *outcome) {
    size_t earlier_rounds = monitor->rounds->count;
    bool is_within_round = monitor->held && monitor->held_round == earlier_rounds;
    if (!is_within_round && earlier_rounds == 0) return;
    mr_job_status status = monitor->held ? *monitor->held : mr_job_status_new();
    if (!is_within_round) {
        const mr_round *last = monitor->rounds->summaries[--earlier_rounds];
        status.phases = last->phases;
        status.n_phases = last->n_phases;
        status.step = last->step;
        status.step_name = last->name;
        status.preparation = NULL;
    }
    status.state = state_of(outcome->code);
    if (status.state == MR__JOB_STATE__FAILED) status.message = (char *)outcome->message;
    write_status(monitor, status, earlier_rounds);
    mr_page_server_stop(&monitor->page); /* While the folder is still there. */
}

void mr_monitor_close(mr_monitor *monitor) {
    mr_footer_erase();
    mr_page_server_stop(&monitor->page);
    mr_history_close(&monitor->history);
    mr_message_free(monitor->held);
}
