#include "session/workspace.h"

#include "base/folder.h"
#include "base/log.h"
#include "output/publisher.h"
#include "plan/budget.h"
#include "session/bulk_removal.h"
#include "session/garbage.h"
#include "session/interrupt.h"
#include "session/outdated.h"
#include "watch/report.h"

#include <stdlib.h>
#include <unistd.h>

static mr_status open_folder(mr_workspace *self, const char *output, bool is_shared,
                             mr_error *err) {
    const char *state_name = self->site.settings->dialect.state_folder;
    sigset_t deferred = mr_interrupt_defer();
    mr_status status = mr_job_folder_open(output, state_name ? state_name : MR_STATE_FOLDER,
                                          is_shared, &self->folder, err);
    if (status == MR_OK) mr_interrupt_set_folder(&self->folder);
    mr_interrupt_resume(&deferred);
    return status;
}

static bool holds_work(const mr_workspace *self) {
    if (mr_job_folder_is_spent(&self->folder)) return false;
    if (mr_journal_is_outdated(self->journal))
        return mr_outdated_folder_has_work(self->folder.state);
    return mr_journal_had_tasks(self->journal);
}

static mr_status open_journal(mr_workspace *self, mr_error *err) {
    const mr_settings *settings = self->site.settings;
    const bool may_replace = settings->overwrite || settings->resume;
    MR_TRY(mr_publisher_check(&self->site.destination, may_replace, err));
    MR_TRY(mr_journal_open(self->folder.state, !settings->no_sync,
                           settings->overwrite && !settings->dry_run, &self->journal, err));
    if (!may_replace && holds_work(self))
        return mr_error_set(err, MR_FAILED,
                            "%s holds the finished tasks of an earlier run; give --resume to go on "
                            "from there, or --overwrite to start afresh",
                            settings->output);
    if (mr_journal_is_outdated(self->journal)) MR_TRY(mr_migrate_scratch(&self->folder, err));
    if (settings->resume)
        self->finder = mr_staged_finder_new(&self->site.destination, settings->dry_run);
    return MR_OK;
}

/* After DIR has been moved, its folder in the same --scratch is renamed to match. */
static void follow_move(mr_workspace *self) {
    const mr_scratch_record *earlier = self->earlier_scratch;
    if (!earlier || strcmp(earlier->root, self->scratch) != 0 ||
        strcmp(earlier->folder, self->folder.shuffle) == 0)
        return;
    mr_error ignored;
    if (self->site.settings->dry_run) {
        free(self->folder.shuffle);
        self->folder.shuffle = mr_strdup(earlier->folder);
    } else if (mr_rename(earlier->folder, self->folder.shuffle, &ignored) == MR_OK) {
        mr_scratch_write(self->folder.state, self->scratch, self->folder.shuffle, &ignored);
    }
}

/* A resumed job takes the earlier run's --scratch if it is given no other. */
static mr_status choose_scratch(mr_workspace *self, mr_error *err) {
    const mr_job_site *site = &self->site;
    mr_scratch_record *earlier = mr_scratch_read(self->folder.state);
    /* Under network shuffle --scratch is for the workers, and is no place for what all must see. */
    if (site->settings->scratch && !site->shuffles_by_network && !site->is_trial)
        self->scratch = mr_path_from(self->working_folder, site->settings->scratch);
    else
        self->scratch = mr_strdup(earlier && site->settings->resume ? earlier->root : "");
    if (earlier && mr_scratch_is_owned(earlier, self->folder.state))
        self->earlier_scratch = earlier;
    else
        mr_message_free(earlier);
    mr_job_folder_set_scratch(&self->folder, self->scratch);
    follow_move(self);
    return mr_job_folder_make_work_folders(&self->folder, err);
}

mr_status mr_workspace_open(mr_workspace *workspace, const mr_settings *settings,
                            const mr_pool_traits *traits, bool is_trial, mr_error *err) {
    mr_job_site *site = &workspace->site;
    *workspace = (mr_workspace){.site = {.settings = settings,
                                         .publishes = settings->output && !is_trial,
                                         .is_trial = is_trial,
                                         .runs_in_process = traits->runs_in_process,
                                         .has_remote_workers = traits->is_remote,
                                         .shuffles_by_network = traits->shuffles_by_network,
                                         .reports_only_ends = traits->reports_only_ends,
                                         .slots = traits->slots}};
    site->working_folder = workspace->working_folder = getcwd(NULL, 0);
    if (!workspace->working_folder) return mr_error_errno(err, "find the current folder");
    MR_TRY(open_folder(workspace, site->publishes ? settings->output : NULL,
                       traits->needs_shared_folder, err));
    const mr_job_folder *folder = &workspace->folder;
    site->destination = (mr_destination){.folder = folder->output,
                                         .state = folder->state,
                                         .staging = folder->staging,
                                         .sync = site->publishes && !settings->no_sync};
    site->destination.children = mr_budget_publishers(folder->output, settings->memory);
    site->code_folder = folder->code;
    site->log_folder = folder->logs;
    site->hides_shuffle_folder = folder->is_remote && traits->uses_tcp;
    if (site->publishes && !settings->dialect.keeps_no_state) MR_TRY(open_journal(workspace, err));
    MR_TRY(choose_scratch(workspace, err));
    site->shuffle_folder = folder->shuffle;
    return MR_OK;
}

mr_status mr_workspace_check_pipe(const mr_workspace *workspace, uint64_t piped_size,
                                  mr_error *err) {
    if (!workspace->finder || piped_size > 0) return MR_OK;
    void *message;
    MR_TRY(mr_journal_get(workspace->journal, MR_JOB_ENTRY, &mr__job_record__descriptor, &message,
                          err));
    bool was_piped = message && ((Mr__JobRecord *)message)->piped_size > 0;
    mr_message_free(message);
    if (!was_piped) return MR_OK;
    return mr_error_set(err, MR_FAILED,
                        "standard input is empty, but the earlier run read from it; pipe the same "
                        "data in again, or give --overwrite to start afresh");
}

static bool is_same_folder(const char *a, const char *b) {
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static mr_status replace_scratch(const mr_workspace *self, mr_error *err) {
    const mr_job_folder *folder = &self->folder;
    if (self->earlier_scratch && !is_same_folder(self->earlier_scratch->folder, folder->shuffle))
        mr_remove_tree(self->earlier_scratch->folder);
    if (*self->scratch) {
        char *unused = mr_path_join(folder->state, MR_SHUFFLE_FOLDER);
        mr_remove_tree(unused);
        free(unused);
    }
    return mr_scratch_write(folder->state, self->scratch, folder->shuffle, err);
}

static mr_status restart_journal(mr_workspace *self, uint64_t piped_size, mr_error *err) {
    if (mr_journal_is_outdated(self->journal))
        MR_TRY(mr_journal_upgrade(self->journal, err));
    else if (!self->site.settings->resume)
        mr_journal_clear(self->journal, MR_WHOLE_JOURNAL);
    Mr__JobRecord record = MR__JOB_RECORD__INIT;
    record.piped_size = piped_size;
    mr_journal_put(self->journal, MR_JOB_ENTRY, &record);
    return mr_journal_commit(self->journal, err);
}

mr_status mr_workspace_take_over(mr_workspace *workspace, uint64_t piped_size, mr_error *err) {
    const mr_settings *settings = workspace->site.settings;
    if (workspace->is_taken_over) return MR_OK;
    assert(!settings->dry_run);
    if (!settings->resume) {
        mr_remove_tree(workspace->folder.logs);
        mr_remove_reports(workspace->folder.output);
    }
    if (workspace->journal) MR_TRY(restart_journal(workspace, piped_size, err));
    mr_remove_outdated_files(workspace->folder.state);
    MR_TRY(replace_scratch(workspace, err));
    MR_TRY(mr_collect_garbage(&workspace->folder, workspace->journal, true, err));
    workspace->is_taken_over = true;
    if (!workspace->journal) return MR_OK;
    if (workspace->folder.is_remote)
        mr_note("the journal of %s is kept in %s", workspace->folder.output,
                workspace->folder.state);
    workspace->stop_message =
        mr_sprintf("millrace: stopped, and finished tasks are kept; to go on:\n  %s\n",
                   settings->resume_command);
    mr_interrupt_set_folder(NULL);
    mr_interrupt_set_message(workspace->stop_message);
    return MR_OK;
}

/* They are left only if they hold something. */
static void prune_work_folders(const mr_job_folder *folder) {
    if (folder->staging) rmdir(folder->staging);
    if (folder->shuffle) rmdir(folder->shuffle);
}

void mr_workspace_finish(mr_workspace *workspace, bool has_skips) {
    mr_error ignored;
    if (workspace->site.settings->incremental || workspace->site.settings->keeps_steps) {
        mr_collect_garbage(&workspace->folder, workspace->journal, false, &ignored);
        rmdir(workspace->folder.staging);
        mr_remove_tree(workspace->folder.code); /* It may hold secrets, and each run brings it. */
        return;
    }
    mr_empty_work_folder(workspace->folder.shuffle, workspace->site.settings);
    mr_empty_work_folder(workspace->folder.staging, workspace->site.settings);
    mr_job_folder_clean(&workspace->folder);
    if (workspace->folder.temporary && !has_skips) mr_job_folder_abandon(&workspace->folder);
}

void mr_workspace_say_what_is_kept(const mr_workspace *workspace, bool has_work,
                                   mr_error *failure) {
    if (!workspace->is_taken_over) return;
    if (workspace->folder.temporary) {
        mr_error_append(failure, "\n  the job's folder is kept: %s", workspace->folder.output);
    } else if (workspace->journal && has_work) {
        const char *command = workspace->site.settings->resume_command;
        mr_error_append(failure, "\n  finished tasks are kept; to go on: ");
        /* A command that was cut short would run on only some of the inputs. */
        bool fits = strlen(failure->message) + strlen(command) < sizeof failure->message;
        mr_error_append(failure, "%s", fits ? command : "give the same command, with --resume");
    }
}

void mr_workspace_close(mr_workspace *workspace) {
    mr_staged_finder_free(workspace->finder);
    mr_journal_close(workspace->journal);
    if (!workspace->is_taken_over) {
        if (workspace->site.shuffle_folder) mr_remove_spooled_inputs(&workspace->folder);
        if (workspace->site.shuffle_folder) prune_work_folders(&workspace->folder);
        mr_job_folder_abandon(&workspace->folder);
    } else if (workspace->site.settings->dialect.keeps_no_state) {
        mr_remove_tree(workspace->folder.state);
    }
    mr_interrupt_set_folder(NULL);
    mr_interrupt_set_message(NULL);
    mr_job_folder_close(&workspace->folder);
    mr_message_free(workspace->earlier_scratch);
    free(workspace->stop_message);
    free(workspace->scratch);
    free(workspace->working_folder);
}
