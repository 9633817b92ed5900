#include "coordinator/recall.h"

#include "base/file.h"
#include "coordinator/skip_files.h"
#include "output/attempt_files.h"

#include <stdlib.h>

static bool will_do(const mr_step_part *part, mr_handover form) {
    if (part->form == form || part->form == MR_NOT_HANDED_OVER) return true;
    return part->shape && form != MR_HANDED_AS_TEXT && !part->has_raw_lines;
}

mr_status mr_find_step_part(mr_staged_finder *finder, const mr_step_part *part, mr_handover form,
                            bool *found, mr_error *err) {
    *found = false;
    if (!part || !part->file || !will_do(part, form)) return MR_OK;
    return mr_staged_find(finder, part->file, found, err);
}

static mr_status find_named_files(mr_staged_finder *finder, const mr_task_result *result,
                                  bool *found, mr_error *err) {
    *found = true;
    for (size_t i = 0; i < result->n_files && *found; i++)
        if (mr_staged_is_named(result->files[i]))
            MR_TRY(mr_staged_find(finder, result->files[i], found, err));
    return MR_OK;
}

static mr_status find_parts(const mr_plan *plan, mr_staged_finder *finder,
                            const mr_task_result *result, bool *found, mr_error *err) {
    const mr_staged_file *part = mr_result_part(result);
    *found = true;
    if (plan->job.writes_result && !mr_part_is_omitted(plan, result)) {
        *found = false;
        if (part) MR_TRY(mr_staged_find(finder, part, found, err));
    }
    if (!*found || plan->job.handover == MR_NOT_HANDED_OVER) return MR_OK;
    return mr_find_step_part(finder, result->step_part, plan->job.handover, found, err);
}

/* Nothing in the shuffle folder is synced. Map output is checked as it is read, and an unpacked
 * file has to be checked here. */
static bool has_shuffle_file(const mr_job *job, const Mr__Accepted *entry) {
    const mr_task_result *result = entry->result;
    bool is_unpacked = result->unpacked && (result->unpacked->is_copied || result->size > 0);
    if (job->work != MR_MAP_AND_REDUCE && !is_unpacked)
        return result->unpacked || result->sample || result->partners;
    char *path = mr_job_output_path(job, entry->attempt);
    struct stat info;
    uint64_t digest;
    mr_error ignored;
    bool found = stat(path, &info) == 0 && (uint64_t)info.st_size == result->size;
    if (found && is_unpacked)
        found = mr_digest_file(path, &digest, &ignored) == MR_OK && digest == result->checksum;
    free(path);
    return found;
}

/* The first release, whose results have no basis, packed only for code that ignored its path. */
static bool is_packed_otherwise(const mr_plan *plan, uint32_t task, const mr_task_result *result) {
    return mr_plan_phase(plan, task) == MR_MAP &&
           result->is_packed != mr_commands_pack(&plan->job) &&
           (result->basis || plan->splits.items[task].file_count > 1);
}

/* No code of the user's has run, and the names of the files are part of the task's identity. */
static mr_status recall_shards(mr_ledger *ledger, mr_staged_finder *finder, uint32_t task,
                               const Mr__Accepted *entry, mr_error *err) {
    bool found = true;
    for (size_t i = 0; i < entry->result->n_files && found; i++)
        MR_TRY(mr_staged_find(finder, entry->result->files[i], &found, err));
    if (found) mr_ledger_restore(ledger, task, entry, MR_OUTPUT_PRESENT);
    return MR_OK;
}

static mr_status recall_task(mr_ledger *ledger, mr_staged_finder *finder, uint32_t task,
                             const Mr__Accepted *entry, mr_error *err) {
    const mr_plan *plan = ledger->plan;
    const mr_task_result *result = entry->result;
    if (plan->shards) return recall_shards(ledger, finder, task, entry, err);
    bool stands;
    MR_TRY(mr_dependencies_check(ledger->dependencies, &plan->job, 1u << mr_plan_phase(plan, task),
                                 result->basis, &stands, err));
    if (is_packed_otherwise(plan, task, result)) stands = false;
    ledger->is_outdated[task] = !stands;
    if (!stands) return MR_OK;
    for (size_t i = 0; i < result->n_files; i++)
        mr_staged_rename(result->files[i], &plan->job, mr_plan_phase(plan, task),
                         mr_plan_index(plan, task));
    bool found;
    MR_TRY(find_named_files(finder, result, &found, err));
    if (!found) return MR_OK; /* With its result, the job could finish without the task. */

    mr_output_state if_not_found = MR_OUTPUT_GONE;
    if (mr_plan_writes_part(plan, task)) {
        MR_TRY(find_parts(plan, finder, result, &found, err));
    } else {
        found = has_shuffle_file(&plan->job, entry);
        if (plan->job.network_shuffle) if_not_found = MR_OUTPUT_AWAY;
    }
    mr_ledger_restore(ledger, task, entry, found ? MR_OUTPUT_PRESENT : if_not_found);
    return MR_OK;
}

/* Whether this run allows what a task skipped, and can list it. A reduce whose input may yet change
 * must not use up what the maps could need. */
static bool skips_stand(const mr_ledger *ledger, uint32_t task, const mr_task_result *result,
                        const mr_settings *settings) {
    if (result->n_skipped_files > 0 && !settings->skip_bad_files) return false;
    if (result->skip_count == 0) return true;
    if (mr_plan_phase(ledger->plan, task) == MR_REDUCE && ledger->unknown_maps > 0) return false;
    return ledger->skipped + result->skip_count <= settings->skip_bad_records &&
           mr_skip_file_exists(ledger->state, result->skip_file);
}

mr_status mr_recall_tasks(mr_ledger *ledger, mr_staged_finder *finder, const mr_settings *settings,
                          mr_error *err) {
    assert(ledger->journal && ledger->dependencies);
    mr_dependencies_look_again(ledger->dependencies);
    mr_status status = MR_OK;
    for (uint32_t task = 0; task < mr_plan_task_count(ledger->plan) && status == MR_OK; task++) {
        void *message;
        mr_journal_key key = {.section = ledger->section, .identity = ledger->identities[task]};
        status = mr_journal_get(ledger->journal, key, &mr__accepted__descriptor, &message, err);
        const Mr__Accepted *entry = message;
        if (entry && entry->result && skips_stand(ledger, task, entry->result, settings))
            status = recall_task(ledger, finder, task, entry, err);
        mr_message_free(message);
    }
    return status;
}

typedef struct {
    const mr_ledger *ledger;
    uint64_t *kept; /* The ledger's attempts, in order. */
} sweep;

static void discard_unless_kept(void *owner, mr_journal_key key, mr_bytes message) {
    const sweep *self = owner;
    if (!mr_journal_is_task(key)) return;
    Mr__Accepted *entry = mr_message_unpack(&mr__accepted__descriptor, message);
    if (entry && !bsearch(&entry->attempt, self->kept, mr_plan_task_count(self->ledger->plan),
                          sizeof *self->kept, mr_numbers_compare))
        mr_ledger_discard(self->ledger, entry->attempt);
    mr_message_free(entry);
}

mr_status mr_forget_other_tasks(const mr_ledger *ledger, mr_error *err) {
    if (!ledger->journal) return MR_OK;
    const uint32_t tasks = mr_plan_task_count(ledger->plan);
    const mr_journal_range section = {.first = ledger->section, .last = ledger->section};
    sweep self = {.ledger = ledger, .kept = mr_alloc(tasks, sizeof(uint64_t))};
    memcpy(self.kept, ledger->attempts, tasks * sizeof(uint64_t));
    qsort(self.kept, tasks, sizeof(uint64_t), mr_numbers_compare);
    mr_status status = mr_journal_visit(ledger->journal, section, discard_unless_kept, &self, err);
    free(self.kept);
    MR_TRY(status);

    mr_journal_clear(ledger->journal, section);
    mr_journal_put(ledger->journal, (mr_journal_key){ledger->section, MR_CHOICES_ENTRY},
                   &ledger->plan->choices);
    for (uint32_t task = 0; task < tasks; task++) {
        if (!ledger->results[task]) continue;
        mr_dependencies_renew(ledger->dependencies, ledger->results[task]->basis);
        mr_ledger_record(ledger, task);
    }
    return mr_journal_commit(ledger->journal, err);
}
