#include "session/resume.h"

#include "coordinator/recall.h"
#include "plan/step_graph.h"
#include "session/sections.h"

#include <stdlib.h>

mr_status mr_refresh_code(mr_steps *steps, const mr_rounds *earlier, mr_round_id id,
                          bool may_have_changed, mr_error *err) {
    mr_step *step = &steps->items[id.step];
    if (!may_have_changed && step->settings->passed.count == 0) return MR_OK;
    int64_t *passed;
    mr_status status = mr_rounds_pass_counters(earlier, step->settings, &passed, err);
    if (status == MR_OK) status = mr_step_describe(step, steps->site, id.app_stage, passed, err);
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

/* Leaves *out NULL unless the record has this identity, and its named outputs are whole. */
static mr_status load_record(const mr_session *session, mr_round_id id, uint64_t identity,
                             mr_round_record **out, mr_error *err) {
    void *message;
    *out = NULL;
    MR_TRY(mr_journal_get(session->workspace.journal, mr_round_key(id, MR_ROUND_ENTRY),
                          &mr__round_record__descriptor, &message, err));
    mr_round_record *record = message;
    bool stands = record && record->identity == identity && record->round &&
                  mr_phases_are_whole(record->round->phases, record->round->n_phases);
    mr_status status = MR_OK;
    if (stands)
        status = find_files(session, record->named_files, record->n_named_files, &stands, err);
    if (status != MR_OK || !stands) {
        mr_message_free(record);
        return status;
    }
    mark_as_resumed(record->round);
    *out = record;
    return MR_OK;
}

static bool is_over(const mr_session *session, mr_round_id next) {
    return next.step == session->steps.count;
}

/* A round whose code cannot be described is left for the job to fail at. */
static mr_status add_unchanged_rounds(mr_session *session, mr_error *err) {
    mr_steps *steps = &session->steps;
    mr_rounds *rounds = &session->rounds;
    for (mr_round_id id = {0}; !is_over(session, id); id = mr_rounds_next(rounds, steps)) {
        if (mr_refresh_code(steps, rounds, id, false, err) != MR_OK) return MR_OK;
        uint64_t identity =
            mr_round_identity(steps, id, steps->items[id.step].files_digest, &rounds->latest);
        mr_round_record *record;
        MR_TRY(load_record(session, id, identity, &record, err));
        if (!record) return MR_OK;
        mr_rounds_add(rounds, id, record);
        if (mr_rounds_ran_out(rounds, steps)) {
            mr_rounds_truncate(rounds, rounds->count - 1);
            return MR_OK;
        }
    }
    return MR_OK;
}

/* Sets *found if the job could go on after its first `count` rounds. `ends` has, for each step, the
 * number of rounds up to its last. */
static mr_status find_needed_output(const mr_session *session, const size_t *ends, size_t count,
                                    bool *found, mr_error *err) {
    const mr_rounds *rounds = &session->rounds;
    const mr_round_id next =
        count < rounds->count ? rounds->ids[count] : mr_rounds_next(rounds, &session->steps);
    if (is_over(session, next)) return find_result(session, mr_rounds_last(rounds), found, err);
    *found = true;
    for (uint32_t step = rounds->ids[count - 1].step + 1; step-- > 0 && *found;) {
        const size_t latest = MR_MIN(ends[step], count) - 1;
        if (mr_output_is_needed(&session->steps, step, next))
            MR_TRY(
                find_step_parts(session, rounds->ids[latest], rounds->records[latest], found, err));
    }
    return MR_OK;
}

mr_status mr_resume_rounds(mr_session *session, mr_error *err) {
    mr_rounds *rounds = &session->rounds;
    assert(rounds->count == 0);
    if (!session->workspace.finder) return MR_OK;
    MR_TRY(add_unchanged_rounds(session, err));
    size_t ends[MR_MAX_STEPS] = {0}, count = rounds->count;
    for (size_t i = 0; i < count; i++) ends[rounds->ids[i].step] = i + 1;
    for (bool found = false; count > 0; count--) {
        MR_TRY(find_needed_output(session, ends, count, &found, err));
        if (found) break;
    }
    mr_rounds_truncate(rounds, count);
    return MR_OK;
}

mr_status mr_resume_round(mr_session *session, mr_round_id id, uint64_t identity, bool *resumed,
                          mr_error *err) {
    mr_rounds *rounds = &session->rounds;
    *resumed = false;
    if (!session->workspace.finder) return MR_OK;
    mr_round_record *record;
    MR_TRY(load_record(session, id, identity, &record, err));
    if (!record) return MR_OK;
    const mr_round_id next = mr_round_after(rounds, &session->steps, id, record->round);
    mr_status status = is_over(session, next) ? find_result(session, record, resumed, err)
                                              : find_step_parts(session, id, record, resumed, err);
    if (status == MR_OK && *resumed)
        mr_rounds_add(rounds, id, record);
    else
        mr_message_free(record);
    return status;
}
