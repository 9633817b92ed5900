#include "coordinator/job_folder.h"

#include "base/folder.h"
#include "base/linux.h"
#include "base/log.h"
#include "base/memory.h"
#include "coordinator/scratch.h"
#include "store/store.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* The bytes of the lock file. */
enum { FOLDER_LOCK, STATUS_LOCK };

static int lock_byte(const mr_file *file, int command, struct flock *lock, off_t byte) {
    lock->l_start = byte;
    lock->l_len = 1;
    return fcntl(file->fd, command, lock);
}

static mr_status make_temporary(mr_job_folder *folder, bool shared, mr_error *err) {
    const char *parent = shared ? "." : mr_temporary_folder();
    folder->output = mr_path_join(parent, shared ? "_millrace-XXXXXX" : "millrace-XXXXXX");
    if (!mkdtemp(folder->output)) {
        mr_error_errno(err, "cannot make a temporary folder in %s", parent);
        return mr_error_append(err, "; %sgive -o DIR", shared ? "" : "set TMPDIR, or ");
    }
    folder->temporary = folder->made_output = true;
    return MR_OK;
}

static mr_status open_lock(const char *state_folder, int flags, mr_file *out, mr_error *err) {
    char *path = mr_path_join(state_folder, "lock");
    mr_status status = mr_file_open(out, path, flags, err);
    free(path);
    return status;
}

/* The lock belongs to the open file, so it lasts exactly as long as this process keeps that. */
static mr_status take_lock(mr_job_folder *folder, mr_error *err) {
    MR_TRY(open_lock(folder->state, O_RDWR | O_CREAT, &folder->lock, err));
    if (lock_byte(&folder->lock, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}, FOLDER_LOCK) == 0)
        return MR_OK;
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

static bool is_remote(const char *output) {
    return !mr_store_for(output)->is_local;
}

/* The caller frees it. */
static char *user_state_folder(void) {
    const char *states = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
    if (states && *states == '/') return mr_strdup(states);
    return mr_sprintf("%s/.local/state", home && *home ? home : mr_temporary_folder());
}

char *mr_state_folder(const char *output) {
    if (!is_remote(output)) return mr_path_join(output, MR_STATE_FOLDER);
    char *parent = user_state_folder(), *name = mr_store_state_name(output);
    char *path = mr_sprintf("%s/millrace/%s", parent, name);
    free(name);
    free(parent);
    return path;
}

mr_status mr_job_folder_open(const char *output, const char *state_name, bool shared,
                             mr_job_folder *out, mr_error *err) {
    *out = (mr_job_folder){.is_remote = output && is_remote(output)};
    if (out->is_remote) {
        out->output = mr_store_folder(output);
    } else if (output) {
        out->output = mr_strdup(output);
        out->made_output = !mr_exists(output);
    } else {
        MR_TRY(make_temporary(out, shared, err));
    }
    out->state =
        out->is_remote ? mr_state_folder(out->output) : mr_path_join(out->output, state_name);
    out->staging = mr_path_join(out->state, MR_STAGING_FOLDER);
    out->code = mr_path_join(out->state, MR_CODE_FOLDER);
    out->logs = mr_path_join(out->state, MR_LOGS_FOLDER);
    out->made_state = !mr_exists(out->state);
    MR_TRY(mr_make_folder(out->state, err));
    return take_lock(out, err);
}

void mr_job_folder_set_scratch(mr_job_folder *folder, const char *scratch) {
    assert(!folder->shuffle);
    folder->shuffle = *scratch ? mr_scratch_path(scratch, folder->output)
                               : mr_path_join(folder->state, MR_SHUFFLE_FOLDER);
}

/* A folder in --scratch has a name that can be guessed, and its parent may be /tmp. Some file
 * systems show our own files under another user, so that of the lock counts as us. */
static mr_status close_to_others(const mr_job_folder *folder, mr_file *made, mr_error *err) {
    struct stat info, lock;
    MR_TRY(mr_file_stat(made, &info, err));
    if (info.st_uid != geteuid() &&
        (fstat(folder->lock.fd, &lock) != 0 || info.st_uid != lock.st_uid))
        return mr_error_set(err, MR_FAILED, "%s belongs to another user", made->path);
    /* The setgid bit stays, since parts take their group from it. */
    if (info.st_mode & (S_IRWXG | S_IRWXO)) fchmod(made->fd, info.st_mode & (S_ISGID | S_IRWXU));
    return MR_OK;
}

static mr_status make_private(const mr_job_folder *folder, const char *path, mr_error *err) {
    if (mkdir(path, S_IRWXU) != 0) MR_TRY(mr_make_folder(path, err));
    const int no_link = mr_path_is_under(path, folder->state) ? 0 : O_NOFOLLOW;
    mr_file made;
    MR_TRY(mr_file_open(&made, path, O_RDONLY | O_DIRECTORY | no_link, err));
    const mr_status status = close_to_others(folder, &made, err);
    mr_file_close(&made);
    return status;
}

mr_status mr_job_folder_make_work_folders(const mr_job_folder *folder, mr_error *err) {
    assert(folder->shuffle);
    if (folder->is_remote) MR_TRY(make_private(folder, folder->state, err));
    MR_TRY(make_private(folder, folder->staging, err));
    return make_private(folder, folder->shuffle, err);
}

void mr_list_work_folders(const char *state_folder, mr_strings *paths) {
    static const char *const NAMES[] = {MR_SHUFFLE_FOLDER, MR_STAGING_FOLDER, MR_CODE_FOLDER};
    for (size_t i = 0; i < MR_COUNT(NAMES); i++)
        MR_PUSH(paths->items, paths->count, mr_path_join(state_folder, NAMES[i]));
}

void mr_job_folder_clean(const mr_job_folder *folder) {
    if (folder->shuffle) mr_remove_tree(folder->shuffle);
    mr_remove_tree(folder->staging);
    mr_remove_tree(folder->code);
}

void mr_job_folder_abandon(const mr_job_folder *folder) {
    if (folder->made_state) {
        mr_job_folder_clean(folder);
        mr_remove_tree(folder->state);
    }
    if (folder->made_output) rmdir(folder->output);
}

bool mr_job_folder_is_spent(const mr_job_folder *folder) {
    return folder->is_remote && !mr_exists(folder->staging);
}

void mr_job_folder_prune(const mr_job_folder *folder) {
    if (folder->state && rmdir(folder->state) == 0 && folder->made_output) rmdir(folder->output);
}

void mr_job_folder_close(mr_job_folder *folder) {
    const bool was_locked = folder->lock.path;
    mr_file_close(&folder->lock);
    if (was_locked) mr_job_folder_prune(folder);
    free(folder->output);
    free(folder->state);
    free(folder->staging);
    free(folder->shuffle);
    free(folder->code);
    free(folder->logs);
    *folder = (mr_job_folder){0};
}

/* Returns the type of the lock that is in the way, or -1 if there is no telling. */
static int probe_lock(const char *state_folder, int command, off_t byte) {
    mr_file lock;
    mr_error ignored;
    if (open_lock(state_folder, O_RDONLY, &lock, &ignored) != MR_OK) return F_UNLCK;
    struct flock probe = {.l_type = F_RDLCK};
    int found = lock_byte(&lock, command, &probe, byte) == 0 ? probe.l_type : -1;
    mr_file_close(&lock);
    return found;
}

void mr_job_folder_claim_status(const mr_job_folder *folder) {
    lock_byte(&folder->lock, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}, STATUS_LOCK);
}

mr_folder_use mr_job_folder_use(const char *state_folder) {
    if (probe_lock(state_folder, F_OFD_GETLK, STATUS_LOCK) != F_UNLCK) return MR_FOLDER_RUNNING;
    return probe_lock(state_folder, F_OFD_GETLK, FOLDER_LOCK) == F_UNLCK ? MR_FOLDER_IDLE
                                                                         : MR_FOLDER_PLANNING;
}

void mr_job_folder_await(const char *state_folder) {
    probe_lock(state_folder, F_OFD_SETLKW, FOLDER_LOCK);
}
