/* Every job is a list of steps, and is run as a series of rounds. One session holds the folder, the
 * status and the workers from before the first round until the result has been published. */
#include "session/session.h"

#include "base/footer.h"
#include "base/log.h"
#include "plan/step_graph.h"
#include "session/explain.h"
#include "session/interrupt.h"
#include "session/migrate.h"
#include "session/program.h"
#include "session/result.h"
#include "session/resume.h"
#include "session/round.h"
#include "session/sections.h"
#include "session/summary.h"

#include <stdlib.h>

static mr_round_id next_round(const mr_session *self) {
    return mr_rounds_next(&self->rounds, &self->steps);
}

/* A failure here has done no work, and has changed nothing that an earlier run left. */
static mr_status open_session(mr_session *self, mr_error *err) {
    const mr_settings *settings = self->settings;
    mr_workspace *workspace = &self->workspace;
    MR_TRY(mr_reserve_standard_output(&self->standard_output, err));
    MR_TRY(mr_pool_open(settings, &self->pool, err));
    mr_interrupt_set_pool(self->pool);
    MR_TRY(mr_monitor_open(&self->monitor, settings, err));
    MR_TRY(mr_steps_link(settings, &self->steps, err));
    MR_TRY(mr_workspace_open(workspace, settings, mr_pool_traits_of(self->pool), false, err));
    if (workspace->journal)
        MR_TRY(mr_dependency_store_open(workspace->journal, &self->dependencies, err));
    workspace->site.written = mr_dependencies_written(self->dependencies);
    MR_TRY(mr_steps_check(&self->steps, &workspace->site, err));
    if (settings->resume && mr_journal_is_outdated(workspace->journal))
        MR_TRY(mr_migrate_folder(&workspace->folder, &self->steps, workspace->journal, err));
    if (self->steps.reads_standard_input)
        MR_TRY(mr_workspace_check_pipe(workspace, self->steps.piped_size, err));
    MR_TRY(mr_find_kept_rounds(self, err));
    while (mr_take_kept_round(self, next_round(self))) continue;
    if (!settings->dry_run) MR_TRY(mr_pool_listen(self->pool, err));
    mr_monitor_start(&self->monitor, workspace, &self->steps, &self->rounds,
                     mr_pool_control_address(self->pool));
    return MR_OK;
}

static mr_status print_dry_run(mr_session *self, mr_error *err) {
    const mr_round_id next = next_round(self);
    mr_buffer text = {0};
    mr_status status = MR_OK;
    mr_explain_finished_rounds(self, &text);
    if (!mr_session_is_over(self)) {
        if (mr_explain_round(self, next, &text, err) != MR_OK)
            status = mr_steps_blame(&self->steps, next.step, err);
        mr_explain_later_steps(self, next.step, &text);
    }
    if (status == MR_OK)
        status = mr_file_write(&self->standard_output, mr_buffer_bytes(&text), err);
    mr_buffer_free(&text);
    return status;
}

static void discard_step_parts(const mr_session *self, const mr_round_record *record) {
    for (size_t i = 0; i < record->n_step_parts; i++)
        mr_staged_discard(&self->workspace.site.destination, record->step_parts[i]->file);
}

/* Frees what was needed until the round `done`, and is not needed after it. `before` is the round
 * of the same step that it has replaced, or NULL. */
static void free_output(const mr_session *self, mr_round_id done, const mr_round_record *before) {
    if (self->settings->incremental) return;
    const mr_round_record *last = mr_rounds_last(&self->rounds);
    for (size_t i = 0; i < last->n_result_parts; i++) /* It has turned out not to be the result. */
        mr_staged_abort(&self->workspace.site.destination, last->result_parts[i]);
    if (before) discard_step_parts(self, before);
    if (self->settings->keeps_steps) return;
    const mr_round_id next = next_round(self);
    for (uint32_t step = 0; step <= done.step; step++)
        if ((step == done.step || mr_output_is_needed(&self->steps, step, done)) &&
            !mr_output_is_needed(&self->steps, step, next))
            discard_step_parts(self, self->rounds.latest.of_step[step]);
}

static mr_status run_rounds(mr_session *self, mr_error *err) {
    MR_TRY(mr_rounds_check_limits(&self->rounds, self->settings, err));
    while (!mr_session_is_over(self)) {
        const mr_round_id id = next_round(self);
        const mr_round_record *before = self->rounds.latest.of_step[id.step];
        if (!mr_take_kept_round(self, id) && mr_run_round(self, id, err) != MR_OK)
            return mr_steps_blame(&self->steps, id.step, err);
        MR_TRY(mr_rounds_check_limits(&self->rounds, self->settings, err));
        MR_TRY(mr_rounds_check_until(&self->rounds, &self->steps, err));
        if (!mr_session_is_over(self)) free_output(self, id, before);
    }
    return MR_OK;
}

/* An earlier run may have had more steps, or more turns of one. */
static mr_status forget_other_rounds(const mr_session *self, mr_error *err) {
    mr_journal *journal = self->workspace.journal;
    if (!self->workspace.finder) return MR_OK;
    for (size_t i = 0; i < self->rounds.count; i++) {
        const uint64_t end = i + 1 < self->rounds.count
                                 ? mr_sections_of(self->rounds.ids[i + 1]).first
                                 : MR_JOB_ENTRY.section;
        const mr_journal_range gap = {.first = mr_sections_of(self->rounds.ids[i]).last + 1,
                                      .last = end - 1};
        mr_journal_clear(journal, gap);
    }
    MR_TRY(mr_dependencies_prune(self->dependencies, err));
    return mr_journal_commit(journal, err);
}

static mr_status publish(mr_session *self, mr_error *err) {
    MR_TRY(mr_workspace_take_over(&self->workspace, self->steps.piped_size, err));
    MR_TRY(forget_other_rounds(self, err));
    return mr_publish_result(&self->workspace, &self->rounds, err);
}

static mr_status run_to_result(mr_session *self, mr_error *err) {
    mr_status status = run_rounds(self, err);
    sigset_t deferred = mr_interrupt_defer(); /* So that workers hear of a job that is done. */
    if (status == MR_OK) status = publish(self, err);
    mr_pool_dismiss(self->pool, status);
    if (status != MR_STOPPED) mr_interrupt_resume(&deferred);
    mr_footer_erase();
    if (status != MR_OK || self->workspace.site.publishes) return status;
    status = mr_print_result(&self->workspace, mr_rounds_last(&self->rounds),
                             &self->standard_output, err);
    if (status == MR_CLOSED) mr_interrupt_exit(SIGPIPE);
    return status;
}

static mr_status run(mr_session *self, mr_error *err) {
    mr_workspace *workspace = &self->workspace;
    mr_print_resumed_rounds(self);
    const mr_status outcome = run_to_result(self, err);
    if (!workspace->is_taken_over) return outcome;
    err->code = outcome;
    mr_drop_unused_files(workspace, &self->rounds, mr_session_is_over(self), self->unfinished,
                         outcome);
    mr_monitor_conclude(&self->monitor, err);
    if (outcome == MR_STOPPED) mr_interrupt_exit(mr_pool_stop_signal(self->pool));
    if (outcome != MR_OK) {
        if (workspace->folder.temporary && !self->has_attempted)
            mr_workspace_finish(workspace, false); /* It holds nothing to look into. */
        else
            mr_workspace_say_what_is_kept(workspace, self->accepted + self->rounds.count > 0, err);
        return outcome;
    }
    mr_workspace_finish(workspace, self->rounds.skipped_records + self->rounds.skipped_files > 0);
    mr_print_summary(self);
    return MR_OK;
}

static void close_session(mr_session *self) {
    mr_interrupt_set_pool(NULL);
    mr_pool_free(self->pool);
    mr_monitor_close(&self->monitor);
    mr_messages_free(self->unfinished.items, self->unfinished.count);
    for (size_t i = 0; i < self->kept.count; i++) mr_message_free(self->kept.items[i].record);
    free(self->kept.items);
    mr_rounds_free(&self->rounds);
    mr_buffer_free(&self->remarks);
    mr_dependency_store_free(self->dependencies);
    mr_steps_free(&self->steps);
    mr_workspace_close(&self->workspace);
    mr_file_close(&self->standard_output);
}

mr_status mr_run_job(const mr_settings *settings, mr_error *err) {
    if (settings->quiet) mr_log_verbosity = MR_QUIET;
    if (settings->verbose) mr_log_verbosity = MR_VERBOSE;
    mr_interrupt_install();
    mr_session self = {.settings = settings};
    mr_status status = open_session(&self, err);
    if (status == MR_OK) status = settings->dry_run ? print_dry_run(&self, err) : run(&self, err);
    close_session(&self);
    return status;
}
