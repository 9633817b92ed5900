#include "session/round.h"

#include "base/units.h"
#include "format/entered.h"
#include "output/attempt_files.h"
#include "plan/partitions.h"
#include "plan/plan_file.h"
#include "plan/planner.h"
#include "session/explain.h"
#include "session/record.h"
#include "session/resume.h"
#include "session/sections.h"
#include "session/shards.h"
#include "session/summary.h"
#include "session/titles.h"

#include <stdlib.h>
#include <unistd.h>

typedef struct {
    mr_session *session;
    mr_round_id id;
    uint64_t begun_ms;
    mr_inputs inputs; /* Until the planner takes them. */
    uint64_t identity;
    mr_choices *earlier; /* NULL unless an earlier run planned this round. */
    bool never_guesses;
    mr_planner *planner;
    mr_basis *unpacking; /* What its input was unpacked with, or NULL. */
    mr_stage stage;      /* Of its maps and reduces. */
    uint64_t saved_lists_size;
} round;

/* What was learned when the job was checked is fresh until tasks have run. */
static mr_status find_identity(round *self, mr_error *err) {
    mr_session *session = self->session;
    MR_TRY(mr_refresh_code(&session->steps, &session->rounds, self->id,
                           session->workspace.is_taken_over, err));
    MR_TRY(mr_round_take_files(&session->steps, self->id, &self->inputs, err));
    self->identity = mr_round_identity(&session->steps, self->id, mr_inputs_identity(&self->inputs),
                                       &session->rounds.latest);
    return MR_OK;
}

static mr_status start_planning(round *self, mr_error *err) {
    const mr_session *session = self->session;
    const mr_app_info *app = mr_round_description(&session->steps, self->id)->app;
    if (app->side_input && self->id.turn == 0)
        mr_warn_of_unused_partitions(app, &session->settings->steps[self->id.step]);
    void *earlier = NULL;
    if (session->workspace.finder)
        MR_TRY(mr_journal_get(session->workspace.journal, mr_round_key(self->id, MR_CHOICES_ENTRY),
                              &mr__choices__descriptor, &earlier, err));
    self->earlier = earlier;
    MR_TRY(mr_round_list_inputs(&session->steps, self->id, &session->rounds.latest, &self->inputs,
                                err));
    MR_TRY(mr_planner_new(&session->steps, self->id, &self->inputs, self->earlier, &self->planner,
                          err));
    if (self->never_guesses) mr_planner_never_guess(self->planner);
    return MR_OK;
}

/* Close the stage even on failure. */
static mr_status run_stage_before(const round *self, const mr_plan *plan, mr_stage *stage,
                                  mr_error *err) {
    MR_TRY(mr_stage_open(stage, self->session, self->id, plan, err));
    MR_TRY(mr_stage_start(stage, UINT32_MAX, err));
    return mr_stage_run(stage, err);
}

static mr_status unpack(round *self, mr_error *err) {
    const mr_plan *plan;
    MR_TRY(mr_plan_unpacking(self->planner, &plan, err));
    if (!plan) return MR_OK;
    mr_stage stage;
    mr_status status = run_stage_before(self, plan, &stage, err);
    if (status == MR_OK) status = mr_stage_outcome(&stage, err);
    for (uint32_t task = 0; task < mr_plan_maps(plan) && status == MR_OK; task++)
        status = mr_planner_take_unpacked(self->planner, task, stage.ledger.attempts[task],
                                          stage.ledger.results[task], err);
    if (status == MR_OK)
        self->unpacking = mr_basis_of_all(stage.ledger.results, mr_plan_maps(plan));
    mr_stage_close(&stage);
    if (status == MR_OK && mr_planner_has_failed_guess(self->planner))
        return mr_error_set(err, MR_BAD_FILE, "a compressed file could not be cut by guessing");
    return status;
}

/* Any boundaries give the right result, and hot keys need not be spread, so a round goes on if
 * these tasks fail. The map that meets the same record can say far more about it. */
static mr_status run_optional_stage(round *self, const mr_plan *plan,
                                    void (*take)(mr_planner *, mr_task_result *const *),
                                    mr_error *err) {
    if (!plan) return MR_OK;
    mr_stage stage;
    mr_status status = run_stage_before(self, plan, &stage, err);
    if (status == MR_OK) take(self->planner, stage.ledger.results);
    mr_stage_close(&stage);
    return status;
}

static mr_status sample_and_match(round *self, mr_error *err) {
    const mr_plan *plan;
    MR_TRY(mr_plan_sampling(self->planner, &plan, err));
    MR_TRY(run_optional_stage(self, plan, mr_planner_take_samples, err));
    MR_TRY(mr_plan_matching(self->planner, &plan, err));
    return run_optional_stage(self, plan, mr_planner_take_matches, err);
}

static void add_names(const mr_plan *plan, uint32_t task, mr_strings *names) {
    const mr_job *job = &plan->job;
    const mr_phase phase = mr_plan_phase(plan, task);
    const uint32_t index = mr_plan_index(plan, task);
    if (job->writes_result && !job->sharding && mr_plan_writes_part(plan, task))
        MR_PUSH(names->items, names->count, mr_published_name(job, phase, index, NULL));
    for (size_t i = 0; i < job->n_named_outputs; i++)
        MR_PUSH(names->items, names->count,
                mr_published_name(job, phase, index, job->named_outputs[i]));
}

static mr_status expect_files(const mr_workspace *workspace, const mr_plan *plan, mr_error *err) {
    if (!mr_staging_has_leftovers(&workspace->site.destination)) return MR_OK;
    mr_strings names = {0};
    for (uint32_t task = 0; task < mr_plan_task_count(plan); task++) add_names(plan, task, &names);
    mr_status status = mr_staging_expect(&workspace->site.destination, &names, err);
    mr_strings_free(names.items, names.count);
    return status;
}

/* For `millrace task`. Like the status, this is nothing that a job should fail for. */
static void save_plan(round *self) {
    const mr_ledger *ledger = &self->stage.ledger;
    const mr_plan *plan = ledger->plan;
    const mr_session *session = self->session;
    bool all_mapped = plan->job.partitions > 0;
    for (uint32_t map = 0; map < mr_plan_maps(plan); map++)
        all_mapped = all_mapped && ledger->outputs[map] != MR_OUTPUT_GONE;
    const mr_map_outputs outputs = mr_ledger_map_outputs(ledger);
    const char *source = plan->code.compiled ? session->settings->steps[self->id.step].app : "";
    mr_error ignored;
    mr_plan_save(plan, session->settings, source, all_mapped ? &outputs : NULL,
                 session->workspace.folder.state, &self->saved_lists_size, &ignored);
    const char *state = session->workspace.folder.state;
    if (mr_steps_are_a_chain(&session->steps) && self->id.turn == 0 && self->id.app_stage == 0)
        mr_plan_keep_for_step(state, state, self->id.step);
}

static unsigned muted_warnings(const round *self) {
    unsigned muted = 0;
    /* Where the logs are kept, the summary points to them instead. */
    if (self->session->workspace.site.publishes) muted |= 1u << MR__WARNING__KIND__COMMAND_LOG;
    return muted;
}

static mr_status map_and_reduce(round *self, mr_error *err) {
    mr_session *session = self->session;
    mr_stage *stage = &self->stage;
    const mr_plan *plan;
    MR_TRY(mr_plan_tasks(self->planner, &plan, err));
    MR_TRY(mr_stage_open(stage, session, self->id, plan, err));
    stage->ledger.inherited = self->unpacking;
    if (plan->job.measures_shuffle) stage->planner = self->planner;
    MR_TRY(mr_stage_start(stage, muted_warnings(self), err));
    MR_TRY(expect_files(&session->workspace, plan, err));
    mr_print_plan(plan);
    mr_buffer_append(&session->remarks, mr_planner_remarks(self->planner));
    if (self->earlier) mr_print_resumption(stage, self->earlier);
    if (session->workspace.journal) save_plan(self);
    const uint32_t saved_reduces = plan->job.partitions;
    mr_status status = mr_stage_run(stage, err);
    if (status == MR_OK) status = mr_stage_outcome(stage, err);
    if (status == MR_OK) status = mr_check_mapper_titles(&stage->ledger, err);
    const bool is_outdated = session->workspace.journal && plan->job.partitions != saved_reduces;
    if (is_outdated || (status != MR_OK && status != MR_STOPPED)) save_plan(self);
    return status;
}

static bool keeps_map_output(const mr_settings *settings, const mr_plan *plan) {
    return settings->incremental ||
           (settings->keeps_steps && plan->app->reduce_is_separate && !plan->job.network_shuffle);
}

static void remove_late_cut(const mr_ledger *ledger, uint32_t map) {
    if (!ledger->results[map]->cut_digest) return;
    char *path = mr_unpacked_path(&ledger->plan->job, ledger->attempts[map]);
    unlink(path);
    free(path);
}

/* Copies of the input are made again by every run that needs them. */
static void free_shuffle(round *self) {
    enum { FILES_PER_RELEASE = 4096 }; /* The slots still hold their memory. */
    mr_ledger *ledger = &self->stage.ledger;
    const mr_plan *plan = ledger->plan;
    for (size_t i = 0; i < plan->inputs.count; i++) {
        const mr_input_file *file = &plan->inputs.files[i];
        if (*file->copy && (file->decoded || !file->from_step)) unlink(file->copy);
        if (file->content_index) unlink(file->content_index->states);
        if (i % FILES_PER_RELEASE == 0) mr_inputs_release_pages(&plan->inputs);
    }
    if (keeps_map_output(self->session->settings, plan)) return;
    for (uint32_t map = 0; map < mr_plan_maps(plan); map++) {
        remove_late_cut(ledger, map);
        if (plan->job.partitions > 0) mr_ledger_reopen(ledger, map);
    }
}

/* The last round's shuffle goes when the result is safe, unless the work folders are to stay. */
static mr_status finish(round *self, mr_error *err) {
    mr_session *session = self->session;
    mr_journal *journal = session->workspace.journal;
    mr_round_record *record =
        mr_record_round(&self->stage, self->identity, mr_now_ms() - self->begun_ms);
    if (self->stage.ledger.plan->job.sharding &&
        mr_cut_into_shards(&self->stage, self->planner, record, err) != MR_OK) {
        mr_message_free(record);
        return err->code;
    }
    record->round->elapsed_ms = mr_now_ms() - self->begun_ms;
    mr_rounds_add(&session->rounds, self->id, record);
    if (journal) {
        mr_journal_put(journal, mr_round_key(self->id, MR_ROUND_ENTRY), record);
        MR_TRY(mr_journal_commit(journal, err));
    }
    if (!mr_session_is_over(session) || session->settings->keeps_steps) free_shuffle(self);
    if (mr_steps_are_a_chain(&session->steps)) mr_print_round(session, record->round);
    return MR_OK;
}

/* Whether a map may have started within a record, so that what it failed on was no record. */
static bool has_unproved_start(const mr_ledger *ledger, uint32_t map) {
    const mr_split_plan *splits = ledger->plan->splits.items;
    if (splits[map].offset == 0) return false;
    const mr_content_index *index =
        ledger->plan->inputs.files[splits[map].first_file].content_index;
    for (; index && splits[map].offset > 0; map--) {
        const mr_content_entry *entry = mr_entry_of_cut(index, splits[map].offset);
        if (!entry || !entry->is_unsure) break;
        if (!ledger->results[map - 1]) return true;
    }
    return false;
}

/* Whether the round may have failed by a guess. Only an exact index can tell a wrong guess from
 * damage. It also settles late cuts that differ, as between versions of a library. */
static bool doubts_guess(const round *self) {
    const mr_dispatcher *dispatcher = &self->stage.dispatcher;
    const mr_plan *plan = self->stage.ledger.plan;
    const mr_task_failure *failure = dispatcher->last_failure;
    if (self->planner && mr_planner_has_failed_guess(self->planner)) return true;
    if (!plan || !dispatcher->over || dispatcher->verdict.kind == MR_ACTION_FINISH) return false;
    if (dispatcher->has_cuts_that_differ) return true;
    if (!failure || mr_plan_phase(plan, dispatcher->verdict.task) != MR_MAP) return false;
    if (has_unproved_start(&self->stage.ledger, dispatcher->verdict.task)) return true;
    if (failure->status != MR_BAD_FILE) return false;
    const mr_split_plan *split = &plan->splits.items[dispatcher->verdict.task];
    for (uint32_t i = 0; i < split->file_count; i++) {
        const mr_content_index *index = plan->inputs.files[split->first_file + i].content_index;
        if (index && index->is_guessed) return true;
    }
    return false;
}

static mr_status run(round *self, mr_error *err) {
    bool resumed;
    MR_TRY(find_identity(self, err));
    MR_TRY(mr_resume_round(self->session, self->id, self->identity, &resumed, err));
    if (resumed) return MR_OK;
    MR_TRY(start_planning(self, err));
    MR_TRY(unpack(self, err));
    MR_TRY(sample_and_match(self, err));
    if (map_and_reduce(self, err) == MR_OK) return finish(self, err);
    if (self->stage.ledger.plan && !doubts_guess(self))
        mr_copy_staged_files(&self->stage.ledger, &self->session->unfinished);
    return err->code;
}

static void close_round(round *self) {
    mr_stage_close(&self->stage);
    mr_planner_free(self->planner);
    mr_message_free(self->earlier);
    mr_message_free(self->unpacking);
    mr_inputs_free(&self->inputs);
}

mr_status mr_run_round(mr_session *session, mr_round_id id, mr_error *err) {
    round self = {.session = session, .id = id, .begun_ms = mr_now_ms()};
    mr_status status = run(&self, err);
    if (status != MR_OK && doubts_guess(&self)) {
        close_round(&self);
        self =
            (round){.session = session, .id = id, .begun_ms = self.begun_ms, .never_guesses = true};
        err->code = MR_OK;
        status = run(&self, err);
    }
    close_round(&self);
    return status;
}

static mr_status assume_unpacked(round *self, mr_error *err) {
    const mr_plan *plan;
    MR_TRY(mr_plan_unpacking(self->planner, &plan, err));
    if (!plan) return MR_OK;
    mr_stage stage;
    mr_status status = mr_stage_open(&stage, self->session, self->id, plan, err);
    for (uint32_t task = 0; task < mr_plan_maps(plan); task++)
        mr_planner_assume_unpacked(self->planner, task, stage.ledger.results[task]);
    mr_stage_close(&stage);
    return status;
}

static mr_status explain(round *self, mr_buffer *text, mr_error *err) {
    const mr_plan *plan;
    MR_TRY(find_identity(self, err));
    MR_TRY(start_planning(self, err));
    MR_TRY(assume_unpacked(self, err));
    MR_TRY(mr_plan_tasks(self->planner, &plan, err));
    MR_TRY(mr_stage_open(&self->stage, self->session, self->id, plan, err));
    if (plan->job.measures_shuffle && self->stage.ledger.unknown_maps == 0) {
        mr_planner_take_maps(self->planner, self->stage.ledger.results);
        mr_ledger_follow_plan(&self->stage.ledger, true);
    }
    mr_explain_stage(&self->stage, self->earlier, text);
    return MR_OK;
}

mr_status mr_explain_round(mr_session *session, mr_round_id id, mr_buffer *text, mr_error *err) {
    round self = {.session = session, .id = id};
    mr_status status = explain(&self, text, err);
    close_round(&self);
    return status;
}
