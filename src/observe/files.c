#include "observe/files.h"

#include "base/file.h"
#include "base/folder.h"
#include "base/hash.h"
#include "observe/log.h"

#include <limits.h>
#include <search.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    uint64_t path_hash; /* First, since it is the key. */
    uint64_t stamp, changed_ns, digest;
} known_file;

static uint64_t digest_now(const char *path, const struct stat *info) {
    if (info->st_mode == 0) return MR_FILE_ABSENT;
    if (S_ISDIR(info->st_mode)) return MR_FILE_FOLDER;
    if (!S_ISREG(info->st_mode)) return MR_FILE_SPECIAL;
    uint64_t digest;
    mr_error ignored;
    if (info->st_size > MR_MAX_DIGESTED_SIZE || mr_digest_file(path, &digest, &ignored) != MR_OK)
        digest = mr_path_stamp(info);
    return mr_hash_number(digest, (info->st_mode & S_IXUSR) != 0) | UINT64_C(1) << 63;
}

uint64_t mr_file_digest(mr_file_digests *digests, const char *path, uint64_t *stamp) {
    struct stat info;
    if (stat(path, &info) != 0) info = (struct stat){0};
    if (stamp) *stamp = mr_path_stamp(&info);
    if (!S_ISREG(info.st_mode)) return digest_now(path, &info);
    if (!digests) return mr_path_stamp(&info);
    known_file *fresh = MR_NEW(known_file);
    fresh->path_hash = mr_hash_text(0, path);
    known_file *file =
        *(known_file **)mr_allocated(tsearch(fresh, &digests->tree, mr_numbers_compare));
    if (file != fresh) free(fresh);
    if (file->stamp != mr_path_stamp(&info) || file->changed_ns != mr_nanoseconds(info.st_ctim)) {
        file->stamp = mr_path_stamp(&info);
        file->changed_ns = mr_nanoseconds(info.st_ctim);
        file->digest = digest_now(path, &info);
    }
    return file->digest;
}

/* Its place counts, since the `python` of two virtual environments is one file. */
uint64_t mr_program_digest(mr_file_digests *digests, const char *name) {
    char *path = mr_find_program(name);
    if (!path) return MR_FILE_ABSENT;
    uint64_t digest = mr_file_digest(digests, path, NULL);
    if (!mr_is_system_file(path)) digest = mr_hash_text(digest, path);
    free(path);
    return digest;
}

uint64_t mr_route_digest(const char *path) {
    struct stat info;
    if (!mr_is_users_file(path) || stat(path, &info) != 0) return 0;
    uint64_t digest = info.st_size > MR_MAX_DIGESTED_SIZE ? mr_nanoseconds(info.st_ctim) : 0;
    char *start = mr_strdup(path), target[PATH_MAX];
    for (char *end = start + strlen(start); end; end = strrchr(start, '/')) {
        *end = '\0';
        const ssize_t size = readlink(start, target, sizeof target - 1);
        if (size <= 0) continue;
        target[size] = '\0';
        digest = mr_hash_text(digest, target);
    }
    free(start);
    return digest;
}

void mr_file_digests_free(mr_file_digests *digests) {
    tdestroy(digests->tree, free);
    digests->tree = NULL;
}

bool mr_is_system_file(const char *path) {
    static const char *const FOLDERS[] = {"/usr", "/lib", "/lib64", "/bin", "/sbin", "/etc"};
    if (mr_path_is_under(path, "/usr/local") || mr_path_is_under(path, "/usr/src")) return false;
    for (size_t i = 0; i < MR_COUNT(FOLDERS); i++)
        if (mr_path_is_under(path, FOLDERS[i])) return true;
    return false;
}

bool mr_is_users_file(const char *path) {
    static const char *const MARKS[] = {"/site-packages/", "/dist-packages/", "/lib/python3",
                                        "/node_modules/"};
    for (size_t i = 0; i < MR_COUNT(MARKS); i++)
        if (strstr(path, MARKS[i])) return false;
    return !mr_is_system_file(path);
}
