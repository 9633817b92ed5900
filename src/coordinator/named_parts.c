#include "coordinator/named_parts.h"

#include "base/folder.h"
#include "job/output_names.h"
#include "output/part_name.h"

#include <stdlib.h>
#include <unistd.h>

bool mr_is_named_part(const char *path) {
    const char *slash = strchr(path, '/');
    return slash && mr_is_output_name(mr_bytes_between(path, slash)) &&
           (mr_is_part_name(slash + 1) || mr_is_map_part_name(slash + 1));
}

static char *staged_path(const mr_plan *plan, uint32_t task, uint64_t attempt, size_t output) {
    char *folder = mr_named_outputs_folder(&plan->job, mr_plan_phase(plan, task), attempt);
    char *path = mr_path_join(folder, plan->job.named_outputs[output]);
    free(folder);
    return path;
}

mr_status mr_named_parts_stamp(const mr_plan *plan, uint32_t task, uint64_t attempt,
                               mr_task_result *result, mr_error *err) {
    if (result->n_named_parts != plan->job.n_named_outputs)
        return mr_error_set(err, MR_FAILED, "the worker did not write the job's named outputs");
    mr_status status = MR_OK;
    for (size_t i = 0; i < result->n_named_parts && status == MR_OK; i++) {
        mr_named_part *part = result->named_parts[i];
        if (!part->exists) continue;
        char *path = staged_path(plan, task, attempt, i);
        struct stat info;
        if (stat(path, &info) == 0 && (uint64_t)info.st_size == part->size)
            part->stamp = mr_output_stamp(&info);
        else
            status = mr_error_set(err, MR_FAILED, "the part %s is missing or cut short", path);
        free(path);
    }
    return status;
}

void mr_named_parts_discard(const mr_plan *plan, uint32_t task, uint64_t attempt) {
    if (plan->job.n_named_outputs == 0) return;
    char *folder = mr_named_outputs_folder(&plan->job, mr_plan_phase(plan, task), attempt);
    mr_remove_tree(folder);
    free(folder);
}

bool mr_named_file_find(const mr_ledger *ledger, const mr_job_folder *folder, uint32_t task,
                        size_t output, mr_named_file *out) {
    const mr_plan *plan = ledger->plan;
    const mr_task_result *result = ledger->results[task];
    if (!result || output >= result->n_named_parts || !result->named_parts[output]->exists)
        return false;
    char *name = task < mr_plan_first_part(plan)
                     ? mr_map_part_name(&plan->job, task, mr_plan_maps(plan) - 1)
                     : mr_part_name(&plan->job, mr_plan_index(plan, task));
    out->part = result->named_parts[output];
    out->name = mr_path_join(plan->job.named_outputs[output], name);
    out->staged = staged_path(plan, task, ledger->attempts[task], output);
    out->published = mr_path_join(folder->output, out->name);
    free(name);
    return true;
}

bool mr_named_file_is_at(const mr_named_file *file, const char *path) {
    return mr_output_is_intact(
        path, &(mr_task_result){.size = file->part->size, .stamp = file->part->stamp});
}

void mr_named_file_free(mr_named_file *file) {
    free(file->name);
    free(file->staged);
    free(file->published);
}

mr_status mr_named_parts_list(const mr_ledger *ledger, const mr_job_folder *folder,
                              mr_strings *names, uint32_t *staged, mr_error *err) {
    mr_status status = MR_OK;
    for (size_t output = 0; output < ledger->plan->job.n_named_outputs; output++) {
        for (uint32_t task = 0; task < mr_plan_task_count(ledger->plan); task++) {
            mr_named_file file;
            if (!mr_named_file_find(ledger, folder, task, output, &file)) continue;
            MR_PUSH(names->items, names->count, mr_strdup(file.name));
            bool is_published = mr_named_file_is_at(&file, file.published);
            *staged += !is_published;
            if (!is_published && !mr_named_file_is_at(&file, file.staged))
                status = mr_error_set(err, MR_FAILED, "the finished part %s was removed or changed",
                                      file.staged);
            mr_named_file_free(&file);
        }
    }
    return status;
}

mr_status mr_named_parts_move(const mr_ledger *ledger, const mr_job_folder *folder, mr_error *err) {
    const mr_plan *plan = ledger->plan;
    mr_status status = MR_OK;
    for (size_t output = 0; output < plan->job.n_named_outputs && status == MR_OK; output++) {
        char *path = mr_path_join(folder->output, plan->job.named_outputs[output]);
        status = mr_make_folder(path, err);
        free(path);
        for (uint32_t task = 0; task < mr_plan_task_count(plan) && status == MR_OK; task++) {
            mr_named_file file;
            if (!mr_named_file_find(ledger, folder, task, output, &file)) continue;
            if (!mr_named_file_is_at(&file, file.published))
                status = mr_rename(file.staged, file.published, err);
            mr_named_file_free(&file);
        }
    }
    return status;
}

/* `name` ends at a slash, if it has one. rmdir leaves a folder that holds anything. */
static mr_status settle_folder(const mr_job_folder *folder, const char *name, bool sync,
                               mr_error *err) {
    char *path = mr_format("%s/%.*s", folder->output, (int)strcspn(name, "/"), name);
    bool remains = rmdir(path) != 0 && mr_exists(path);
    mr_status status = remains && sync ? mr_sync_folder(path, err) : MR_OK;
    free(path);
    return status;
}

mr_status mr_named_parts_settle(const mr_job *job, const mr_job_folder *folder,
                                const mr_strings *stale, mr_error *err) {
    for (size_t i = 0; i < stale->count; i++) {
        const char *name = stale->items[i], *slash = strchr(name, '/');
        if (slash &&
            (i == 0 || strncmp(name, stale->items[i - 1], (size_t)(slash + 1 - name)) != 0))
            MR_TRY(settle_folder(folder, name, job->sync, err));
    }
    for (size_t i = 0; i < job->n_named_outputs; i++)
        MR_TRY(settle_folder(folder, job->named_outputs[i], job->sync, err));
    return MR_OK;
}
