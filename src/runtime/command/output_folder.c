#include "runtime/command/output_folder.h"

#include "base/folder.h"
#include "base/process.h"
#include "job/output_names.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static char *scratch_path(const mr_job *job) {
    const char *parent = mr_job_spill_folder(job);
    char *path = mr_sprintf("%s/dropped-%016" PRIx64,
                            mr_exists(parent) ? parent : mr_temporary_folder(), mr_random());
    char *absolute = mr_path_from(job->working_folder, path);
    free(path);
    return absolute;
}

mr_status mr_output_folder_open(mr_output_folder *folder, const mr_account *account, mr_role role,
                                bool is_trial, mr_error *err) {
    mr_named_sink *sink = is_trial || role == MR_COMBINER ? NULL : account->named;
    *folder = (mr_output_folder){sink ? mr_strdup(sink->folder(sink)) : scratch_path(account->job),
                                 sink, role};
    if (mkdir(folder->path, 0777) == 0 || errno == EEXIST) return MR_OK;
    return mr_error_errno(err, "cannot make the folder %s", folder->path);
}

mr_status mr_output_folder_collect(mr_output_folder *folder, mr_error *err) {
    if (folder->sink) return folder->sink->collect(folder->sink, err);
    if (folder->role != MR_COMBINER || rmdir(folder->path) == 0 || !mr_exists(folder->path))
        return MR_OK;
    return mr_error_set(err, MR_BAD_INPUT,
                        "the combine command runs any number of times, so it cannot write in "
                        "$" MR_OUTPUT_DIR_VARIABLE);
}

void mr_output_folder_close(mr_output_folder *folder) {
    if (folder->path && !folder->sink) mr_remove_tree(folder->path);
    free(folder->path);
    *folder = (mr_output_folder){0};
}
