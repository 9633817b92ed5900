#include "engine/kept.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/units.h"
#include "coordinator/job_folder.h"
#include "coordinator/status.h"
#include "storage/folder.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static void find_in_step(const char *step, mr_strings *out);

/* A step's list of skipped records is not among them. */
static void find_in_steps(const char *state_folder, mr_strings *out) {
    char *steps = mr_path_join(state_folder, MR_STEPS_FOLDER);
    mr_strings names = {0};
    mr_error ignored;
    mr_list_folder(steps, &names.items, &names.count, &ignored);
    for (size_t i = 0; i < names.count; i++) {
        char *step = mr_path_join(steps, names.items[i]);
        find_in_step(step, out);
        free(step);
    }
    mr_strings_free(names.items, names.count);
    free(steps);
}

static void find_kept(const char *state_folder, mr_strings *out) {
    static const char *const WORK[] = {"shuffle", "staging", "code"};
    for (size_t i = 0; i < MR_COUNT(WORK); i++)
        MR_PUSH(out->items, out->count, mr_path_join(state_folder, WORK[i]));
    mr_job_status *status;
    mr_error ignored;
    if (mr_status_read(state_folder, &status, &ignored) == MR_OK &&
        strstr(status->scratch, "/_millrace-"))
        MR_PUSH(out->items, out->count, mr_strdup(status->scratch));
    mr_message_free(status);
    find_in_steps(state_folder, out);
}

static void find_in_step(const char *step, mr_strings *out) {
    mr_strings names = {0};
    mr_error ignored;
    mr_list_folder(step, &names.items, &names.count, &ignored);
    for (size_t i = 0; i < names.count; i++) {
        char *path = mr_path_join(step, names.items[i]);
        if (strcmp(names.items[i], MR_STATE_FOLDER) != 0) {
            MR_PUSH(out->items, out->count, path);
            continue;
        }
        find_kept(path, out);
        free(path);
    }
    mr_strings_free(names.items, names.count);
}

static uint64_t tree_size(const char *path) {
    struct stat info;
    if (lstat(path, &info) != 0) return 0;
    if (!S_ISDIR(info.st_mode)) return (uint64_t)info.st_size;
    mr_strings names = {0};
    mr_error ignored;
    uint64_t size = 0;
    mr_list_folder(path, &names.items, &names.count, &ignored);
    for (size_t i = 0; i < names.count; i++) {
        char *child = mr_path_join(path, names.items[i]);
        size += tree_size(child);
        free(child);
    }
    mr_strings_free(names.items, names.count);
    return size;
}

/* Frees the list. */
static void remove_all(mr_strings *paths) {
    for (size_t i = 0; i < paths->count; i++)
        if (unlink(paths->items[i]) != 0) mr_remove_tree(paths->items[i]);
    mr_strings_free(paths->items, paths->count);
}

void mr_clean_step(const char *step, bool keeps_journal) {
    mr_strings paths = {0};
    find_in_step(step, &paths);
    remove_all(&paths);

    char *skipped = mr_format("%s/%s/skipped.tsv", step, MR_STATE_FOLDER);
    if (!keeps_journal && !mr_exists(skipped)) mr_remove_tree(step);
    free(skipped);
}

void mr_discard_steps(const char *state_folder) {
    mr_strings paths = {0};
    find_in_steps(state_folder, &paths);
    MR_PUSH(paths.items, paths.count, mr_path_join(state_folder, MR_STEPS_FOLDER));
    MR_PUSH(paths.items, paths.count, mr_path_join(state_folder, MR_CHAIN_FILE));
    remove_all(&paths);
}

uint64_t mr_kept_size(const char *output) {
    char *state = mr_state_folder(output);
    mr_strings paths = {0};
    find_kept(state, &paths);
    uint64_t size = 0;
    for (size_t i = 0; i < paths.count; i++) size += tree_size(paths.items[i]);
    mr_strings_free(paths.items, paths.count);
    free(state);
    return size;
}

mr_status mr_clean_job(const char *output, mr_error *err) {
    char *state = mr_state_folder(output);
    mr_job_folder folder = {0};
    mr_status status = mr_exists(state)
                           ? mr_job_folder_open(output, MR_STATE_FOLDER, false, &folder, err)
                           : mr_error_set(err, MR_FAILED, "no job has run in %s", output);
    if (status == MR_OK) {
        uint64_t before = mr_kept_size(output);
        mr_strings paths = {0};
        find_kept(state, &paths);
        remove_all(&paths);
        uint64_t left = mr_kept_size(output);
        if (left > 0)
            status = mr_error_set(err, MR_FAILED, "cannot remove %s of what %s keeps",
                                  mr_size_text(left).text, output);
        else
            mr_log("freed %s", mr_size_text(before).text);
    }
    mr_job_folder_close(&folder);
    free(state);
    return status;
}
