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

/* Its name can be guessed, its parent may be /tmp, and code is run from it. */
static mr_status claim(mr_file *folder, const char *path, mr_error *err) {
    struct stat info;
    if (mkdir(path, S_IRWXU) != 0 && errno != EEXIST)
        return mr_error_errno(err, "cannot make %s", path);
    MR_TRY(mr_file_open(folder, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW, err));
    MR_TRY(mr_file_stat(folder, &info, err));
    if (info.st_uid != geteuid())
        return mr_error_set(err, MR_FAILED, "%s belongs to another user", path);
    fchmod(folder->fd, S_IRWXU);
    flock(folder->fd, LOCK_SH);
    if (mr_exists(path)) return MR_OK;
    mr_file_close(folder); /* The last worker to leave held the lock, and has removed it. */
    return claim(folder, path, err);
}

mr_status mr_local_folder_open(mr_local_folder *local, const char *parent, const char *name,
                               mr_error *err) {
    char absolute[PATH_MAX];
    MR_TRY(mr_make_folder(parent, err));
    if (!realpath(parent, absolute)) return mr_error_errno(err, "cannot find %s", parent);
    char *path = mr_path_join(absolute, name);
    mr_status status = claim(&local->folder, path, err);
    if (status != MR_OK) mr_file_close(&local->folder);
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

void mr_local_folder_close(mr_local_folder *local, bool keep_outputs) {
    if (!local->folder.path) return;
    size_t kept = 0;
    if (keep_outputs) free(mr_local_folder_outputs(local, &kept));
    /* Two that leave together must not each defer to the other. */
    flock(local->folder.fd, LOCK_UN);
    bool is_last = flock(local->folder.fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
    if (is_last && kept == 0) mr_remove_tree(local->folder.path);
    if (is_last && kept > 0)
        mr_log("map output is kept in %s, for a worker that joins this job again",
               local->folder.path);
    mr_file_close(&local->folder);
}
