#include "observe/scope.h"

#include "base/folder.h"
#include "observe/files.h"

#include <stdlib.h>

/* What the kernel makes up, and what says which node this is. */
static const char *const NEVER_CODE[] = {"/proc",
                                         "/sys",
                                         "/dev",
                                         "/etc/hostname",
                                         "/etc/hosts",
                                         "/etc/resolv.conf",
                                         "/etc/machine-id",
                                         "/etc/mtab",
                                         "/etc/passwd",
                                         "/etc/group",
                                         "/etc/ld.so.cache"};

static void add_path(mr_strings *paths, const mr_job *job, const char *path) {
    if (!*path) return;
    MR_PUSH(paths->items, paths->count, mr_path_without_dots(job->working_folder, path));
    char *real = realpath(path, NULL);
    if (real) MR_PUSH(paths->items, paths->count, real);
}

mr_scope mr_scope_of(const mr_job *job) {
    mr_scope scope = {.job = job};
    add_path(&scope.working, job, ".");
    add_path(&scope.mirror, job, job->mirror_root);
    const char *const own[] = {job->shuffle_folder, job->staging_folder,
                               job->log_folder,     job->local_folder,
                               job->plugin,         job->commands ? job->commands->folder : ""};
    for (size_t i = 0; i < MR_COUNT(own); i++) {
        add_path(&scope.own, job, own[i]);
        add_path(&scope.places, job, own[i]);
    }
    char *output = realpath(job->output_folder, NULL); /* With `-o .` the code is there too. */
    if (output && !mr_path_is_under(scope.working.items[scope.working.count - 1], output))
        add_path(&scope.own, job, job->output_folder);
    free(output);
    add_path(&scope.places, job, ".");
    add_path(&scope.places, job, mr_temporary_folder());
    return scope;
}

static void add_input(mr_scope *scope, const mr_split *split) {
    for (size_t i = 0; split && i < split->n_files; i++) {
        add_path(&scope->input, scope->job, split->files[i]->name);
        add_path(&scope->input, scope->job, split->files[i]->copy);
    }
}

void mr_scope_set_input(mr_scope *scope, const mr_split *split) {
    mr_strings_free(scope->input.items, scope->input.count);
    scope->input = (mr_strings){0};
    add_input(scope, split);
    if (split) add_input(scope, scope->job->side);
    mr_strings_sort(&scope->input);
}

/* What follows the first of the folders that holds the path, from its slash; or NULL. */
static const char *within(const mr_strings *folders, const char *path) {
    for (size_t i = 0; i < folders->count; i++)
        if (mr_path_is_under(path, folders->items[i])) return path + strlen(folders->items[i]);
    return NULL;
}

static bool counts(const mr_scope *scope, const char *path) {
    for (size_t i = 0; i < MR_COUNT(NEVER_CODE); i++)
        if (mr_path_is_under(path, NEVER_CODE[i])) return false;
    for (size_t i = 0; i < scope->places.count; i++)
        if (mr_path_is_under(scope->places.items[i], path)) return false;
    if (strstr(path, "/__pycache__") || strstr(path, "/" MR_STATE_FOLDER "/")) return false;
    if (scope->input.count > 0 &&
        bsearch(&path, scope->input.items, scope->input.count, sizeof path, mr_strings_compare))
        return false;
    const char *mirrored = within(&scope->mirror, path);
    for (size_t i = 0; i < scope->own.count; i++) {
        const char *own = scope->own.items[i];
        if (mr_path_is_under(path, own) && (!mirrored || within(&scope->mirror, own))) return false;
    }
    return true;
}

/* Two dots stay, since what they mean depends on links. */
static char *without_idle_parts(const char *path) {
    char *out = mr_strdup(path), *end = out;
    for (const char *at = path; *at; at++) {
        if (at[0] == '/' && (at[1] == '/' || !at[1])) continue;
        if (at[0] == '/' && at[1] == '.' && (at[2] == '/' || !at[2]))
            at++;
        else
            *end++ = *at;
    }
    *end = '\0';
    return out;
}

char *mr_scope_name(const mr_scope *scope, const char *path) {
    char *plain = mr_path_without_dots("/", path);
    const bool is_code = counts(scope, plain);
    free(plain);
    if (!is_code) return NULL;
    char *whole = without_idle_parts(path), *name;
    const char *relative = within(&scope->working, whole), *real = within(&scope->mirror, whole);
    if (relative && *relative && !mr_is_system_file(whole))
        name = mr_strdup(relative + 1);
    else
        name = mr_strdup(real ? real : whole);
    free(whole);
    return name;
}

void mr_scope_free(mr_scope *scope) {
    mr_strings *lists[] = {&scope->working, &scope->mirror, &scope->own, &scope->places,
                           &scope->input};
    for (size_t i = 0; i < MR_COUNT(lists); i++) mr_strings_free(lists[i]->items, lists[i]->count);
}
