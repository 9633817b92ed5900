#include "store/local/inputs.h"

#include "base/folder.h"
#include "base/log.h"
#include "base/memory.h"
#include "store/input_errors.h"
#include "store/local/range.h"
#include "store/pattern.h"

#include <search.h>
#include <stdlib.h>
#include <sys/stat.h>

typedef struct {
    dev_t device;
    ino_t inode;
} folder_id;

typedef struct {
    const mr_input_search *search;
    void *entered; /* A tsearch tree of the folders under one path, which breaks link loops. */
} walker;

static int compare_folders(const void *left, const void *right) {
    const folder_id *a = left, *b = right;
    if (a->device != b->device) return a->device < b->device ? -1 : 1;
    return (a->inode > b->inode) - (a->inode < b->inode);
}

static bool is_output(const mr_input_search *search, const struct stat *folder) {
    struct stat output;
    return search->output_folder && stat(search->output_folder, &output) == 0 &&
           folder->st_dev == output.st_dev && folder->st_ino == output.st_ino;
}

static bool enter_once(walker *self, const struct stat *info) {
    folder_id *id = MR_NEW(folder_id);
    *id = (folder_id){info->st_dev, info->st_ino};
    folder_id **found = mr_allocated(tsearch(id, &self->entered, compare_folders));
    if (*found == id) return true;
    free(id);
    return false;
}

static mr_status add_file(const mr_input_search *search, const char *path, bool is_regular,
                          mr_error *err) {
    mr_snapshot snapshot;
    mr_head head = {0};
    bool is_stream = !is_regular;
    if (is_regular) MR_TRY(mr_local_take_snapshot(path, &snapshot, &head, &is_stream, err));
    return search->found(search->context, path, is_stream ? NULL : &snapshot, &head, err);
}

static mr_status add_path(walker *self, const char *path, mr_error *err);

static mr_status add_folder(walker *self, const char *path, mr_error *err) {
    mr_strings names;
    mr_status status = mr_list_folder(path, &names.items, &names.count, err);
    for (size_t i = 0; i < names.count && status == MR_OK; i++) {
        if (*names.items[i] == '.' || *names.items[i] == '_') continue;
        char *child = mr_path_join(path, names.items[i]);
        status = add_path(self, child, err);
        free(child);
    }
    mr_strings_free(names.items, names.count);
    return status;
}

static mr_status add_path(walker *self, const char *path, mr_error *err) {
    bool is_in_folder = self->entered;
    struct stat info;
    if (stat(path, &info) != 0) return mr_error_errno(err, "cannot read the input \"%s\"", path);
    if (S_ISDIR(info.st_mode)) {
        if (!is_output(self->search, &info))
            return enter_once(self, &info) ? add_folder(self, path, err) : MR_OK;
        bool is_named = !is_in_folder && path == self->search->argument;
        return is_named ? mr_input_is_output(path, err) : MR_OK;
    }
    if (is_in_folder && !S_ISREG(info.st_mode)) {
        mr_log("skipping %s, which is not a regular file; name it as an input to read it", path);
        return MR_OK;
    }
    return add_file(self->search, path, S_ISREG(info.st_mode), err);
}

static mr_status walk(const mr_input_search *search, const char *path, mr_error *err) {
    walker self = {.search = search};
    mr_status status = add_path(&self, path, err);
    tdestroy(self.entered, free);
    return status;
}

static mr_status add_matches(const mr_input_search *search, mr_error *err) {
    mr_strings matches = {0};
    mr_status status = mr_pattern_expand(search->argument, &matches, err);
    if (status == MR_OK && matches.count == 0)
        status = mr_error_set(err, MR_FAILED, "no file matches the input %s", search->argument);
    for (size_t i = 0; i < matches.count && status == MR_OK; i++)
        status = walk(search, matches.items[i], err);
    mr_strings_free(matches.items, matches.count);
    return status;
}

mr_status mr_local_find_inputs(const mr_input_search *search, mr_error *err) {
    const char *argument = search->argument;
    bool is_glob = !search->is_literal && strpbrk(argument, "*?[{") && !mr_exists(argument);
    return is_glob ? add_matches(search, err) : walk(search, argument, err);
}
