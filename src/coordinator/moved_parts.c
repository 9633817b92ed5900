/* A map-only job numbers its parts by their place in the input, so one new file renumbers the rest.
 */
#include "coordinator/resume.h"

#include "base/folder.h"
#include "coordinator/named_parts.h"
#include "job/output_names.h"

#include <stdlib.h>
#include <unistd.h>

typedef struct {
    uint64_t stamp; /* First, for mr_numbers_compare. */
    char *path;
} stamped_file;

static stamped_file *list_by_stamp(const char *folder, size_t *count) {
    mr_strings names = {0};
    mr_error ignored;
    mr_list_folder(folder, &names.items, &names.count, &ignored);
    stamped_file *files = mr_alloc(names.count, sizeof *files);
    for (size_t i = 0; i < names.count; i++) {
        struct stat info;
        files[i].path = mr_path_join(folder, names.items[i]);
        if (stat(files[i].path, &info) == 0) files[i].stamp = mr_output_stamp(&info);
    }
    qsort(files, *count = names.count, sizeof *files, mr_numbers_compare);
    mr_strings_free(names.items, names.count);
    return files;
}

static void free_files(stamped_file *files, size_t count) {
    for (size_t i = 0; i < count; i++) free(files[i].path);
    free(files);
}

/* A second link leaves the earlier result whole until the new one is published. */
void mr_restage_moved_parts(mr_ledger *ledger, const mr_job_folder *folder, bool pretend) {
    if (ledger->plan->job.partitions > 0) return;
    size_t count;
    stamped_file *files = list_by_stamp(folder->output, &count);
    for (uint32_t task = 0; task < mr_plan_task_count(ledger->plan); task++) {
        const mr_task_result *result = ledger->results[task];
        if (!result || ledger->outputs[task] != MR_OUTPUT_GONE) continue;
        const stamped_file *found =
            bsearch(&result->stamp, files, count, sizeof *files, mr_numbers_compare);
        if (!found || !mr_output_is_intact(found->path, result)) continue;
        char *staged = mr_ledger_path(ledger, task, ledger->attempts[task]);
        if (pretend || link(found->path, staged) == 0) ledger->outputs[task] = MR_OUTPUT_STAGED;
        free(staged);
    }
    free_files(files, count);
}

/* The earlier run may have had --no-sync. */
static bool is_durable(const mr_job *job, const char *path) {
    mr_file file;
    mr_error ignored;
    return !job->sync || (mr_file_open(&file, path, O_RDONLY, &ignored) == MR_OK &&
                          mr_file_finish(&file, true, &ignored) == MR_OK);
}

static bool restage(const mr_ledger *ledger, uint32_t task, const char *from, const char *to) {
    char *folder = mr_named_outputs_folder(&ledger->plan->job, mr_plan_phase(ledger->plan, task),
                                           ledger->attempts[task]);
    mr_error ignored;
    bool linked = mr_make_folder(folder, &ignored) == MR_OK && link(from, to) == 0;
    free(folder);
    return linked;
}

/* A map must lose its result as well, or the job could finish without it. */
static void forget(mr_ledger *ledger, uint32_t task) {
    ledger->unknown_maps += task < mr_plan_maps(ledger->plan);
    ledger->skipped -= ledger->results[task]->n_skipped;
    mr_message_free(ledger->results[task]);
    ledger->results[task] = NULL;
    ledger->attempts[task] = ledger->digests[task] = 0;
    ledger->outputs[task] = MR_OUTPUT_GONE;
}

static void resume_output(mr_ledger *ledger, const mr_job_folder *folder, size_t output,
                          bool pretend) {
    const mr_job *job = &ledger->plan->job;
    char *path = mr_path_join(folder->output, job->named_outputs[output]);
    size_t count;
    stamped_file *files = list_by_stamp(path, &count);
    for (uint32_t task = 0; task < mr_plan_task_count(ledger->plan); task++) {
        mr_named_file file;
        if (!mr_named_file_find(ledger, folder, task, output, &file)) continue;
        const stamped_file *published =
            bsearch(&file.part->stamp, files, count, sizeof *files, mr_numbers_compare);
        bool is_staged = mr_named_file_is_at(&file, file.staged);
        const char *at = is_staged || !published ? file.staged : published->path;
        bool is_kept = mr_named_file_is_at(&file, at) && is_durable(job, at);
        if (is_kept && !is_staged && !pretend && strcmp(at, file.published) != 0)
            is_kept = restage(ledger, task, at, file.staged);
        if (!is_kept) forget(ledger, task);
        mr_named_file_free(&file);
    }
    free_files(files, count);
    free(path);
}

void mr_resume_named_parts(mr_ledger *ledger, const mr_job_folder *folder, bool pretend) {
    for (size_t output = 0; output < ledger->plan->job.n_named_outputs; output++)
        resume_output(ledger, folder, output, pretend);
}
