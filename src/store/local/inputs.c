#include "store/local/inputs.h"

#include "base/folder.h"
#include "base/log.h"
#include "base/memory.h"
#include "store/hidden_names.h"
#include "store/input_errors.h"
#include "store/local/lookahead.h"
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
    const char *pattern; /* If not NULL, only the paths that it covers are wanted. */
    size_t root_size;    /* Of the start of each path, which the pattern leaves out. */
    bool matched;        /* It has found a file. */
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

static bool is_folder(const char *path) {
    struct stat info;
    return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

/* As in the shell, a pattern reaches names that start with _, and with a dot only if it has one. */
static mr_status add_if_covered(walker *self, const char *path, mr_error *err) {
    const char *pattern = self->pattern, *below = path + self->root_size;
    if (mr_pattern_covers(pattern, below)) {
        self->pattern = NULL;
        const mr_status status = add_path(self, path, err);
        self->pattern = pattern;
        return status;
    }
    const bool may_lead_on = *basename(path) != '.' || strstr(pattern, "/.");
    return may_lead_on && is_folder(path) ? add_path(self, path, err) : MR_OK;
}

static mr_status add_child(walker *self, const char *path, const char *name, mr_error *err) {
    const mr_input_search *search = self->search;
    const mr_name_kind kind = mr_name_kind_of(mr_str(name), *name == '_' && is_folder(path));
    if (kind == MR_NAME_MARKER && !(self->pattern && strstr(self->pattern, name))) return MR_OK;
    if (self->pattern) return add_if_covered(self, path, err);
    if (kind == MR_NAME_VISIBLE) return add_path(self, path, err);
    struct stat info;
    if (search->left_out && !(stat(path, &info) == 0 && is_output(search, &info)))
        search->left_out(search->context, path);
    return MR_OK;
}

static bool holds(const char *folder, const char *name) {
    char *path = mr_path_join(folder, name);
    const bool exists = mr_exists(path);
    free(path);
    return exists;
}

/* A job's parts show only at its end, so until then its folder would pass for an empty result. */
static mr_status check_is_finished(const char *folder, mr_error *err) {
    if (!holds(folder, ".millrace/journal") || holds(folder, "_SUCCESS")) return MR_OK;
    return mr_error_set(err, MR_FAILED,
                        "the input %s is the folder of a job that failed or has not finished: it "
                        "has no _SUCCESS\n  wait for that job or finish it with --resume; to read "
                        "the folder as it is, remove its .millrace",
                        folder);
}

/* An empty path is the working folder. The caller frees the result. */
static char *child_path(const char *folder, const char *name) {
    return *folder ? mr_path_join(folder, name) : mr_strdup(name);
}

/* Takes up to MR_LOOK_AHEAD of a folder's names. */
static mr_status add_children(walker *self, const char *folder, char *const *names, size_t count,
                              mr_error *err) {
    char **paths = mr_alloc(count, sizeof *paths), **wanted = mr_alloc(count, sizeof *wanted);
    size_t wanted_count = 0;
    for (size_t i = 0; i < count; i++) {
        paths[i] = child_path(folder, names[i]);
        if (self->pattern ? mr_pattern_covers(self->pattern, paths[i] + self->root_size)
                          : mr_name_kind_of(mr_str(names[i]), false) == MR_NAME_VISIBLE)
            wanted[wanted_count++] = paths[i];
    }
    mr_local_look_ahead(wanted, wanted_count);
    free(wanted);
    mr_status status = MR_OK;
    for (size_t i = 0; i < count && status == MR_OK; i++)
        status = add_child(self, paths[i], names[i], err);
    mr_strings_free(paths, count);
    return status;
}

static mr_status add_folder(walker *self, const char *path, mr_error *err) {
    if (!self->pattern) MR_TRY(check_is_finished(*path ? path : ".", err));
    mr_strings names;
    mr_status status = mr_list_folder(*path ? path : ".", &names.items, &names.count, err);
    for (size_t i = 0; i < names.count && status == MR_OK; i += MR_LOOK_AHEAD)
        status = add_children(self, path, names.items + i,
                              MR_MIN(names.count - i, (size_t)MR_LOOK_AHEAD), err);
    mr_strings_free(names.items, names.count);
    return status;
}

static mr_status add_path(walker *self, const char *path, mr_error *err) {
    mr_snapshot snapshot;
    mr_head head;
    if (mr_local_take_examined(path, &snapshot, &head)) {
        self->matched = true;
        return self->search->found(self->search->context, path, &snapshot, &head, err);
    }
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
    self->matched = true;
    return add_file(self->search, path, S_ISREG(info.st_mode), err);
}

static mr_status walk(const mr_input_search *search, const char *path, mr_error *err) {
    walker self = {.search = search};
    mr_status status = add_path(&self, path, err);
    tdestroy(self.entered, free);
    return status;
}

/* `root` is empty, or ends in a slash. */
static mr_status walk_below(const mr_input_search *search, const char *root, const char *pattern,
                            bool *matched, mr_error *err) {
    walker self = {.search = search, .pattern = pattern, .root_size = strlen(root)};
    struct stat info;
    if (stat(*root ? root : ".", &info) != 0 || !S_ISDIR(info.st_mode)) return MR_OK;
    if (is_output(search, &info)) return MR_OK;
    enter_once(&self, &info);
    mr_status status = add_folder(&self, root, err);
    tdestroy(self.entered, free);
    *matched |= self.matched;
    return status;
}

/* glob(3) knows no pattern for any depth, so it expands only what comes before one. The rest
 * filters a walk, which meets each file once. */
static mr_status add_alternative(const mr_input_search *search, const char *pattern, bool *matched,
                                 mr_error *err) {
    const char *deep = mr_pattern_any_depth(pattern);
    if (deep == pattern) return walk_below(search, "", deep, matched, err);
    char *shallow = mr_strndup(pattern, deep ? (size_t)(deep - pattern) : strlen(pattern));
    mr_strings paths = {0};
    mr_status status = mr_pattern_expand(shallow, &paths, err);
    *matched |= !deep && paths.count > 0;
    for (size_t i = 0; i < paths.count && status == MR_OK; i++) {
        if (!deep && i % MR_LOOK_AHEAD == 0)
            mr_local_look_ahead(paths.items + i, MR_MIN(paths.count - i, (size_t)MR_LOOK_AHEAD));
        status = deep ? walk_below(search, paths.items[i], deep, matched, err)
                      : walk(search, paths.items[i], err);
    }
    mr_strings_free(paths.items, paths.count);
    free(shallow);
    return status;
}

static mr_status add_matches(const mr_input_search *search, mr_error *err) {
    mr_strings patterns = {0};
    mr_pattern_alternatives(search->argument, &patterns);
    bool matched = false;
    mr_status status = MR_OK;
    for (size_t i = 0; i < patterns.count && status == MR_OK; i++)
        status = add_alternative(search, patterns.items[i], &matched, err);
    mr_strings_free(patterns.items, patterns.count);
    if (status != MR_OK || matched) return status;
    return mr_error_set(err, MR_FAILED, "no file matches the input %s", search->argument);
}

mr_status mr_local_find_inputs(const mr_input_search *search, mr_error *err) {
    const char *argument = search->argument;
    bool is_glob = !search->is_literal && strpbrk(argument, "*?[{") && !mr_exists(argument);
    return is_glob ? add_matches(search, err) : walk(search, argument, err);
}
