#include "output/side_files.h"

#include "base/file.h"
#include "base/folder.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/number_set.h"
#include "job/output_names.h"
#include "output/attempt_files.h"
#include "output/part_name.h"
#include "store/hidden_names.h"
#include "store/store.h"

#include <search.h>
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

static mr_status check_name(const mr_side_files *self, const char *name, mr_error *err) {
    if (self->job->prints_result) return refuse(name, "but there is no folder: give -o DIR", err);
    if (strpbrk(name, "\r\n")) return refuse(name, "but a name may not hold a line end", err);
    if (is_reserved(name))
        return refuse(name, "but millrace keeps that name for its own files; choose another", err);
    if (self->files.count < MAX_FILES) return MR_OK;
    return refuse(name, "beyond the limit of 50,000 files for each task; run smaller tasks", err);
}

typedef struct {
    const char *name; /* Borrowed from the file's description. */
    uint64_t size, modified_ns;
    uint64_t tail; /* A hash of its last bytes. */
} file_state;

static int compare_states(const void *left, const void *right) {
    return strcmp(((const file_state *)left)->name, ((const file_state *)right)->name);
}

static mr_status hash_tail(const char *path, uint64_t end, uint64_t *out, mr_error *err) {
    char tail[4 * MR_KIB];
    const size_t size = MR_MIN(end, sizeof tail);
    mr_file file;
    MR_TRY(mr_file_open(&file, path, O_RDONLY, err));
    const mr_status status = mr_file_read_at(&file, end - size, tail, size, err);
    if (status == MR_OK) *out = mr_hash(0, (mr_bytes){tail, size});
    mr_file_close(&file);
    return status;
}

/* The clock is too coarse to tell two runs apart, so the file is made a little older. One with
 * another link may be the user's own. */
static mr_status note_state(file_state *state, const char *path, struct stat *info, mr_error *err) {
    const struct timespec times[] = {{.tv_nsec = UTIME_OMIT},
                                     {info->st_mtim.tv_sec - 2, info->st_mtim.tv_nsec}};
    if (info->st_nlink == 1 && utimensat(AT_FDCWD, path, times, 0) == 0 && lstat(path, info) != 0)
        return mr_error_errno(err, "examine %s", path);
    state->size = (uint64_t)info->st_size;
    state->modified_ns = mr_nanoseconds(info->st_mtim);
    return hash_tail(path, state->size, &state->tail, err);
}

static file_state *add_file(mr_side_files *self, const char *name) {
    char *suffix = mr_sprintf(MR_NAMED_SUFFIX "/%zu", self->files.count);
    mr_staged_file file = MR__STAGED_FILE__INIT;
    file.name = (char *)name;
    file.file = mr_attempt_file(self->assignment->phase, self->assignment->attempt, suffix);
    file.is_side = true;
    MR_PUSH(self->files.items, self->files.count, mr_message_copy(&file));
    free(file.file);
    free(suffix);
    file_state *state = MR_NEW(file_state);
    state->name = self->files.items[self->files.count - 1]->name;
    mr_allocated(tsearch(state, &self->states, compare_states));
    return state;
}

static mr_status check_file(mr_side_files *self, const char *path, const char *name,
                            struct stat *info, mr_error *err) {
    file_state **known = tfind(&(file_state){.name = name}, &self->states, compare_states);
    if (!known) {
        MR_TRY(check_name(self, name, err));
        return note_state(add_file(self, name), path, info, err);
    }
    file_state *state = *known;
    const uint64_t size = (uint64_t)info->st_size;
    if (size == state->size && mr_nanoseconds(info->st_mtim) == state->modified_ns) return MR_OK;
    uint64_t tail = 0;
    if (size > state->size) MR_TRY(hash_tail(path, state->size, &tail, err));
    if (size > state->size && tail == state->tail) return note_state(state, path, info, err);
    return refuse(name,
                  "over the file for an earlier input of this task; append to it, or name each "
                  "file after $MILLRACE_INPUT too",
                  err);
}

/* Checks a file or all that a folder holds, and counts the files. */
static mr_status check_path(mr_side_files *self, const char *path, size_t *count, mr_error *err) {
    const char *name = path[strlen(self->folder)] ? path + strlen(self->folder) + 1 : ".";
    struct stat info;
    if (lstat(path, &info) != 0) return mr_error_errno(err, "examine %s", path);
    if (S_ISLNK(info.st_mode))
        return refuse(name, "but a symbolic link cannot be published; copy its target", err);
    if (S_ISREG(info.st_mode)) {
        ++*count;
        return check_file(self, path, name, &info, err);
    }
    if (!S_ISDIR(info.st_mode))
        return refuse(name, "but a pipe, socket or device cannot be published; remove it", err);
    /* An unpacked archive may have made it read-only. */
    if ((info.st_mode & S_IRWXU) != S_IRWXU) chmod(path, S_IRWXU);
    mr_strings names;
    mr_status status = mr_list_folder(path, &names.items, &names.count, err);
    for (size_t i = 0; i < names.count && status == MR_OK; i++) {
        char *child = mr_path_join(path, names.items[i]);
        status = check_path(self, child, count, err);
        free(child);
    }
    mr_strings_free(names.items, names.count);
    return status;
}

mr_status mr_side_files_check(mr_side_files *side, mr_error *err) {
    size_t count = 0;
    if (mr_exists(side->folder)) MR_TRY(check_path(side, side->folder, &count, err));
    if (count == side->files.count) return MR_OK;
    return mr_error_set(err, MR_BAD_INPUT,
                        "the command removed a file from $" MR_OUTPUT_DIR_VARIABLE
                        " that it wrote for an earlier input of this task");
}

static mr_status stage(const mr_side_files *self, size_t number, volatile uint64_t *pulse,
                       mr_error *err) {
    const mr_destination to = mr_job_destination(self->job);
    mr_staged_file *file = self->files.items[number];
    char *written = mr_path_join(self->folder, file->name);
    char *path = mr_sprintf("%s/%zu", self->waiting_folder, number);
    mr_status status = mr_rename(written, path, err);
    if (status == MR_OK)
        status = mr_stage_file(&to, path, self->assignment->attempt, file, pulse, err);
    free(path);
    free(written);
    return status;
}

static mr_status stage_all(mr_side_files *side, mr_staged_files *staged, volatile uint64_t *pulse,
                           mr_error *err) {
    const mr_destination to = mr_job_destination(side->job);
    MR_TRY(mr_staging_announce(&to, side->assignment->attempt, side->files, err));
    side->waiting_folder = attempt_folder(side, MR_NAMED_SUFFIX);
    mkdir(side->waiting_folder, 0777); /* It may be there. If not, a rename says why. */
    for (size_t i = 0; i < side->files.count; i++) MR_TRY(stage(side, i, pulse, err));
    for (size_t i = 0; i < side->files.count; i++)
        MR_PUSH(staged->items, staged->count, side->files.items[i]);
    side->files.count = 0;
    rmdir(side->waiting_folder); /* If the files have gone to a remote store. */
    return MR_OK;
}

mr_status mr_side_files_finish(mr_side_files *side, mr_staged_files *staged,
                               volatile uint64_t *pulse, mr_error *err) {
    if (side->files.count > 0) MR_TRY(stage_all(side, staged, pulse, err));
    if (side->folder) mr_remove_tree(side->folder);
    return MR_OK;
}

void mr_side_files_free(mr_side_files *side, bool keeps_files) {
    if (!keeps_files && side->folder) mr_remove_tree(side->folder);
    if (!keeps_files && side->waiting_folder) mr_remove_tree(side->waiting_folder);
    tdestroy(side->states, free);
    mr_messages_free(side->files.items, side->files.count);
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
