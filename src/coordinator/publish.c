#include "coordinator/publish.h"

#include "base/folder.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/text.h"
#include "coordinator/named_parts.h"
#include "coordinator/s3_output.h"
#include "output/part_name.h"
#include "store/s3_upload.h"

#include <errno.h>
#include <stdlib.h>

static const char MANIFEST_HEADER[] = "millrace parts 1";

static mr_status read_manifest(const mr_job_folder *folder, mr_strings *out, mr_error *err) {
    char *path = mr_path_join(folder->state, "parts");
    mr_buffer content = {0};
    mr_status status = mr_exists(path) ? mr_read_file(path, &content, err) : MR_OK;
    mr_bytes rest = mr_buffer_bytes(&content);
    if (rest.size > 0 && !mr_bytes_equal(mr_take_line(&rest), mr_str(MANIFEST_HEADER)))
        status = mr_error_set(err, MR_FAILED,
                              "%s is damaged, or from a newer millrace; choose another -o", path);
    while (status == MR_OK && rest.size > 0) {
        mr_bytes line = mr_take_line(&rest);
        char *name = mr_strndup(line.data, line.size);
        if (mr_is_part_name(name) || mr_is_named_part(name))
            MR_PUSH(out->items, out->count, name);
        else
            free(name);
    }
    mr_strings_sort(out);
    mr_buffer_free(&content);
    free(path);
    return status;
}

static mr_status write_manifest(const mr_job_folder *folder, const mr_strings *parts,
                                const mr_strings *stale, bool sync, mr_error *err) {
    mr_buffer content = {0};
    mr_buffer_append(&content, mr_str(MANIFEST_HEADER));
    for (size_t i = 0; i < parts->count + stale->count; i++) {
        mr_buffer_append(&content, mr_str("\n"));
        mr_buffer_append(
            &content, mr_str(i < parts->count ? parts->items[i] : stale->items[i - parts->count]));
    }
    mr_buffer_append(&content, mr_str("\n"));
    char *path = mr_path_join(folder->state, "parts");
    mr_status status = mr_replace_file(path, mr_buffer_bytes(&content), sync, err);
    if (status == MR_OK && sync) status = mr_sync_folder(folder->state, err);
    free(path);
    mr_buffer_free(&content);
    return status;
}

static bool is_same(const mr_input_file *input, const char *path, const struct stat *info) {
    struct stat other;
    if (mr_is_s3(path)) return strcmp(input->name, path) == 0;
    return input->inode == info->st_ino && stat(input->name, &other) == 0 &&
           other.st_dev == info->st_dev;
}

static uint64_t mark_of(const char *path, uint64_t inode) {
    return mr_is_s3(path) ? mr_hash_text(0, path) : inode;
}

/* Sorted, so that many parts are not each compared with many inputs. The caller frees them. */
static uint64_t *marks_of(const mr_inputs *inputs) {
    uint64_t *marks = mr_alloc(inputs->count, sizeof *marks);
    for (size_t i = 0; i < inputs->count; i++)
        marks[i] = mark_of(inputs->files[i].name, inputs->files[i].inode);
    qsort(marks, inputs->count, sizeof *marks, mr_numbers_compare);
    return marks;
}

static mr_status check_not_input(const mr_job_folder *folder, const char *name,
                                 const mr_inputs *inputs, const uint64_t *marks, mr_error *err) {
    char *path = mr_path_join(folder->output, name);
    struct stat part = {0};
    bool exists = folder->on_s3 || stat(path, &part) == 0;
    uint64_t mark = mark_of(path, part.st_ino);
    bool suspect = exists && bsearch(&mark, marks, inputs->count, sizeof mark, mr_numbers_compare);
    mr_status status = MR_OK;
    for (size_t i = 0; suspect && i < inputs->count && status == MR_OK; i++)
        if (is_same(&inputs->files[i], path, &part))
            status = mr_error_set(err, MR_FAILED,
                                  "the input %s is a part in the output folder; choose another -o",
                                  inputs->files[i].name);
    free(path);
    return status;
}

/* The names in the output folder, and the parts that millrace has put there. */
static mr_status survey(const mr_job_folder *folder, mr_strings *names, mr_strings *ours,
                        mr_error *err) {
    if (folder->on_s3) return mr_s3_output_survey(folder->output, names, ours, err);
    MR_TRY(read_manifest(folder, ours, err));
    return mr_list_folder(folder->output, &names->items, &names->count, err);
}

static mr_status refuse_foreign(const mr_job_folder *folder, const char *name, mr_error *err) {
    return mr_error_set(err, MR_FAILED,
                        "%s holds %s, which millrace did not write there and so will not replace, "
                        "even with --overwrite; remove it, or choose another -o",
                        folder->output, name);
}

mr_status mr_publish_check(const mr_job_folder *folder, const mr_inputs *inputs, bool may_replace,
                           mr_error *err) {
    mr_strings ours = {0}, found = {0};
    mr_status status = survey(folder, &found, &ours, err);
    bool has_result = mr_strings_contain(&found, "_SUCCESS");
    uint64_t *marks = marks_of(inputs);
    for (size_t i = 0; i < found.count && status == MR_OK; i++) {
        const char *name = found.items[i];
        if (!mr_is_part_name(name)) continue;
        has_result = true;
        if (!mr_strings_contain(&ours, name))
            status = refuse_foreign(folder, name, err);
        else if (may_replace)
            status = check_not_input(folder, name, inputs, marks, err);
    }
    for (size_t i = 0; i < ours.count && status == MR_OK && may_replace; i++)
        if (mr_is_named_part(ours.items[i]))
            status = check_not_input(folder, ours.items[i], inputs, marks, err);
    if (status == MR_OK && has_result && !may_replace)
        status = mr_error_set(err, MR_FAILED,
                              "%s already holds a result; give --overwrite to replace it, or "
                              "--resume to bring it up to date",
                              folder->output);
    if (status == MR_OK && folder->on_s3) status = mr_s3_check_writable(folder->output, err);
    free(marks);
    mr_strings_free(found.items, found.count);
    mr_strings_free(ours.items, ours.count);
    return status;
}

static mr_status check_named_folder(const mr_job_folder *folder, const char *output,
                                    const mr_strings *ours, mr_error *err) {
    char *path = mr_path_join(folder->output, output);
    mr_strings found = {0};
    struct stat info;
    mr_status status = MR_OK;
    if (lstat(path, &info) == 0)
        status = S_ISDIR(info.st_mode) ? mr_list_folder(path, &found.items, &found.count, err)
                                       : refuse_foreign(folder, output, err);
    for (size_t i = 0; i < found.count && status == MR_OK; i++) {
        char *name = mr_path_join(output, found.items[i]);
        if (mr_is_named_part(name) && !mr_strings_contain(ours, name))
            status = refuse_foreign(folder, name, err);
        free(name);
    }
    mr_strings_free(found.items, found.count);
    free(path);
    return status;
}

mr_status mr_publish_check_named(const mr_job_folder *folder, const mr_job *job, mr_error *err) {
    mr_strings ours = {0};
    mr_status status = read_manifest(folder, &ours, err);
    for (size_t i = 0; i < job->n_named_outputs && status == MR_OK; i++)
        status = check_named_folder(folder, job->named_outputs[i], &ours, err);
    mr_strings_free(ours.items, ours.count);
    return status;
}

static char *name_part(const mr_plan *plan, uint32_t task) {
    return mr_part_name(&plan->job, mr_plan_index(plan, task));
}

char *mr_published_path(const char *output, const mr_plan *plan, uint32_t task) {
    char *name = name_part(plan, task), *path = mr_path_join(output, name);
    free(name);
    return path;
}

/* Nothing is touched unless every part is there to be moved. */
static mr_status count_staged(const mr_ledger *ledger, uint32_t *count, mr_error *err) {
    const mr_plan *plan = ledger->plan;
    mr_status status = MR_OK;
    for (uint32_t task = mr_plan_first_part(plan); task < mr_plan_task_count(plan); task++) {
        if (ledger->outputs[task] != MR_OUTPUT_STAGED) continue;
        char *path = mr_ledger_path(ledger, task, ledger->attempts[task]);
        if (!mr_output_is_intact(path, ledger->results[task]))
            status =
                mr_error_set(err, MR_FAILED, "the finished part %s was removed or changed", path);
        free(path);
        ++*count;
    }
    return status;
}

static void remove_names(mr_strings *from, const mr_strings *sorted) {
    size_t kept = 0;
    for (size_t i = 0; i < from->count; i++) {
        if (mr_strings_contain(sorted, from->items[i]))
            free(from->items[i]);
        else
            from->items[kept++] = from->items[i];
    }
    from->count = kept;
}

static mr_status move_parts(const mr_job_folder *folder, const mr_ledger *ledger,
                            const mr_strings *stale, mr_error *err) {
    mr_status status = MR_OK;
    for (uint32_t task = mr_plan_first_part(ledger->plan);
         task < mr_plan_task_count(ledger->plan) && status == MR_OK; task++) {
        if (ledger->outputs[task] == MR_OUTPUT_PUBLISHED || mr_part_is_omitted(ledger, task))
            continue;
        char *staged = mr_ledger_path(ledger, task, ledger->attempts[task]);
        char *path = mr_published_path(folder->output, ledger->plan, task);
        status = mr_rename(staged, path, err);
        free(path);
        free(staged);
    }
    for (size_t i = 0; i < stale->count && status == MR_OK; i++) {
        char *path = mr_path_join(folder->output, stale->items[i]);
        status = mr_remove_file(path, err);
        free(path);
    }
    return status;
}

/* Each sync keeps a power cut from reordering the steps on either side of it. */
static mr_status replace_result(const mr_job_folder *folder, const mr_ledger *ledger,
                                const mr_strings *parts, const mr_strings *stale,
                                const char *marker, mr_error *err) {
    bool sync = ledger->plan->job.sync;
    MR_TRY(write_manifest(folder, parts, stale, sync, err));
    MR_TRY(mr_remove_file(marker, err));
    if (sync) MR_TRY(mr_sync_folder(folder->output, err));
    MR_TRY(mr_named_parts_move(ledger, folder, err));
    MR_TRY(move_parts(folder, ledger, stale, err));
    MR_TRY(mr_named_parts_settle(&ledger->plan->job, folder, stale, err));
    if (sync) MR_TRY(mr_sync_folder(folder->output, err));
    if (stale->count > 0) MR_TRY(write_manifest(folder, parts, &(mr_strings){0}, sync, err));
    mr_file file;
    MR_TRY(mr_file_open(&file, marker, MR_CREATE, err));
    MR_TRY(mr_file_finish(&file, sync, err));
    return sync ? mr_sync_folder(folder->output, err) : MR_OK;
}

static mr_status publish_files(const mr_job_folder *folder, const mr_ledger *ledger,
                               mr_strings *parts, mr_error *err) {
    mr_strings stale = {0};
    char *marker = mr_path_join(folder->output, "_SUCCESS");
    uint32_t staged = 0;
    mr_status status = count_staged(ledger, &staged, err);
    if (status == MR_OK) status = mr_named_parts_list(ledger, folder, parts, &staged, err);
    mr_strings_sort(parts);
    if (status == MR_OK) status = read_manifest(folder, &stale, err);
    remove_names(&stale, parts);
    if (status == MR_OK && (staged > 0 || stale.count > 0 || !mr_exists(marker)))
        status = replace_result(folder, ledger, parts, &stale, marker, err);
    else if (status == MR_OK && ledger->plan->job.sync) /* The last run may have ended just here. */
        status = mr_sync_folder(folder->output, err);
    free(marker);
    mr_strings_free(stale.items, stale.count);
    return status;
}

static mr_status publish_objects(const mr_job_folder *folder, const mr_ledger *ledger,
                                 const mr_strings *parts, mr_error *err) {
    mr_strings names = {0}, stale = {0};
    mr_status status = survey(folder, &names, &stale, err);
    remove_names(&stale, parts);
    if (status == MR_OK) status = mr_s3_output_replace(ledger, &names, &stale, err);
    mr_strings_free(stale.items, stale.count);
    mr_strings_free(names.items, names.count);
    return status;
}

mr_status mr_publish(const mr_job_folder *folder, const mr_ledger *ledger, mr_error *err) {
    const mr_plan *plan = ledger->plan;
    mr_strings parts = {0};
    for (uint32_t task = mr_plan_first_part(plan); task < mr_plan_task_count(plan); task++)
        if (!mr_part_is_omitted(ledger, task))
            MR_PUSH(parts.items, parts.count, name_part(plan, task));
    mr_status status = folder->on_s3 ? publish_objects(folder, ledger, &parts, err)
                                     : publish_files(folder, ledger, &parts, err);
    mr_strings_free(parts.items, parts.count);
    return status == MR_OK ? MR_OK : mr_wrap(err, "publish %s", folder->output);
}
