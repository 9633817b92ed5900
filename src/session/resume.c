#include "session/resume.h"

#include "coordinator/recall.h"
#include "coordinator/skip_files.h"
#include "plan/named_titles.h"
#include "plan/side_inputs.h"
#include "plan/step_graph.h"
#include "session/sections.h"

#include <stdlib.h>

/* An app may choose its stages by the size of its side input, which is known only now. */
static mr_status fit_to_side(mr_steps *steps, mr_step *step, const mr_rounds *earlier,
                             mr_error *err) {
    uint32_t side = step->large_side ? step->large_side : step->app_stages[0]->app->side_input;
    if (side > 0 && !mr_side_is_large(steps, step, side, &earlier->latest)) side = 0;
    if (side == step->large_side) return MR_OK;
    step->large_side = side;
    MR_TRY(mr_steps_describe(steps, step, err));
    mr_trace_titles(steps, step->number);
    return MR_OK;
}

mr_status mr_refresh_code(mr_steps *steps, const mr_rounds *earlier, mr_round_id id,
                          bool may_have_changed, mr_error *err) {
    mr_step *step = &steps->items[id.step];
    if (id.turn == 0 && id.app_stage == 0) MR_TRY(fit_to_side(steps, step, earlier, err));
    if (!may_have_changed && step->settings->passed.count == 0) return MR_OK;
    int64_t *passed;
    mr_status status = mr_rounds_pass_counters(earlier, step->settings, &passed, err);
    if (status == MR_OK) status = mr_step_describe(step, steps->site, id.app_stage, passed, err);
    if (status == MR_OK && id.app_stage == 0) mr_trace_titles(steps, id.step);
    free(passed);
    return status;
}

static mr_status find_files(const mr_session *session, mr_staged_file *const *files, size_t count,
                            bool *found, mr_error *err) {
    *found = true;
    for (size_t i = 0; i < count && *found; i++)
        MR_TRY(mr_staged_find(session->workspace.finder, files[i], found, err));
    return MR_OK;
}

static mr_status find_step_parts(const mr_session *session, mr_round_id id,
                                 const mr_round_record *record, bool *found, mr_error *err) {
    const mr_handover form = mr_round_handover(&session->steps, id);
    *found = record->n_step_parts > 0;
    for (size_t i = 0; i < record->n_step_parts && *found; i++)
        MR_TRY(
            mr_find_step_part(session->workspace.finder, record->step_parts[i], form, found, err));
    return MR_OK;
}

static mr_status find_result(const mr_session *session, const mr_round_record *record, bool *found,
                             mr_error *err) {
    *found = false;
    if (!record->has_result) return MR_OK;
    return find_files(session, record->result_parts, record->n_result_parts, found, err);
}

static void mark_as_resumed(mr_round *round) {
    round->elapsed_ms = round->workers = 0;
    for (size_t i = 0; i < round->n_phases; i++) {
        mr_phase_status *phase = round->phases[i];
        phase->resumed = phase->done;
        phase->attempts = phase->failed = phase->backups = phase->redone = 0;
        mr_message_free(phase->skew);
        phase->skew = NULL;
    }
}

/* Whether this run allows what a round skipped after the `earlier` ones, and can list it. */
static bool skips_stand(const mr_session *session, const mr_rounds *earlier,
                        const mr_round_record *record) {
    const mr_settings *settings = session->settings;
    for (size_t i = 0; i < record->n_skip_files; i++)
        if (!mr_skip_file_exists(session->workspace.folder.state, record->skip_files[i]))
            return false;
    return earlier->skipped_records + mr_round_skipped(record->round) <=
               settings->skip_bad_records &&
           (settings->skip_bad_files || record->round->phases[MR_MAP]->skipped_files == 0);
}

/* Leaves *out NULL unless the record has this identity, its skips stand, and its named outputs are
 * whole. */
static mr_status load_record(const mr_session *session, const mr_rounds *earlier, mr_round_id id,
                             uint64_t identity, mr_round_record **out, mr_error *err) {
    void *message;
    *out = NULL;
    MR_TRY(mr_journal_get(session->workspace.journal, mr_round_key(id, MR_ROUND_ENTRY),
                          &mr__round_record__descriptor, &message, err));
    mr_round_record *record = message;
    bool stands = record && record->identity == identity && record->round &&
                  mr_phases_are_whole(record->round->phases, record->round->n_phases) &&
                  skips_stand(session, earlier, record);
    mr_status status = MR_OK;
    mr_dependencies_look_again(session->dependencies);
    if (stands)
        status = mr_dependencies_check(session->dependencies,
                                       &mr_round_description(&session->steps, id)->job,
                                       1u << MR_MAP | 1u << MR_REDUCE, record->basis, &stands, err);
    if (status == MR_OK && stands)
        status = find_files(session, record->named_files, record->n_named_files, &stands, err);
    if (status != MR_OK || !stands) {
        mr_message_free(record);
        return status;
    }
    mark_as_resumed(record->round);
    *out = record;
    return MR_OK;
}

/* What is known of one step's rounds. */
typedef struct {
    size_t first;     /* Where they start in the list. */
    size_t count;     /* How many are kept. */
    bool is_whole;    /* Those are all of its rounds. */
    mr_round_id next; /* The first that is not kept, unless it is whole. */
    bool has_output;  /* The output of the last that is kept has been found. */
} kept_step;

typedef struct {
    mr_session *session;
    mr_rounds rounds; /* Every unchanged one. */
    kept_step steps[MR_MAX_STEPS];
} search;

/* A step's identity rests on the steps that it reads, and with --pass on any earlier one. */
static bool follows_whole_steps(const search *self, const mr_step *step) {
    for (uint32_t earlier = 0; earlier < step->number; earlier++)
        if (!self->steps[earlier].is_whole &&
            (step->settings->passed.count > 0 || mr_step_inputs_include(step->inputs, earlier)))
            return false;
    return true;
}

/* A round whose code cannot be described is left for the job to fail at. */
static mr_status add_unchanged_rounds(search *self, const mr_step *step, mr_error *err) {
    mr_steps *steps = &self->session->steps;
    mr_rounds *rounds = &self->rounds;
    kept_step *kept = &self->steps[step->number];
    *kept = (kept_step){.first = rounds->count, .next = {.step = step->number}};
    if (!follows_whole_steps(self, step)) return MR_OK;
    while (!kept->is_whole && mr_refresh_code(steps, rounds, kept->next, false, err) == MR_OK) {
        uint64_t identity =
            mr_round_identity(steps, kept->next, step->files_digest, &rounds->latest);
        mr_round_record *record;
        MR_TRY(load_record(self->session, rounds, kept->next, identity, &record, err));
        if (!record) break;
        mr_rounds_add(rounds, kept->next, record);
        if (mr_rounds_ran_out(rounds, steps)) break;
        kept->count++;
        kept->next = mr_rounds_next(rounds, steps);
        kept->is_whole = kept->next.step > step->number;
    }
    return MR_OK;
}

static void keep_only(search *self, uint32_t step, size_t count) {
    kept_step *kept = &self->steps[step];
    assert(count < kept->count && self->rounds.ids);
    *kept = (kept_step){
        .first = kept->first, .count = count, .next = self->rounds.ids[kept->first + count]};
}

static bool is_output_needed(const search *self, uint32_t step) {
    const mr_steps *steps = &self->session->steps;
    if (!self->steps[step].is_whole || step + 1 == steps->count) return true;
    for (uint32_t reader = step + 1; reader < steps->count; reader++)
        if (!self->steps[reader].is_whole &&
            mr_step_will_read(steps, self->steps[reader].next, step))
            return true;
    return false;
}

/* Gives up the step's last rounds until the job can go on from what is left. */
static mr_status find_needed_output(search *self, uint32_t step, mr_error *err) {
    const mr_session *session = self->session;
    kept_step *kept = &self->steps[step];
    while (kept->count > 0 && !kept->has_output && is_output_needed(self, step)) {
        assert(self->rounds.records && self->rounds.ids);
        const size_t last = kept->first + kept->count - 1;
        const mr_round_record *record = self->rounds.records[last];
        if (kept->is_whole && step + 1 == session->steps.count)
            MR_TRY(find_result(session, record, &kept->has_output, err));
        else
            MR_TRY(
                find_step_parts(session, self->rounds.ids[last], record, &kept->has_output, err));
        if (!kept->has_output) keep_only(self, step, kept->count - 1);
    }
    return MR_OK;
}

/* A step that must run needs the output of those before it, and changes the input of those after
 * it. So the two are worked out in turn, until nothing more is given up. */
static mr_status give_up_unusable_rounds(search *self, mr_error *err) {
    const mr_steps *steps = &self->session->steps;
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (uint32_t step = steps->count; step-- > 0;) MR_TRY(find_needed_output(self, step, err));
        for (uint32_t step = 0; step < steps->count; step++) {
            if (self->steps[step].count == 0 || follows_whole_steps(self, &steps->items[step]))
                continue;
            keep_only(self, step, 0);
            has_changed = true;
        }
    }
    return MR_OK;
}

static void hand_over(const search *self, mr_kept_rounds *out) {
    for (uint32_t step = 0; step < self->session->steps.count; step++) {
        const kept_step *kept = &self->steps[step];
        for (size_t i = kept->first; i < kept->first + kept->count; i++) {
            assert(self->rounds.records && self->rounds.ids);
            MR_PUSH(out->items, out->count,
                    (mr_kept_round){self->rounds.ids[i], self->rounds.records[i]});
            self->rounds.records[i] = NULL;
        }
    }
}

mr_status mr_find_kept_rounds(mr_session *session, mr_error *err) {
    if (!session->workspace.finder) return MR_OK;
    search self = {.session = session};
    mr_status status = MR_OK;
    for (uint32_t step = 0; step < session->steps.count && status == MR_OK; step++)
        status = add_unchanged_rounds(&self, &session->steps.items[step], err);
    if (status == MR_OK) status = give_up_unusable_rounds(&self, err);
    if (status == MR_OK) hand_over(&self, &session->kept);
    mr_rounds_free(&self.rounds);
    return status;
}

bool mr_take_kept_round(mr_session *session, mr_round_id id) {
    mr_kept_rounds *kept = &session->kept;
    if (kept->taken == kept->count || kept->items[kept->taken].id.step != id.step) return false;
    mr_kept_round *next = &kept->items[kept->taken++];
    assert(next->id.turn == id.turn && next->id.app_stage == id.app_stage);
    mr_rounds_add(&session->rounds, id, next->record);
    next->record = NULL;
    return true;
}

mr_status mr_resume_round(mr_session *session, mr_round_id id, uint64_t identity, bool *resumed,
                          mr_error *err) {
    mr_rounds *rounds = &session->rounds;
    *resumed = false;
    if (!session->workspace.finder) return MR_OK;
    mr_round_record *record;
    MR_TRY(load_record(session, rounds, id, identity, &record, err));
    if (!record) return MR_OK;
    const mr_round_id next = mr_round_after(rounds, &session->steps, id, record->round);
    mr_status status = next.step == session->steps.count
                           ? find_result(session, record, resumed, err)
                           : find_step_parts(session, id, record, resumed, err);
    if (status == MR_OK && *resumed)
        mr_rounds_add(rounds, id, record);
    else
        mr_message_free(record);
    return status;
}
