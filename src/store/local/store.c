/* The local file system as a store. A staged file stays where it was written, and a rename commits
 * it, so that place must be on the file system of its path. */
#include "store/store.h"

#include "base/file.h"
#include "base/folder.h"
#include "base/hash.h"
#include "base/memory.h"
#include "store/local/inputs.h"
#include "store/local/lookahead.h"
#include "store/local/range.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* It survives a rename and a link, and is never 0. Journals hold it, so it cannot change. */
static uint64_t stamp_of(const struct stat *info) {
    return mr_hash_number(mr_nanoseconds(info->st_mtim), info->st_ino) | 1;
}

/* Follows links. The entry is zeroed if there is no such file. */
static mr_entry describe_file(const char *path) {
    struct stat info;
    if (stat(path, &info) != 0 || S_ISDIR(info.st_mode)) return (mr_entry){0};
    return (mr_entry){.size = (uint64_t)info.st_size, .stamp = stamp_of(&info)};
}

static mr_status stat_file(const char *path, mr_entry *out, bool *exists, mr_error *err) {
    *out = describe_file(path);
    *exists = out->stamp != 0;
    return MR_OK;
}

static mr_entry describe_entry(const char *folder, const char *name) {
    char *path = mr_path_join(folder, name);
    mr_entry entry = describe_file(path);
    struct stat info;
    entry.is_folder = !entry.stamp && lstat(path, &info) == 0 && S_ISDIR(info.st_mode);
    entry.name = mr_strdup(name);
    free(path);
    return entry;
}

static mr_status list(const char *folder, const char *prefix, mr_entries *out, mr_error *err) {
    *out = (mr_entries){0};
    if (access(folder, F_OK) != 0 && errno == ENOENT) return MR_OK;
    mr_strings names;
    mr_status status = mr_list_folder(folder, &names.items, &names.count, err);
    for (size_t i = 0; i < names.count; i++)
        if (mr_bytes_start_with(mr_str(names.items[i]), mr_str(prefix)))
            MR_PUSH(out->items, out->count, describe_entry(folder, names.items[i]));
    mr_strings_free(names.items, names.count);
    return status;
}

static mr_status check_readable(const char *path, mr_error *err) {
    return access(path, R_OK) == 0 ? MR_OK : mr_error_errno(err, "%s", path);
}

/* A link can give a file a name anywhere. */
static bool may_hold(const char *folder, const char *path) {
    return true;
}

static uint64_t file_key(const char *path, const mr_snapshot *known) {
    if (known) return known->inode;
    struct stat info;
    return stat(path, &info) == 0 ? info.st_ino : 0;
}

static bool is_same_file(const char *path, const char *other) {
    struct stat first, second;
    return stat(path, &first) == 0 && stat(other, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

/* An absent folder may yet be made. */
static mr_status check_writable(const char *folder, mr_error *err) {
    if (access(folder, W_OK) == 0 || errno == ENOENT) return MR_OK;
    return mr_error_errno(err, "cannot write to %s", folder);
}

static mr_status stage(mr_draft *draft, bool sync, mr_buffer *ticket, volatile uint64_t *pulse,
                       mr_error *err) {
    if (sync) MR_TRY(mr_sync_file(draft->local_path, err));
    struct stat info;
    if (stat(draft->local_path, &info) != 0)
        return mr_error_errno(err, "examine %s", draft->local_path);
    draft->size = (uint64_t)info.st_size;
    draft->stamp = stamp_of(&info);
    ++*pulse;
    return MR_OK;
}

static mr_status accept_draft(mr_draft *draft, mr_error *err) {
    mr_entry file = describe_file(draft->local_path);
    if (!file.stamp || file.size != draft->size)
        return mr_error_set(err, MR_FAILED, "the part %s is missing or cut short",
                            draft->local_path);
    draft->stamp = file.stamp;
    return MR_OK;
}

static mr_status find_staged(const mr_draft *draft, bool *found, mr_error *err) {
    mr_entry file = describe_file(draft->local_path);
    *found = file.stamp && file.stamp == draft->stamp && file.size == draft->size;
    return MR_OK;
}

static mr_status report_lost(const mr_draft *draft, mr_error *err) {
    return mr_error_set(err, MR_FAILED, "the finished part %s was removed or changed",
                        draft->local_path);
}

static mr_status make_parent(const char *path, mr_error *err) {
    const char *slash = strrchr(path, '/');
    if (!slash || slash == path) return MR_OK;
    char *parent = mr_strndup(path, (size_t)(slash - path));
    mr_status status = mr_exists(parent) ? MR_OK : mr_make_folder(parent, err);
    free(parent);
    return status;
}

static mr_status restage(const char *committed, const mr_draft *draft, mr_error *err) {
    MR_TRY(make_parent(draft->local_path, err));
    if (link(committed, draft->local_path) == 0) return MR_OK;
    return mr_error_errno(err, "link %s to %s", committed, draft->local_path);
}

static mr_status commit(const mr_draft *draft, mr_error *err) {
    MR_TRY(make_parent(draft->path, err));
    return mr_rename(draft->local_path, draft->path, err);
}

static mr_status abort_nothing(const char *path, const mr_draft *kept, mr_error *err) {
    return MR_OK;
}

static mr_status put(const char *path, mr_bytes content, bool sync, mr_error *err) {
    mr_file file;
    MR_TRY(make_parent(path, err));
    MR_TRY(mr_file_open(&file, path, MR_CREATE, err));
    mr_status status = mr_file_write(&file, content, err);
    if (status == MR_OK) status = mr_file_finish(&file, sync, err);
    mr_file_close(&file);
    return status;
}

static bool prune_folder(const char *folder) {
    return rmdir(folder) != 0 && mr_exists(folder);
}

const mr_store mr_local_store = {
    .name = "the file system",
    .scheme = "",
    .is_local = true,
    .stages_in_place = true,
    .snapshot_facts = "name, size, times, inode, first and last bytes",
    .requirement = "the inputs and DIR at the same paths, on a shared file system",
    .list = list,
    .stat = stat_file,
    .check_readable = check_readable,
    .find_inputs = mr_local_find_inputs,
    .look_ahead = mr_local_look_ahead,
    .take_snapshot = mr_local_take_snapshot,
    .open = mr_local_open,
    .may_hold = may_hold,
    .file_key = file_key,
    .is_same_file = is_same_file,
    .check_writable = check_writable,
    .stage = stage,
    .accept = accept_draft,
    .find_staged = find_staged,
    .report_lost = report_lost,
    .restage = restage,
    .commit = commit,
    .abort = abort_nothing,
    .put = put,
    .remove = mr_remove_file,
    .prune_folder = prune_folder,
    .sync_file = mr_sync_file,
    .sync_folder = mr_sync_folder,
};
