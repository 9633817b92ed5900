#include "tools/kept.h"

#include "base/folder.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/units.h"
#include "coordinator/job_folder.h"
#include "coordinator/scratch.h"
#include "output/staging.h"
#include "plan/budget.h"
#include "session/outdated.h"
#include "store/each.h"

#include <stdlib.h>
#include <sys/stat.h>

static void find_kept(const char *output, const char *state_folder, mr_strings *out) {
    mr_list_work_folders(state_folder, out);
    mr_scratch_record *scratch = mr_scratch_read(state_folder);
    if (scratch && mr_scratch_is_owned(scratch, state_folder))
        MR_PUSH(out->items, out->count, mr_strdup(scratch->folder));
    mr_message_free(scratch);
    mr_list_outdated_space(output, state_folder, out);
}

static uint64_t size_of_trees(const mr_strings *paths) {
    uint64_t size = 0;
    for (size_t i = 0; i < paths->count; i++) {
        struct stat info;
        if (lstat(paths->items[i], &info) != 0) continue;
        mr_strings inner =
            S_ISDIR(info.st_mode) ? mr_folder_children(paths->items[i]) : (mr_strings){0};
        size += S_ISDIR(info.st_mode) ? size_of_trees(&inner) : (uint64_t)info.st_size;
        mr_strings_free(inner.items, inner.count);
    }
    return size;
}

static void remove_trees(const mr_strings *paths) {
    for (size_t i = 0; i < paths->count; i++) mr_remove_tree(paths->items[i]);
}

uint64_t mr_kept_size(const char *output) {
    char *state = mr_state_folder(output);
    mr_strings paths = {0};
    find_kept(output, state, &paths);
    uint64_t size = size_of_trees(&paths);
    mr_strings_free(paths.items, paths.count);
    free(state);
    return size;
}

static mr_status free_kept(const char *output, const char *state_folder, mr_error *err) {
    mr_strings paths = {0};
    find_kept(output, state_folder, &paths);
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

static mr_status free_remote_parts(const mr_job_folder *folder, mr_error *err) {
    const mr_destination to = {
        .folder = folder->output,
        .state = folder->state,
        .children = mr_store_children(mr_store_for(folder->output), mr_default_memory())};
    return mr_staging_abort_leftovers(&to, (mr_staged_files){0}, err);
}

mr_status mr_clean_job(const char *output, mr_error *err) {
    char *state = mr_state_folder(output);
    mr_job_folder folder = {0};
    mr_status status = mr_exists(state)
                           ? mr_job_folder_open(output, MR_STATE_FOLDER, false, &folder, err)
                           : mr_error_set(err, MR_FAILED, "no job has run in %s", output);
    if (status == MR_OK) status = free_remote_parts(&folder, err);
    if (status == MR_OK) status = free_kept(output, state, err);
    mr_job_folder_close(&folder);
    free(state);
    return status;
}
