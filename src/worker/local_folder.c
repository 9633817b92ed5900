#include "worker/local_folder.h"

#include "base/folder.h"
#include "base/log.h"
#include "base/memory.h"
#include "job/job.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

/* A file, because NFS keeps a lock on a folder to the one client. */
static const char LOCK_NAME[] = "lock";

/* False once the last worker to leave has removed it. */
static bool is_in_place(const mr_file *lock) {
    struct stat held, named;
    return fstat(lock->fd, &held) == 0 && stat(lock->path, &named) == 0 &&
           held.st_ino == named.st_ino;
}

static void close_files(mr_local_folder *local) {
    mr_file_close(&local->lock);
    mr_file_close(&local->folder);
}

/* Its name can be guessed, its parent may be /tmp, and code is run from it. */
static mr_status claim(mr_local_folder *local, const char *path, mr_error *err) {
    mr_file *folder = &local->folder;
    struct stat info;
    if (mkdir(path, S_IRWXU) != 0 && errno != EEXIST)
        return mr_error_errno(err, "cannot make %s", path);
    MR_TRY(mr_file_open(folder, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW, err));
    MR_TRY(mr_file_stat(folder, &info, err));
    if (info.st_uid != geteuid())
        return mr_error_set(err, MR_FAILED, "%s belongs to another user", path);
    fchmod(folder->fd, S_IRWXU);
    char *lock_path = mr_path_join(path, LOCK_NAME);
    const int flags = O_RDWR | O_CREAT | O_NOFOLLOW;
    mr_status status = mr_file_open(&local->lock, lock_path, flags, err);
    const bool is_gone = status != MR_OK && (errno == ENOENT || errno == ESTALE);
    free(lock_path);
    if (status == MR_OK) flock(local->lock.fd, LOCK_SH);
    if (status == MR_OK ? is_in_place(&local->lock) : !is_gone) return status;
    close_files(local); /* The last worker to leave has just removed it. */
    return claim(local, path, err);
}

mr_status mr_local_folder_open(mr_local_folder *local, const char *parent, const char *name,
                               mr_error *err) {
    char absolute[PATH_MAX];
    MR_TRY(mr_make_folder(parent, err));
    if (!realpath(parent, absolute)) return mr_error_errno(err, "cannot find %s", parent);
    char *path = mr_path_join(absolute, name);
    mr_status status = claim(local, path, err);
    if (status != MR_OK) close_files(local);
    free(path);
    return status;
}

uint64_t *mr_local_folder_outputs(const mr_local_folder *local, size_t *count) {
    mr_strings names = {0};
    mr_error ignored;
    uint64_t *attempts = NULL;
    *count = 0;
    mr_list_folder(local->folder.path, &names.items, &names.count, &ignored);
    for (size_t i = 0; i < names.count; i++) {
        uint64_t attempt = mr_map_output_named(names.items[i]);
        if (attempt) MR_PUSH(attempts, *count, attempt);
    }
    mr_strings_free(names.items, names.count);
    if (attempts) qsort(attempts, *count, sizeof *attempts, mr_numbers_compare);
    return attempts;
}

void mr_local_folder_discard(const mr_local_folder *local, uint64_t attempt) {
    char *path = mr_map_output_path(local->folder.path, attempt);
    unlink(path);
    free(path);
}

/* The lock goes last, since it keeps newcomers waiting. NFS keeps it until it is closed. */
static void remove_folder(mr_local_folder *local) {
    mr_strings paths = mr_folder_children(local->folder.path);
    for (size_t i = 0; i < paths.count; i++)
        if (strcmp(paths.items[i], local->lock.path) != 0) mr_remove_tree(paths.items[i]);
    mr_strings_free(paths.items, paths.count);
    unlink(local->lock.path);
    mr_file_close(&local->lock);
    rmdir(local->folder.path);
}

void mr_local_folder_close(mr_local_folder *local, bool keep_outputs) {
    if (!local->folder.path) return;
    size_t kept = 0;
    if (keep_outputs) free(mr_local_folder_outputs(local, &kept));
    /* Two that leave together must not each defer to the other. */
    flock(local->lock.fd, LOCK_UN);
    bool is_last = flock(local->lock.fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
    if (is_last && kept == 0 && is_in_place(&local->lock)) remove_folder(local);
    if (is_last && kept > 0)
        mr_log("map output is kept in %s, for a worker that joins this job again",
               local->folder.path);
    close_files(local);
}
