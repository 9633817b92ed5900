#include "worker/mirror.h"

#include "base/file.h"
#include "base/folder.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/process.h"
#include "runtime/redirect.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

static bool has_same(const mr_code_file *wanted) {
    mr_code_file own;
    mr_error ignored;
    if (wanted->yields) return mr_exists(wanted->path);
    return mr_code_file_inspect(wanted->path, &own, &ignored) == MR_OK &&
           own.digest == wanted->digest && own.runnable == wanted->runnable;
}

static char *copy_path(const mr_mirror *mirror, const mr_code_file *file) {
    char *name = mr_code_file_name(file), *path = mr_path_join(mirror->folder, name);
    free(name);
    return path;
}

/* A hard link, since interpreters look for a script's modules beside its real path. */
static mr_status place(const mr_mirror *mirror, const mr_code_file *file, mr_error *err) {
    char *copy = copy_path(mirror, file);
    char *path = mr_sprintf("%s%s", mirror->root, file->path), *slash = strrchr(path, '/');
    *slash = '\0';
    mr_status status = mr_make_folder(path, err);
    *slash = '/';
    if (status == MR_OK && link(copy, path) != 0 && errno != EEXIST)
        status = mr_error_errno(err, "cannot make %s", path);
    free(path);
    free(copy);
    return status;
}

/* `real` is empty for the root. */
static mr_status link_the_rest(const char *root, const char *real, mr_error *err) {
    char *mirrored = mr_sprintf("%s%s", root, real);
    mr_strings made = {0}, others = {0};
    mr_error ignored;
    mr_status status = mr_list_folder(mirrored, &made.items, &made.count, err);
    mr_list_folder(*real ? real : "/", &others.items, &others.count, &ignored);
    for (size_t i = 0; i < others.count && status == MR_OK; i++) {
        char *path = mr_sprintf("%s/%s", mirrored, others.items[i]);
        if (symlink(path + strlen(root), path) != 0 && errno != EEXIST)
            status = mr_error_errno(err, "cannot make %s", path);
        free(path);
    }
    for (size_t i = 0; i < made.count && status == MR_OK; i++) {
        char *path = mr_sprintf("%s/%s", mirrored, made.items[i]);
        struct stat info;
        if (lstat(path, &info) == 0 && S_ISDIR(info.st_mode))
            status = link_the_rest(root, path + strlen(root), err);
        free(path);
    }
    mr_strings_free(others.items, others.count);
    mr_strings_free(made.items, made.count);
    free(mirrored);
    return status;
}

/* A script that this machine has must still lie beside the modules that it lacks. */
static bool must_come_along(const mr_code_file *file, const mr_strings *lacking) {
    size_t folder_length = (size_t)(strrchr(file->path, '/') + 1 - file->path);
    for (size_t i = 0; !file->yields && file->size <= MR_MAX_HASHED_CODE && i < lacking->count; i++)
        if (strncmp(lacking->items[i], file->path, folder_length) == 0) return true;
    return false;
}

/* A worker that ssh or a batch system started seldom has the user's PATH. */
static bool is_off_path(const mr_code_file *file) {
    if (!file->on_path) return false;
    char *found = mr_find_program(strrchr(file->path, '/') + 1);
    bool off = !found || (!file->yields && strcmp(found, file->path) != 0);
    free(found);
    return off;
}

void mr_mirror_choose(mr_mirror *mirror, const mr_stage_setup *setup, const char *folder) {
    free(mirror->folder);
    free(mirror->holds);
    mirror->folder = mr_strdup(folder);
    mirror->holds = mr_alloc(setup->n_code, sizeof *mirror->holds);
    mr_strings lacking = {0};
    for (size_t i = 0; i < setup->n_code; i++) {
        mirror->holds[i] = !has_same(setup->code[i]);
        if (mirror->holds[i]) MR_PUSH(lacking.items, lacking.count, setup->code[i]->path);
    }
    for (size_t i = 0; i < setup->n_code; i++)
        if (!mirror->holds[i]) mirror->holds[i] = must_come_along(setup->code[i], &lacking);
    free(lacking.items);
}

char *mr_mirror_find_missing(const mr_mirror *mirror, const mr_stage_setup *setup,
                             uint32_t *index) {
    for (; *index < setup->n_code; ++*index) {
        if (!mirror->holds[*index]) continue;
        char *path = copy_path(mirror, setup->code[*index]);
        if (!mr_exists(path)) return path;
        free(path);
    }
    return NULL;
}

static bool is_needed(const mr_mirror *mirror, const mr_stage_setup *setup) {
    for (size_t i = 0; i < setup->n_code; i++)
        if (mirror->holds[i]) return true;
    return !mr_exists(setup->job->working_folder);
}

static void remove_root(mr_mirror *mirror) {
    if (mirror->root) mr_remove_tree(mirror->root);
    free(mirror->root);
    mirror->root = NULL;
}

/* An earlier stage's root will do only for the same files: where it lacks one, it has a link. */
static void choose_root(mr_mirror *mirror, const mr_stage_setup *setup) {
    uint64_t contents = mr_hash_text(mr_hash_text(0, mirror->folder), setup->job->working_folder);
    for (size_t i = 0; i < setup->n_code; i++)
        if (mirror->holds[i]) contents = mr_hash_message(contents, setup->code[i]);
    if (mirror->root && contents == mirror->contents) return;
    remove_root(mirror);
    mirror->root = mr_sprintf("%s/mirror-%016" PRIx64, mirror->folder, mr_random());
    mirror->contents = contents;
}

static mr_status fill_root(const mr_mirror *mirror, mr_stage_setup *setup, mr_error *err) {
    for (size_t i = 0; i < setup->n_code; i++) {
        const mr_code_file *file = setup->code[i];
        if (!mirror->holds[i]) continue;
        MR_TRY(place(mirror, file, err));
        MR_TRY(mr_redirect_file(setup->job, file->path, file->on_path, mirror->root, err));
    }
    mr_redirect_working_folder(setup->job, mirror->root);
    MR_TRY(mr_make_folder(setup->job->working_folder, err));
    return link_the_rest(mirror->root, "", err);
}

mr_status mr_mirror_build(mr_mirror *mirror, mr_stage_setup *setup, mr_error *err) {
    assert(mirror->folder);
    if (is_needed(mirror, setup)) {
        choose_root(mirror, setup);
        MR_TRY(fill_root(mirror, setup, err));
    }
    for (size_t i = 0; i < setup->n_code; i++) {
        const mr_code_file *file = setup->code[i];
        if (!mirror->holds[i] && is_off_path(file))
            MR_TRY(mr_redirect_file(setup->job, file->path, file->on_path, "", err));
    }
    return MR_OK;
}

void mr_mirror_remove(mr_mirror *mirror) {
    remove_root(mirror);
    free(mirror->folder);
    free(mirror->holds);
    *mirror = (mr_mirror){0};
}
