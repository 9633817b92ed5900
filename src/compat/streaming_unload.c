/* Files are copied rather than linked: a copy can be made executable, a command cannot harm the
 * original through it, and Python looks for modules beside a script's real path. */
#include "compat/streaming_shipment.h"

#include "base/ancestry.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/log.h"
#include "base/process.h"

#include <ftw.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LARGEST_COPY = 64 * MR_MIB, OPEN_FOLDERS = 8, UNZIP_WARNED = 1 };

static mr_status copy_file(const char *from, const char *to, mr_error *err) {
    mr_file source = {0}, copy = {0};
    mr_status status = mr_file_open(&source, from, O_RDONLY, err);
    if (status == MR_OK) status = mr_file_open(&copy, to, MR_CREATE, err);
    if (status == MR_OK) status = mr_file_copy(&source, &copy, err);
    if (status == MR_OK) status = mr_file_finish(&copy, false, err);
    mr_file_close(&copy);
    mr_file_close(&source);
    return status;
}

/* `from` is absolute. It may hold `destination`, which is then left out. */
static mr_status copy_tree(const char *from, const char *to, const struct stat *destination,
                           const mr_ancestry *above, mr_error *err) {
    struct stat info;
    bool exists = stat(from, &info) == 0;
    if (exists && S_ISREG(info.st_mode) && info.st_size <= LARGEST_COPY)
        return copy_file(from, to, err);
    if (!exists || !S_ISDIR(info.st_mode) || mr_ancestry_holds(above, &info))
        return symlink(from, to) == 0 ? MR_OK : mr_error_errno(err, "make the link %s", to);
    if (info.st_dev == destination->st_dev && info.st_ino == destination->st_ino) return MR_OK;

    MR_TRY(mr_make_folder(to, err));
    char **names;
    size_t count;
    mr_status status = mr_list_folder(from, &names, &count, err);
    for (size_t i = 0; i < count && status == MR_OK; i++) {
        char *child = mr_path_join(from, names[i]), *copy = mr_path_join(to, names[i]);
        status = copy_tree(child, copy, destination, &(mr_ancestry){&info, above}, err);
        free(copy);
        free(child);
    }
    mr_strings_free(names, count);
    return status;
}

static mr_status run_tool(const char *const *argv, int worst_status, mr_error *err) {
    char *program = mr_find_program(argv[0]);
    if (!program) return mr_error_set(err, MR_FAILED, "install %s, which unpacks it", argv[0]);
    pid_t pid;
    mr_status status = mr_fork(-1, SIGKILL, &pid, err);
    if (status == MR_OK && pid == 0) {
        execv(program, (char *const *)argv);
        _exit(127);
    }
    free(program);
    MR_TRY(status);
    int outcome = mr_wait(pid);
    if (WIFEXITED(outcome) && WEXITSTATUS(outcome) <= worst_status) return MR_OK;
    return mr_error_set(err, MR_FAILED, "%s %s", argv[0], mr_describe_exit(outcome).text);
}

static bool has_any_suffix(const char *path, const char *const *suffixes) {
    for (; *suffixes; suffixes++)
        if (strlen(path) >= strlen(*suffixes) &&
            strcasecmp(path + strlen(path) - strlen(*suffixes), *suffixes) == 0)
            return true;
    return false;
}

static mr_status unpack(const char *from, const char *to, const struct stat *destination,
                        mr_error *err) {
    static const char *const zips[] = {".zip", ".jar", NULL};
    static const char *const tars[] = {".tar",    ".tar.gz",  ".tgz", ".tar.bz2",
                                       ".tar.xz", ".tar.zst", NULL};
    bool is_zip = has_any_suffix(from, zips);
    if (!is_zip && !has_any_suffix(from, tars)) {
        mr_log("warning: %s is shipped as it is, since its suffix is not an archive's", from);
        return copy_tree(from, to, destination, NULL, err);
    }
    MR_TRY(mr_make_folder(to, err));
    const char *unzip[] = {"unzip", "-qq", "-o", from, "-d", to, NULL};
    const char *tar[] = {"tar", "-x", "--no-same-owner", "-f", from, "-C", to, NULL};
    return is_zip ? run_tool(unzip, UNZIP_WARNED, err) : run_tool(tar, 0, err);
}

static mr_status unload_item(const mr_shipment *shipment, const mr_shipment_item *item,
                             const char *folder, const struct stat *destination, mr_error *err) {
    char *from = mr_path_from(shipment->working_folder, item->path);
    char *to = mr_path_join(folder, item->name);
    char *parent = mr_strndup(to, (size_t)(strrchr(to, '/') - to));
    mr_status status = mr_make_folder(parent, err);
    if (status == MR_OK)
        status = item->is_archive ? unpack(from, to, destination, err)
                                  : copy_tree(from, to, destination, NULL, err);
    free(parent);
    free(to);
    free(from);
    return status == MR_OK ? MR_OK : mr_wrap(err, "cannot ship %s", item->path);
}

/* So that any file can be run, and any folder emptied. A file system may have no modes to set. */
static int grant_access(const char *path, const struct stat *info, int kind, struct FTW *place) {
    if (kind != FTW_SL && kind != FTW_NS) chmod(path, (info->st_mode & ACCESSPERMS) | S_IRWXU);
    return 0;
}

mr_status mr_shipment_unload(void *owner, const char *folder, mr_error *err) {
    const mr_shipment *shipment = owner;
    struct stat destination;
    if (stat(folder, &destination) != 0) return mr_error_errno(err, "cannot read %s", folder);
    for (size_t i = 0; i < shipment->count; i++)
        MR_TRY(unload_item(shipment, &shipment->items[i], folder, &destination, err));
    if (nftw(folder, grant_access, OPEN_FOLDERS, FTW_PHYS) == 0) return MR_OK;
    return mr_error_errno(err, "cannot list %s", folder);
}
