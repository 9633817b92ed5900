#include "coordinator/job_folder.h"

#include "base/hash.h"
#include "base/log.h"
#include "base/memory.h"
#include "storage/folder.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

static mr_status make_temporary(mr_job_folder *folder, mr_error *err) {
    const char *parent = getenv("TMPDIR");
    if (!parent || !*parent) parent = "/tmp";
    folder->output = mr_path_join(parent, "millrace-XXXXXX");
    if (!mkdtemp(folder->output)) {
        mr_error_errno(err, "cannot make a temporary folder in %s", parent);
        return mr_error_append(err, "; set TMPDIR, or give -o DIR");
    }
    folder->temporary = folder->made_output = true;
    return MR_OK;
}

/* The lock belongs to the open file, so it lasts exactly as long as this process keeps that. */
static mr_status take_lock(mr_job_folder *folder, mr_error *err) {
    char *path = mr_path_join(folder->state, "lock");
    mr_status status = mr_file_open(&folder->lock, path, O_RDWR | O_CREAT, err);
    free(path);
    struct flock whole_file = {.l_type = F_WRLCK};
    if (status != MR_OK || fcntl(folder->lock.fd, F_OFD_SETLK, &whole_file) == 0) return status;
    if (errno == EAGAIN || errno == EACCES) {
        folder->made_output = folder->made_state = false; /* The other job won the race. */
        return mr_error_set(err, MR_FAILED,
                            "%s is in use: another job holds its lock; wait for that job, or "
                            "choose another -o",
                            folder->output);
    }
    if (!folder->temporary)
        mr_log("cannot lock %s (%s), so nothing guards it against a second job at the same time",
               folder->output, strerror(errno));
    return MR_OK;
}

/* Named after DIR, so that jobs can share a scratch folder. The underscore keeps it out of input.
 */
static mr_status name_scratch(mr_job_folder *folder, const char *scratch, mr_error *err) {
    char resolved[PATH_MAX];
    const char *output = realpath(folder->output, resolved) ? resolved : folder->output;
    MR_TRY(mr_make_folder(scratch, err));
    char *name = mr_format("_millrace-%016" PRIx64, mr_hash(0, mr_str(output)));
    folder->shuffle = mr_path_join(scratch, name);
    free(name);
    return MR_OK;
}

mr_status mr_job_folder_open(const char *output, const char *scratch, mr_job_folder *out,
                             mr_error *err) {
    *out = (mr_job_folder){0};
    if (output) {
        out->output = mr_strdup(output);
        out->made_output = !mr_exists(output);
    } else {
        MR_TRY(make_temporary(out, err));
    }
    out->state = mr_path_join(out->output, ".millrace");
    out->staging = mr_path_join(out->state, "staging");
    out->made_state = !mr_exists(out->state);
    MR_TRY(mr_make_folder(out->state, err));
    MR_TRY(take_lock(out, err));
    if (scratch) return name_scratch(out, scratch, err);
    out->shuffle = mr_path_join(out->state, "shuffle");
    return MR_OK;
}

mr_status mr_job_folder_reset(const mr_job_folder *folder, mr_error *err) {
    mr_remove_tree(folder->staging);
    mr_remove_tree(folder->shuffle);
    MR_TRY(mr_make_folder(folder->staging, err));
    return mr_make_folder(folder->shuffle, err);
}

void mr_job_folder_clean(const mr_job_folder *folder) {
    if (folder->shuffle) mr_remove_tree(folder->shuffle);
    mr_remove_tree(folder->temporary ? folder->output : folder->staging);
}

void mr_job_folder_abandon(const mr_job_folder *folder) {
    if (folder->made_state && folder->shuffle) mr_remove_tree(folder->shuffle);
    if (folder->made_state) mr_remove_tree(folder->state);
    if (folder->made_output) rmdir(folder->output);
}

void mr_job_folder_close(mr_job_folder *folder) {
    mr_file_close(&folder->lock);
    free(folder->output);
    free(folder->state);
    free(folder->staging);
    free(folder->shuffle);
    *folder = (mr_job_folder){0};
}
