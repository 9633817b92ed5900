#include "coordinator/resume.h"

#include "base/folder.h"
#include "base/memory.h"
#include "coordinator/publish.h"
#include "coordinator/s3_leftovers.h"
#include "coordinator/s3_output.h"
#include "job/output_names.h"
#include "plan/identity.h"

#include <stdlib.h>

/* The earlier run may have had --no-sync. */
static bool is_durable(const mr_plan *plan, uint32_t task, const char *path) {
    if (!plan->job.sync || task < mr_plan_first_part(plan)) return true;
    mr_file file;
    mr_error ignored;
    return mr_file_open(&file, path, O_RDONLY, &ignored) == MR_OK &&
           mr_file_finish(&file, true, &ignored) == MR_OK;
}

static bool is_at(const mr_ledger *ledger, uint32_t task, char *path) {
    bool found =
        mr_output_is_intact(path, ledger->results[task]) && is_durable(ledger->plan, task, path);
    free(path);
    return found;
}

/* A rename keeps a file's size and stamp, so a publish that was cut short needs no record of its
 * own: each part is found on one side of it or the other. */
static mr_output_state find_output(const mr_ledger *ledger, const mr_job_folder *folder,
                                   uint32_t task) {
    if (is_at(ledger, task, mr_ledger_path(ledger, task, ledger->attempts[task])))
        return MR_OUTPUT_STAGED;
    bool is_part = task >= mr_plan_first_part(ledger->plan);
    if (!is_part && ledger->plan->job.network_shuffle) return MR_OUTPUT_AWAY;
    return is_part && (mr_part_is_omitted(ledger, task) ||
                       is_at(ledger, task, mr_published_path(folder->output, ledger->plan, task)))
               ? MR_OUTPUT_PUBLISHED
               : MR_OUTPUT_GONE;
}

mr_status mr_resume_tasks(mr_ledger *ledger, const mr_job_folder *folder, mr_error *err) {
    for (uint32_t task = 0; task < mr_plan_task_count(ledger->plan); task++) {
        void *entry;
        MR_TRY(mr_journal_get(ledger->journal, ledger->identities[task], &mr__accepted__descriptor,
                              &entry, err));
        const Mr__Accepted *accepted = entry;
        if (accepted && accepted->result) {
            ledger->attempts[task] = accepted->attempt;
            ledger->digests[task] = accepted->digest;
            ledger->results[task] = mr_message_copy(accepted->result);
            ledger->unknown_maps -= task < mr_plan_maps(ledger->plan);
            ledger->skipped += accepted->result->n_skipped;
        }
        mr_message_free(entry);
        if (!ledger->results[task]) continue;
        if (folder->on_s3 && task >= mr_plan_first_part(ledger->plan))
            MR_TRY(mr_s3_output_find(ledger, task, &ledger->outputs[task], err));
        else
            ledger->outputs[task] = find_output(ledger, folder, task);
    }
    return MR_OK;
}

/* `kept` is sorted. */
static mr_status sweep(const char *folder, const mr_strings *kept, mr_error *err) {
    mr_strings names;
    mr_status status = mr_list_folder(folder, &names.items, &names.count, err);
    for (size_t i = 0; i < names.count; i++) {
        char *path = mr_format("%s/%s", folder, names.items[i]);
        if (!mr_strings_contain(kept, path)) mr_remove_tree(path);
        free(path);
    }
    mr_strings_free(names.items, names.count);
    return status;
}

static mr_status delete_other_files(const mr_ledger *ledger, const mr_job_folder *folder,
                                    mr_error *err) {
    const mr_inputs *inputs = &ledger->plan->inputs;
    mr_strings kept = {0};
    for (uint32_t task = 0; task < mr_plan_task_count(ledger->plan); task++)
        if (ledger->outputs[task] == MR_OUTPUT_STAGED)
            MR_PUSH(kept.items, kept.count, mr_ledger_path(ledger, task, ledger->attempts[task]));
    for (uint32_t task = 0; task < mr_plan_task_count(ledger->plan); task++)
        if (ledger->results[task] && ledger->results[task]->n_named_parts > 0)
            MR_PUSH(kept.items, kept.count,
                    mr_named_outputs_folder(&ledger->plan->job, mr_plan_phase(ledger->plan, task),
                                            ledger->attempts[task]));
    for (size_t i = 0; i < inputs->count; i++)
        if (*inputs->files[i].copy)
            MR_PUSH(kept.items, kept.count, mr_strdup(inputs->files[i].copy));
    mr_strings_sort(&kept);
    mr_status status = sweep(folder->staging, &kept, err);
    if (status == MR_OK) status = sweep(folder->shuffle, &kept, err);
    mr_strings_free(kept.items, kept.count);
    return status;
}

mr_status mr_forget_other_tasks(mr_ledger *ledger, const mr_job_folder *folder, const mr_pins *pins,
                                mr_error *err) {
    if (ledger->journal) {
        mr_journal_clear(ledger->journal);
        mr_journal_put(ledger->journal, MR_PINS_IDENTITY, pins);
        for (uint32_t task = 0; task < mr_plan_task_count(ledger->plan); task++)
            if (ledger->results[task]) mr_ledger_record(ledger, task);
        MR_TRY(mr_journal_commit(ledger->journal, err));
    }
    if (folder->on_s3) MR_TRY(mr_s3_leftovers_expect(folder, ledger->plan, err));
    return delete_other_files(ledger, folder, err);
}
