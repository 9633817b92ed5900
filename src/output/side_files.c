#include "output/side_files.h"

#include "base/file.h"
#include "base/folder.h"
#include "base/hash.h"
#include "base/log.h"
#include "job/output_names.h"
#include "output/attempt_files.h"
#include "output/draft.h"
#include "output/part_name.h"
#include "store/hidden_names.h"

#include <stdlib.h>
#include <unistd.h>

enum { MAX_FILES = 50000 }; /* Their list must fit in the frame that reports the task. */

/* One of the attempt's folders, on the disk from which DIR's store stages. The caller frees it. */
static char *attempt_folder(const mr_side_files *self, const char *suffix) {
    const mr_job *job = self->job;
    const bool in_place = mr_store_for(job->output_folder)->stages_in_place;
    char *name = mr_attempt_file(self->assignment->phase, self->assignment->attempt, suffix);
    char *path = mr_path_join(in_place ? job->staging_folder : mr_job_spill_folder(job), name);
    char *absolute = mr_path_from(job->working_folder, path);
    free(path);
    free(name);
    return absolute;
}

void mr_side_files_start(mr_side_files *side, const mr_job *job, const mr_assignment *assignment) {
    *side = (mr_side_files){.job = job, .assignment = assignment};
    if (job->commands) side->folder = attempt_folder(side, MR_OUTPUT_DIR_SUFFIX);
}

static mr_status refuse(const char *name, const char *why, mr_error *err) {
    return mr_error_set(err, MR_BAD_INPUT,
                        "the command wrote %s in $" MR_OUTPUT_DIR_VARIABLE ", %s",
                        mr_quote(mr_str(name)).text, why);
}

static bool is_reserved(const char *name) {
    const mr_bytes top = {name, strcspn(name, "/")};
    char *text = mr_strndup(top.data, top.size);
    const bool is_ours = mr_is_part_name(text) || mr_is_own_marker(text);
    free(text);
    return is_ours || !mr_is_result_path(name);
}

static mr_status check_name(mr_side_files *self, const char *name, mr_error *err) {
    if (self->job->prints_result) return refuse(name, "but there is no folder: give -o DIR", err);
    if (strpbrk(name, "\r\n")) return refuse(name, "but a name may not hold a line end", err);
    if (is_reserved(name))
        return refuse(name, "but millrace keeps that name for its own files; choose another", err);
    if (!mr_number_set_add(&self->names, mr_hash_text(0, name)))
        return refuse(name,
                      "as it did for an earlier input of this task; name each file after "
                      "$MILLRACE_INPUT too",
                      err);
    if (self->files.count < MAX_FILES) return MR_OK;
    return refuse(name, "beyond the limit of 50,000 files for each task; run smaller tasks", err);
}

/* Where the file of this number waits. The caller frees it. */
static char *waiting_path(const mr_side_files *self, size_t number) {
    return mr_sprintf("%s/%zu", self->waiting_folder, number);
}

static mr_status take_file(mr_side_files *self, const char *path, const char *name, mr_error *err) {
    MR_TRY(check_name(self, name, err));
    if (!self->waiting_folder) {
        self->waiting_folder = attempt_folder(self, MR_NAMED_SUFFIX);
        mkdir(self->waiting_folder, 0777); /* It may be there. If not, the rename says why. */
    }
    char *to = waiting_path(self, self->files.count);
    char *suffix = mr_sprintf(MR_NAMED_SUFFIX "/%zu", self->files.count);
    mr_staged_file file = MR__STAGED_FILE__INIT;
    file.name = (char *)name;
    file.file = mr_attempt_file(self->assignment->phase, self->assignment->attempt, suffix);
    file.is_side = true;
    MR_PUSH(self->files.items, self->files.count, mr_message_copy(&file));
    const mr_status status = mr_rename(path, to, err);
    free(file.file);
    free(suffix);
    free(to);
    return status;
}

/* Takes a file or all that a folder holds, and leaves nothing at `path`. */
static mr_status take(mr_side_files *self, const char *path, mr_error *err) {
    const char *name = path[strlen(self->folder)] ? path + strlen(self->folder) + 1 : ".";
    struct stat info;
    if (lstat(path, &info) != 0) return mr_error_errno(err, "examine %s", path);
    if (S_ISLNK(info.st_mode))
        return refuse(name, "but a symbolic link cannot be published; copy its target", err);
    if (S_ISREG(info.st_mode)) return take_file(self, path, name, err);
    if (!S_ISDIR(info.st_mode))
        return refuse(name, "but a pipe, socket or device cannot be published; remove it", err);
    chmod(path, S_IRWXU); /* An unpacked archive may have made it read-only. */
    mr_strings names;
    mr_status status = mr_list_folder(path, &names.items, &names.count, err);
    for (size_t i = 0; i < names.count && status == MR_OK; i++) {
        char *child = mr_path_join(path, names.items[i]);
        status = take(self, child, err);
        free(child);
    }
    mr_strings_free(names.items, names.count);
    if (status == MR_OK && rmdir(path) != 0) return mr_error_errno(err, "remove %s", path);
    return status;
}

mr_status mr_side_files_collect(mr_side_files *side, mr_error *err) {
    if (rmdir(side->folder) == 0 || !mr_exists(side->folder)) return MR_OK;
    return take(side, side->folder, err);
}

mr_status mr_side_files_finish(mr_side_files *side, mr_staged_files *staged,
                               volatile uint64_t *pulse, mr_error *err) {
    if (side->files.count == 0) return MR_OK;
    const mr_destination to = mr_job_destination(side->job);
    mr_status status = mr_staging_announce(&to, side->assignment->attempt, side->files, err);
    for (size_t i = 0; i < side->files.count; i++) {
        mr_staged_file *file = side->files.items[i];
        char *path = waiting_path(side, i);
        if (status == MR_OK)
            status = mr_stage_file(&to, path, side->assignment->attempt, file, pulse, err);
        MR_PUSH(staged->items, staged->count, file);
        free(path);
    }
    side->files.count = 0;
    rmdir(side->waiting_folder); /* If the files have gone to a remote store. */
    return status;
}

void mr_side_files_free(mr_side_files *side, bool keeps_files) {
    if (!keeps_files && side->waiting_folder) mr_remove_tree(side->waiting_folder);
    mr_messages_free(side->files.items, side->files.count);
    mr_number_set_free(&side->names);
    free(side->waiting_folder);
    free(side->folder);
}

static uint64_t hash_top_name(const mr_staged_file *file) {
    return mr_hash(0, (mr_bytes){file->name, strcspn(file->name, "/")});
}

mr_status mr_side_files_check_apart(mr_staged_files result, mr_error *err) {
    mr_number_set taken = {0};
    for (size_t i = 0; i < result.count; i++)
        if (!result.items[i]->is_side && strchr(result.items[i]->name, '/'))
            mr_number_set_add(&taken, hash_top_name(result.items[i]));
    mr_status status = MR_OK;
    for (size_t i = 0; i < result.count && status == MR_OK; i++)
        if (result.items[i]->is_side && mr_number_set_has(&taken, hash_top_name(result.items[i])))
            status = refuse(result.items[i]->name,
                            "but a named output or a partition has a folder of that name; choose "
                            "another",
                            err);
    mr_number_set_free(&taken);
    return status;
}
