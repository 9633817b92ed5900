#include "session/outdated.h"

#include "base/folder.h"
#include "coordinator/scratch.h"
#include "coordinator/status.h"
#include "session/old_layout.h"

#include <stdlib.h>

/* The paths of what a folder holds: none, if it cannot be listed. */
static mr_strings children(const char *parent, const char *name) {
    char *folder = mr_path_join(parent, name);
    mr_strings paths = mr_folder_children(folder);
    free(folder);
    return paths;
}

static bool has_tasks(const char *state_folder) {
    mr_old_journal journal = mr_old_journal_read(state_folder);
    mr_old_journal_free(&journal);
    return journal.count > 1;
}

bool mr_outdated_folder_has_work(const char *state_folder) {
    bool has_work = has_tasks(state_folder);
    mr_strings rounds = children(state_folder, MR_OLD_STEPS_FOLDER);
    for (size_t i = 0; i < rounds.count && !has_work; i++) {
        char *state = mr_path_join(rounds.items[i], MR_STATE_FOLDER);
        has_work = has_tasks(state);
        free(state);
    }
    mr_strings_free(rounds.items, rounds.count);
    return has_work;
}

/* The --scratch that a folder's status names, or NULL. The caller frees it. */
static char *scratch_root(const char *state_folder) {
    mr_job_status *status;
    mr_error ignored;
    char *root = NULL;
    if (mr_job_status_read(state_folder, &status, &ignored) == MR_OK &&
        strchr(status->scratch, '/'))
        root =
            mr_strndup(status->scratch, (size_t)(strrchr(status->scratch, '/') - status->scratch));
    mr_message_free(status);
    return root;
}

mr_status mr_migrate_scratch(const mr_job_folder *folder, mr_error *err) {
    char *root = scratch_root(folder->state);
    if (!root) return MR_OK;
    char *path = mr_scratch_path(root, folder->output);
    mr_status status = mr_scratch_write(folder->state, root, path, err);
    free(path);
    free(root);
    return status;
}

static void add_scratch(const char *output, const char *state_folder, mr_strings *paths) {
    char *root = scratch_root(state_folder);
    if (root) MR_PUSH(paths->items, paths->count, mr_scratch_path(root, output));
    free(root);
}

/* Their journals are not among it. */
static void add_space_of_rounds(const char *state_folder, mr_strings *paths) {
    mr_strings rounds = children(state_folder, MR_OLD_STEPS_FOLDER);
    for (size_t i = 0; i < rounds.count; i++) {
        char *state = mr_path_join(rounds.items[i], MR_STATE_FOLDER);
        mr_strings files = mr_folder_children(rounds.items[i]);
        for (size_t file = 0; file < files.count; file++)
            if (strcmp(files.items[file], state) != 0)
                MR_PUSH(paths->items, paths->count, mr_strdup(files.items[file]));
        mr_list_work_folders(state, paths);
        add_scratch(rounds.items[i], state, paths);
        mr_strings_free(files.items, files.count);
        free(state);
    }
    mr_strings_free(rounds.items, rounds.count);
}

void mr_list_outdated_space(const char *output, const char *state_folder, mr_strings *paths) {
    mr_scratch_record *current = mr_scratch_read(state_folder);
    if (!current) add_scratch(output, state_folder, paths);
    mr_message_free(current);
    add_space_of_rounds(state_folder, paths);
}

void mr_remove_outdated_files(const char *state_folder) {
    mr_strings paths = {0};
    add_space_of_rounds(state_folder, &paths);
    MR_PUSH(paths.items, paths.count, mr_path_join(state_folder, MR_OLD_STEPS_FOLDER));
    MR_PUSH(paths.items, paths.count, mr_path_join(state_folder, MR_OLD_CHAIN_FILE));
    for (size_t i = 0; i < paths.count; i++) mr_remove_tree(paths.items[i]);
    mr_strings_free(paths.items, paths.count);
}
