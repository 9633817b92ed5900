#include "runtime/command/side_files.h"

#include "base/file.h"
#include "base/folder.h"
#include "runtime/command/run_folder.h"

#include <inttypes.h>
#include <stdlib.h>

char *mr_side_folder(const mr_account *account, mr_role role) {
    const mr_job *job = account->job;
    char *parent = mr_path_from(job->working_folder, job->commands->folder);
    char *path = mr_sprintf("%s/" MR_RUN_FOLDER_PREFIX "%s-%" PRIx64, parent, mr_role_name(role),
                            account->assignment->attempt);
    free(parent);
    return path;
}

static mr_status move(const char *from, const char *to, bool syncs, mr_error *err) {
    struct stat info;
    if (lstat(from, &info) != 0) return mr_error_errno(err, "examine %s", from);
    if (S_ISREG(info.st_mode) && syncs) MR_TRY(mr_sync_file(from, err));
    if (!S_ISDIR(info.st_mode)) return mr_rename(from, to, err);
    MR_TRY(mr_make_folder(to, err));
    return mr_side_files_move(from, to, syncs, err);
}

mr_status mr_side_files_move(const char *from, const char *to, bool syncs, mr_error *err) {
    mr_strings paths = mr_folder_children(from);
    mr_status status = MR_OK;
    for (size_t i = 0; i < paths.count && status == MR_OK; i++) {
        char *target = mr_path_join(to, basename(paths.items[i]));
        status = move(paths.items[i], target, syncs, err);
        free(target);
    }
    if (status == MR_OK && syncs && paths.count > 0) status = mr_sync_folder(to, err);
    mr_strings_free(paths.items, paths.count);
    return status;
}
