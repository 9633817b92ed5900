#include "tools/kept.h"

#include "base/folder.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/units.h"
#include "coordinator/job_folder.h"
#include "coordinator/status.h"

#include <stdlib.h>
#include <sys/stat.h>

/* The paths of what a folder holds: none, if it cannot be listed. */
static mr_strings children(const char *folder) {
    mr_strings paths = {0};
    mr_error ignored;
    mr_list_folder(folder, &paths.items, &paths.count, &ignored);
    for (size_t i = 0; i < paths.count; i++) {
        char *name = paths.items[i];
        paths.items[i] = mr_path_join(folder, name);
        free(name);
    }
    return paths;
}

static void find_kept(const char *state_folder, mr_strings *out);

/* A step's list of skipped records is not among them. */
static void find_in_step(const char *step, mr_strings *out) {
    mr_strings paths = children(step);
    for (size_t i = 0; i < paths.count; i++) {
        if (mr_has_suffix(paths.items[i], "/" MR_STATE_FOLDER))
            find_kept(paths.items[i], out);
        else
            MR_PUSH(out->items, out->count, mr_strdup(paths.items[i]));
    }
    mr_strings_free(paths.items, paths.count);
}

static void find_in_steps(const char *state_folder, mr_strings *out) {
    char *folder = mr_path_join(state_folder, MR_STEPS_FOLDER);
    mr_strings steps = children(folder);
    for (size_t i = 0; i < steps.count; i++) find_in_step(steps.items[i], out);
    mr_strings_free(steps.items, steps.count);
    free(folder);
}

static void find_kept(const char *state_folder, mr_strings *out) {
    static const char *const WORK[] = {MR_SHUFFLE_FOLDER, MR_STAGING_FOLDER, MR_CODE_FOLDER};
    for (size_t i = 0; i < MR_COUNT(WORK); i++)
        MR_PUSH(out->items, out->count, mr_path_join(state_folder, WORK[i]));
    mr_job_status *status;
    mr_error ignored;
    if (mr_job_status_read(state_folder, &status, &ignored) == MR_OK &&
        strstr(status->scratch, "/" MR_SCRATCH_PREFIX))
        MR_PUSH(out->items, out->count, mr_strdup(status->scratch));
    mr_message_free(status);
    find_in_steps(state_folder, out);
}

static uint64_t size_of_trees(const mr_strings *paths) {
    uint64_t size = 0;
    for (size_t i = 0; i < paths->count; i++) {
        struct stat info;
        if (lstat(paths->items[i], &info) != 0) continue;
        mr_strings inner = S_ISDIR(info.st_mode) ? children(paths->items[i]) : (mr_strings){0};
        size += S_ISDIR(info.st_mode) ? size_of_trees(&inner) : (uint64_t)info.st_size;
        mr_strings_free(inner.items, inner.count);
    }
    return size;
}

static void remove_trees(const mr_strings *paths) {
    for (size_t i = 0; i < paths->count; i++) mr_remove_tree(paths->items[i]);
}

void mr_clean_step(const char *step, bool keeps_journal) {
    mr_strings paths = {0};
    find_in_step(step, &paths);
    remove_trees(&paths);
    mr_strings_free(paths.items, paths.count);

    char *skipped = mr_path_join(step, MR_STATE_FOLDER "/" MR_SKIPPED_FILE);
    if (!keeps_journal && !mr_exists(skipped)) mr_remove_tree(step);
    free(skipped);
}

void mr_discard_steps(const char *state_folder) {
    mr_strings paths = {0};
    find_in_steps(state_folder, &paths);
    MR_PUSH(paths.items, paths.count, mr_path_join(state_folder, MR_STEPS_FOLDER));
    MR_PUSH(paths.items, paths.count, mr_path_join(state_folder, MR_CHAIN_FILE));
    remove_trees(&paths);
    mr_strings_free(paths.items, paths.count);
}

uint64_t mr_kept_size(const char *output) {
    char *state = mr_state_folder(output);
    mr_strings paths = {0};
    find_kept(state, &paths);
    uint64_t size = size_of_trees(&paths);
    mr_strings_free(paths.items, paths.count);
    free(state);
    return size;
}

static mr_status free_kept(const char *output, const char *state_folder, mr_error *err) {
    mr_strings paths = {0};
    find_kept(state_folder, &paths);
    uint64_t before = size_of_trees(&paths);
    remove_trees(&paths);
    uint64_t left = size_of_trees(&paths);
    mr_strings_free(paths.items, paths.count);
    if (left > 0)
        return mr_error_set(err, MR_FAILED, "cannot remove %s of what %s keeps",
                            mr_size_text(left).text, output);
    mr_log("freed %s", mr_size_text(before).text);
    return MR_OK;
}

mr_status mr_clean_job(const char *output, mr_error *err) {
    char *state = mr_state_folder(output);
    mr_job_folder folder = {0};
    mr_status status = mr_exists(state)
                           ? mr_job_folder_open(output, MR_STATE_FOLDER, false, &folder, err)
                           : mr_error_set(err, MR_FAILED, "no job has run in %s", output);
    if (status == MR_OK) status = free_kept(output, state, err);
    mr_job_folder_close(&folder);
    free(state);
    return status;
}
