#include "base/folder.h"

#include "base/bytes.h"
#include "base/file.h"
#include "base/linux.h"
#include "base/memory.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is_dot_entry(const char *name) {
    return strcmp(name, ".") == 0 || strcmp(name, "..") == 0;
}

mr_status mr_make_folder(const char *path, mr_error *err) {
    char *prefix = mr_sprintf("%s/", path);
    mr_status status = MR_OK;
    for (char *slash = prefix; status == MR_OK && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        struct stat info;
        if ((stat(prefix, &info) != 0 || !S_ISDIR(info.st_mode)) && mkdir(prefix, 0777) != 0) {
            status = mr_error_errno(err, "cannot make the folder %s", prefix);
            if (stat(prefix, &info) == 0 && S_ISDIR(info.st_mode)) status = MR_OK; /* A race. */
        }
        *slash = '/';
    }
    free(prefix);
    return status;
}

mr_status mr_sync_folder(const char *path, mr_error *err) {
    mr_file folder;
    MR_TRY(mr_file_open(&folder, path, O_RDONLY | O_DIRECTORY, err));
    /* EINVAL comes from file systems, such as SMB, that have no such operation and need none. */
    bool synced = fsync(folder.fd) == 0 || errno == EINVAL;
    mr_status status = synced ? MR_OK : mr_error_errno(err, "sync %s", path);
    mr_file_close(&folder);
    return status;
}

mr_status mr_list_folder(const char *path, char ***names, size_t *count, mr_error *err) {
    *names = NULL;
    *count = 0;
    DIR *folder = opendir(path);
    if (!folder) return mr_error_errno(err, "cannot list %s", path);
    for (const struct dirent *entry; errno = 0, (entry = readdir(folder));)
        if (!is_dot_entry(entry->d_name)) MR_PUSH(*names, *count, mr_strdup(entry->d_name));
    mr_status status = errno ? mr_error_errno(err, "cannot list %s", path) : MR_OK;
    closedir(folder);
    if (*count > 0) qsort(*names, *count, sizeof **names, mr_strings_compare);
    return status;
}

/* With system calls alone: nftw allocates. */
static void remove_tree_at(void *parent_fd, const char *name) {
    const int parent = *(int *)parent_fd;
    if (unlinkat(parent, name, 0) == 0) return;
    int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0) return;
    mr_visit_folder(folder, remove_tree_at, &folder);
    close(folder);
    unlinkat(parent, name, AT_REMOVEDIR);
}

void mr_remove_tree(const char *path) {
    remove_tree_at(&(int){AT_FDCWD}, path);
}

mr_strings mr_folder_children(const char *folder) {
    mr_strings paths = {0};
    mr_error ignored;
    mr_list_folder(folder, &paths.items, &paths.count, &ignored);
    for (size_t i = 0; i < paths.count; i++) {
        char *name = paths.items[i];
        paths.items[i] = mr_path_join(folder, name);
        free(name);
    }
    return paths;
}

bool mr_exists(const char *path) {
    struct stat info;
    return lstat(path, &info) == 0;
}

char *mr_path_join(const char *folder, const char *name) {
    char *path = mr_resize(NULL, strlen(folder) + strlen(name) + 2, 1), *end = stpcpy(path, folder);
    if (end == path || end[-1] != '/') *end++ = '/';
    stpcpy(end, name);
    return path;
}

char *mr_path_from(const char *working_folder, const char *path) {
    return *path == '/' ? mr_strdup(path) : mr_path_join(working_folder, path);
}

char *mr_find_program(const char *name) {
    for (const char *at = getenv("PATH"); at; at = strchr(at, ':') ? strchr(at, ':') + 1 : NULL) {
        int length = (int)strcspn(at, ":");
        char *path = mr_sprintf("%.*s%s%s", length, at, length ? "/" : "", name);
        struct stat info;
        if (stat(path, &info) == 0 && S_ISREG(info.st_mode) && access(path, X_OK) == 0) return path;
        free(path);
    }
    return NULL;
}

/* Of an absolute path, in place. The root becomes empty. */
static void drop_dots(char *path) {
    char *to = path;
    for (const char *at = path; *(at += strspn(at, "/"));) {
        mr_bytes name = {at, strcspn(at, "/")};
        at += name.size;
        if (mr_bytes_equal(name, mr_str(".."))) {
            while (to > path && *--to != '/') continue;
        } else if (!mr_bytes_equal(name, mr_str("."))) {
            *to++ = '/';
            to = (char *)memmove(to, name.data, name.size) + name.size;
        }
    }
    *to = '\0';
}

char *mr_path_without_dots(const char *working_folder, const char *path) {
    char *absolute = mr_path_from(working_folder, path);
    drop_dots(absolute);
    return absolute;
}

bool mr_path_is_under(const char *path, const char *folder) {
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && (!path[length] || path[length] == '/');
}

const char *mr_temporary_folder(void) {
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}
