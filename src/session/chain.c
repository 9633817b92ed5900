#include "session/chain.h"

#include "base/folder.h"
#include "base/hash.h"
#include "base/log.h"
#include "session/interrupt.h"
#include "tools/kept.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

/* The round that comes next. */
typedef struct {
    size_t round, stage;
    uint64_t repeats;  /* Of its step, so far. */
    uint64_t identity; /* Of the round before. */
} cursor;

typedef struct {
    mr_job_run *whole;
    const mr_settings *settings;
    const char *state_folder;
    mr_chain_plan plan;
    mr_rounds rounds;
} chain;

static char *round_folder(const chain *self, size_t round) {
    return mr_format("%s/%s/%zu", self->state_folder, MR_STEPS_FOLDER, round + 1);
}

static const mr_stage_plan *stage_at(const chain *self, cursor at) {
    return &self->plan.items[at.stage];
}

static bool is_over(const chain *self, cursor at) {
    return at.stage == self->plan.count;
}

static uint64_t most_repeats(const mr_settings *step) {
    return step->repeat ? step->repeat : step->until ? MR_DEFAULT_MAX_ROUNDS : 1;
}

static bool is_last(const chain *self, cursor at) {
    return at.stage + 1 == self->plan.count &&
           at.repeats + 1 == most_repeats(&stage_at(self, at)->settings);
}

static uint64_t identity_at(const chain *self, cursor at) {
    uint64_t own = stage_at(self, at)->identity;
    if (!own || (at.round > 0 && !at.identity)) return 0;
    return mr_hash_number(mr_hash_number(at.identity, own), is_last(self, at)) | 1;
}

/* The --until counter of the step that has just had a whole turn, or NULL. */
static const mr_counter *find_until(const chain *self, cursor at) {
    const mr_stage_plan *stage = stage_at(self, at);
    const mr_counter *counter = NULL;
    for (size_t i = 0; !counter && i <= stage->stage; i++)
        counter = mr_round_counter(self->rounds.items[at.round - i], stage->settings.until);
    return counter;
}

static int64_t left_to_do(const chain *self, cursor at) {
    const mr_counter *counter = find_until(self, at);
    return counter ? counter->total : 0;
}

static cursor after(const chain *self, cursor at) {
    const mr_stage_plan *stage = stage_at(self, at);
    cursor next = {at.round + 1, at.stage + 1, at.repeats, identity_at(self, at)};
    if (stage->has_next_stage) return next;
    bool again = ++next.repeats < most_repeats(&stage->settings) &&
                 (!stage->settings.until || left_to_do(self, at) != 0);
    if (again)
        next.stage = at.stage - stage->stage;
    else
        next.repeats = 0;
    return next;
}

static void mark_as_resumed(mr_round *round) {
    round->elapsed_ms = 0;
    for (size_t i = 0; i < round->n_phases; i++) {
        mr_phase_status *phase = round->phases[i];
        phase->resumed = phase->done;
        phase->attempts = phase->failed = phase->backups = phase->redone = 0;
    }
}

/* The furthest point that unchanged rounds lead to, and whose input is still there. */
static cursor find_resumption(chain *self) {
    cursor best = {0};
    for (cursor at = {0}; at.round < self->rounds.count && !is_over(self, at);) {
        const mr_round *round = self->rounds.items[at.round];
        if (!round->identity || round->identity != identity_at(self, at)) break;
        char *folder =
            is_last(self, at) ? mr_strdup(self->settings->output) : round_folder(self, at.round);
        at = after(self, at);
        if (round->parts && round->parts == mr_digest_result(folder)) best = at;
        free(folder);
    }
    while (self->rounds.count > best.round)
        mr_message_free(self->rounds.items[--self->rounds.count]);
    for (size_t i = 0; i < best.round; i++) mark_as_resumed(self->rounds.items[i]);
    return best;
}

static void list_counters(const mr_round *round, mr_error *err) {
    mr_error_append(err, "; %s counted", round->name);
    for (size_t i = 0; i < round->n_counters; i++)
        mr_error_append(err, "%s %s", i ? "," : "",
                        mr_quote(mr_str(round->counters[i]->name)).text);
    if (round->n_counters == 0) mr_error_append(err, " nothing");
}

static mr_status check_passed_counter(const chain *self, const char *name, mr_error *err) {
    const mr_round *latest = self->rounds.items[self->rounds.count - 1];
    /* Code that got no input has had no chance to name its counters. */
    if (mr_rounds_latest_counter(&self->rounds, name) ||
        latest->phases[MR_MAP]->total->records_in == 0)
        return MR_OK;
    mr_error_set(err, MR_FAILED, "--pass: no earlier step has the counter %s",
                 mr_quote(mr_str(name)).text);
    list_counters(latest, err);
    return err->code;
}

/* Free *out even on failure. */
static mr_status settle_round(const chain *self, cursor at, const char *folder, mr_settings *out,
                              mr_error *err) {
    const mr_settings *step = &stage_at(self, at)->settings;
    char *handed = at.round > 0 ? round_folder(self, at.round - 1) : NULL;
    *out = mr_stage_settings(stage_at(self, at), handed, &self->rounds);
    free(handed);
    for (size_t i = 0; i < step->passed.count; i++)
        MR_TRY(check_passed_counter(self, step->passed.items[i], err));
    if (is_last(self, at)) return MR_OK;
    out->no_sync |= !step->output;
    out->output = folder;
    out->resume = true;
    out->overwrite = false;
    out->compress = MR__CODEC__PLAIN;
    return MR_OK;
}

static mr_status run_once(mr_job_run *run, mr_error *err) {
    mr_status status = mr_run_begin(run, err);
    if (status == MR_OK) status = mr_run_perform(run, err);
    mr_run_end(run);
    return status;
}

static mr_status run_round(chain *self, cursor at, mr_error *err) {
    const mr_stage_plan *stage = stage_at(self, at);
    mr_job_run *whole = self->whole;
    char *folder = round_folder(self, at.round);
    mr_settings settings;
    mr_chain_place place = {self->settings,  &whole->folder,    &self->rounds, stage->name,
                            stage->step,     self->plan.steps,  stage->stage,  stage->compiled,
                            stage->line_end, is_last(self, at), folder};
    mr_status status = settle_round(self, at, folder, &settings, err);
    if (place.is_last && settings.output)
        mr_file_close(&whole->folder.lock); /* The round takes it. */
    if (status == MR_OK) status = run_once(&(mr_job_run){&settings, whole->session, &place}, err);
    if (status == MR_OK && !settings.dry_run) {
        mr_round *round = self->rounds.items[at.round];
        round->identity = identity_at(self, at);
        if (settings.output) round->parts = mr_digest_result(settings.output);
    }
    mr_stage_settings_free(&settings);
    free(folder);
    if (status == MR_OK || !self->settings->next) return status;
    return mr_wrap(err, "step %u", stage->step + 1);
}

static mr_status check_progress(const chain *self, cursor at, mr_error *err) {
    const mr_stage_plan *stage = stage_at(self, at);
    const char *until = stage->settings.until;
    if (!until || stage->has_next_stage) return MR_OK;
    const mr_round *round = self->rounds.items[at.round];
    int64_t left = left_to_do(self, at);
    if (at.repeats == 0 && !find_until(self, at)) {
        mr_error_set(err, MR_OK, "there is no counter %s, so the step ran only once",
                     mr_quote(mr_str(until)).text);
        list_counters(round, err);
        mr_log("warning: --until: %s", err->message);
    }
    if (left == 0 || at.repeats + 1 < most_repeats(&stage->settings)) return MR_OK;
    mr_error_set(err, MR_FAILED, "%s is still %" PRId64 " after %" PRIu64 " rounds", until, left,
                 at.repeats + 1);
    if (!stage->settings.repeat)
        return mr_error_append(err, "; give --repeat N to stop after N rounds whatever it is");
    mr_log("warning: %s", err->message);
    return MR_OK;
}

/* A round that may have read a pipe keeps its journal, which refuses a resume on an empty one. */
static void free_round(const chain *self, size_t round) {
    char *folder = round_folder(self, round);
    mr_clean_step(folder, self->settings->output && round + 1 < self->rounds.count &&
                              !self->rounds.items[round]->identity);
    free(folder);
}

static mr_status run_rounds(chain *self, cursor at, mr_error *err) {
    const mr_settings *settings = self->settings;
    for (; !is_over(self, at); at = after(self, at)) {
        MR_TRY(run_round(self, at, err));
        MR_TRY(check_progress(self, at, err));
        if (settings->output)
            MR_TRY(mr_rounds_save(self->state_folder, &self->rounds, !settings->no_sync, err));
        /* A round with no identity can be vouched for only by its files. */
        bool vouched = !settings->output || self->rounds.items[at.round]->identity;
        if (at.round > 0 && vouched && !settings->incremental) free_round(self, at.round - 1);
    }
    return MR_OK;
}

/* What an earlier and longer run left goes too. */
static void tidy_up(const chain *self) {
    char *steps = mr_path_join(self->state_folder, MR_STEPS_FOLDER);
    mr_strings names = {0};
    mr_error ignored;
    mr_list_folder(steps, &names.items, &names.count, &ignored);
    for (size_t i = 0; i < names.count; i++) {
        size_t number = strtoul(names.items[i], NULL, 10);
        if (number > 0 && (number >= self->rounds.count || !self->settings->incremental))
            free_round(self, number - 1);
    }
    rmdir(steps);
    mr_strings_free(names.items, names.count);
    free(steps);
    bool skipped = false;
    for (size_t i = 0; i < self->rounds.count; i++)
        skipped |= mr_phases_skipped(self->rounds.items[i]->phases);
    if (self->whole->folder.temporary && !skipped)
        mr_job_folder_abandon(&self->whole->folder);
    else
        mr_remove_tree(self->whole->folder.code);
}

static mr_status rehearse(chain *self, cursor at, mr_error *err) {
    mr_file *out = &self->whole->session->standard_output;
    if (is_over(self, at))
        return mr_file_write(out, mr_str("would run nothing: every step is done\n"), err);
    const mr_stage_plan *stage = stage_at(self, at);
    char *heading =
        mr_format("%sstep %u of %u, %s:\n", at.round > 0 ? "earlier steps are done\n" : "",
                  stage->step + 1, self->plan.steps, stage->name);
    mr_status status = mr_file_write(out, mr_str(heading), err);
    free(heading);
    MR_TRY(status);
    MR_TRY(run_round(self, at, err));
    mr_buffer later = {0};
    for (const mr_stage_plan *each = stage + 1; each < self->plan.items + self->plan.count; each++)
        if (each->step != each[-1].step)
            mr_buffer_printf(&later, "step %u of %u, %s:\nwould run %s\n", each->step + 1,
                             self->plan.steps, each->name,
                             self->settings->resume ? "where its input or code has changed"
                                                    : "in full");
    status = mr_file_write(out, mr_buffer_bytes(&later), err);
    mr_buffer_free(&later);
    return status;
}

static mr_status prepare(chain *self, mr_error *err) {
    const mr_settings *settings = self->settings;
    mr_journal_close(self->whole->journal); /* It is the last round's. */
    self->whole->journal = NULL;
    mr_inputs_free(&self->whole->plan.inputs); /* Each round lists its own. */
    MR_TRY(mr_chain_plan_make(self->whole, &self->plan, err));
    if (!settings->name) self->whole->session->name = self->plan.name.data;
    if (settings->resume) return mr_rounds_load(self->state_folder, &self->rounds, err);
    if (!settings->dry_run) mr_discard_steps(self->state_folder);
    return MR_OK;
}

static mr_status go_on(chain *self, mr_error *err) {
    cursor start = find_resumption(self);
    if (self->settings->dry_run) return rehearse(self, start, err);
    if (start.round > 0 && !is_over(self, start))
        mr_note("resuming %s at step %u: %zu round%s kept", self->settings->output,
                stage_at(self, start)->step + 1, start.round, start.round == 1 ? " is" : "s are");
    mr_interrupt_set_outer_folder(self->whole->folder.temporary ? &self->whole->folder : NULL);
    if (self->settings->output) mr_run_prepare_farewell(self->whole);
    mr_status status = run_rounds(self, start, err);
    mr_pool_dismiss(self->whole->session->pool, status);
    err->code = status;
    if (status == MR_OK ? is_over(self, start) : self->whole->session->has_worked)
        mr_chain_conclude(self->whole, &self->rounds, err);
    MR_TRY(status);
    mr_print_chain_summary(self->whole, &self->rounds);
    tidy_up(self);
    return MR_OK;
}

mr_status mr_run_chain(mr_job_run *whole, mr_error *err) {
    chain self = {whole, whole->settings, whole->folder.state};
    mr_status status = prepare(&self, err);
    mr_interrupt_set_folder(NULL);
    if (status == MR_OK) status = go_on(&self, err);
    mr_interrupt_set_outer_folder(NULL);
    whole->keeps_folder =
        whole->session->has_worked || (status == MR_OK && !self.settings->dry_run);
    if (status != MR_OK && whole->keeps_folder) mr_run_say_what_is_kept(whole, err);
    mr_messages_free(self.rounds.items, self.rounds.count);
    mr_chain_plan_free(&self.plan);
    return status;
}
