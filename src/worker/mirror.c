#include "worker/mirror.h"

#include "base/file.h"
#include "base/folder.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/process.h"
#include "base/units.h"
#include "runtime/redirect.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

static bool has_same(const mr_cargo_file *wanted) {
    mr_cargo_file own;
    mr_error ignored;
    if (wanted->yields) return mr_exists(wanted->path);
    return mr_cargo_inspect(wanted->path, &own, &ignored) == MR_OK &&
           own.digest == wanted->digest && own.runnable == wanted->runnable;
}

static mr_status download(mr_link *coordinator, uint32_t index, mr_file *to, mr_error *err) {
    Mr__GetCargo next = MR__GET_CARGO__INIT;
    next.index = index;
    for (size_t size = 1; size > 0; next.offset += size) {
        mr_reply *reply;
        MR_TRY(mr_call(coordinator, MR_REQUEST(GET_CARGO, .get_cargo = &next),
                       MR__REPLY__ANSWER_CARGO, &reply, err));
        size = reply->cargo.len;
        mr_status status = mr_file_write(to, mr_from_binary(reply->cargo), err);
        mr_message_free(reply);
        MR_TRY(status);
    }
    return mr_file_finish(to, false, err);
}

static mr_status check_arrival(const mr_cargo_file *wanted, const char *path, mr_error *err) {
    mr_cargo_file got;
    MR_TRY(mr_cargo_inspect(path, &got, err));
    if (got.size == wanted->size &&
        (got.size > MR_MAX_HASHED_CARGO || got.digest == wanted->digest))
        return MR_OK;
    return mr_error_set(err, MR_FAILED, "%s was changed during the job", wanted->path);
}

static mr_status fetch(const mr_briefing *briefing, uint32_t index, mr_link *coordinator,
                       const char *cached, mr_error *err) {
    const mr_cargo_file *wanted = briefing->cargo[index];
    char *partial = mr_format("%s.%016" PRIx64, cached, mr_random());
    mr_file file;
    mr_status status = mr_file_open(&file, partial, MR_CREATE, err);
    if (status == MR_OK) fchmod(file.fd, S_IRUSR | (wanted->runnable ? S_IXUSR : 0));
    if (status == MR_OK) status = download(coordinator, index, &file, err);
    if (status == MR_OK) status = check_arrival(wanted, partial, err);
    if (status == MR_OK) status = mr_rename(partial, cached, err);
    if (status == MR_OK)
        mr_log("fetched %s (%s)", wanted->path, mr_size_text(wanted->size).text);
    else
        unlink(partial);
    mr_file_close(&file);
    free(partial);
    return status;
}

/* A hard link, since interpreters look for a script's modules beside its real path. */
static mr_status place(const mr_briefing *briefing, uint32_t index, mr_link *coordinator,
                       const char *folder, const char *root, mr_error *err) {
    const mr_cargo_file *wanted = briefing->cargo[index];
    char *name = mr_cargo_name(wanted), *cached = mr_path_join(folder, name);
    free(name);
    char *path = mr_format("%s%s", root, wanted->path), *slash = strrchr(path, '/');
    mr_status status = mr_exists(cached) ? MR_OK : fetch(briefing, index, coordinator, cached, err);
    *slash = '\0';
    if (status == MR_OK) status = mr_make_folder(path, err);
    *slash = '/';
    if (status == MR_OK && link(cached, path) != 0 && errno != EEXIST)
        status = mr_error_errno(err, "cannot make %s", path);
    free(path);
    free(cached);
    return status;
}

/* `real` is empty for the root. */
static mr_status link_the_rest(const char *root, const char *real, mr_error *err) {
    char *mirrored = mr_format("%s%s", root, real);
    mr_strings made = {0}, others = {0};
    mr_error ignored;
    mr_status status = mr_list_folder(mirrored, &made.items, &made.count, err);
    mr_list_folder(*real ? real : "/", &others.items, &others.count, &ignored);
    for (size_t i = 0; i < others.count && status == MR_OK; i++) {
        char *path = mr_format("%s/%s", mirrored, others.items[i]);
        if (symlink(path + strlen(root), path) != 0 && errno != EEXIST)
            status = mr_error_errno(err, "cannot make %s", path);
        free(path);
    }
    for (size_t i = 0; i < made.count && status == MR_OK; i++) {
        char *path = mr_format("%s/%s", mirrored, made.items[i]);
        struct stat info;
        if (lstat(path, &info) == 0 && S_ISDIR(info.st_mode))
            status = link_the_rest(root, path + strlen(root), err);
        free(path);
    }
    mr_strings_free(others.items, others.count);
    mr_strings_free(made.items, made.count);
    free(mirrored);
    return status;
}

/* A script that this machine has must still lie beside the modules that it lacks. */
static bool must_come_along(const mr_cargo_file *file, const mr_strings *lacking) {
    size_t folder_length = (size_t)(strrchr(file->path, '/') + 1 - file->path);
    for (size_t i = 0; !file->yields && file->size <= MR_MAX_HASHED_CARGO && i < lacking->count;
         i++)
        if (strncmp(lacking->items[i], file->path, folder_length) == 0) return true;
    return false;
}

static bool is_mirrored(const mr_cargo_file *file, const mr_strings *lacking) {
    return mr_strings_contain(lacking, file->path) || must_come_along(file, lacking);
}

/* A worker that ssh or a batch system started seldom has the user's PATH. */
static bool is_off_path(const mr_cargo_file *file) {
    if (!file->on_path) return false;
    char *found = mr_find_program(strrchr(file->path, '/') + 1);
    bool off = !found || (!file->yields && strcmp(found, file->path) != 0);
    free(found);
    return off;
}

static mr_status build(mr_briefing *briefing, const mr_strings *lacking, mr_link *coordinator,
                       const char *folder, const char *root, mr_error *err) {
    for (uint32_t i = 0; i < briefing->n_cargo; i++) {
        const mr_cargo_file *file = briefing->cargo[i];
        if (!is_mirrored(file, lacking)) continue;
        MR_TRY(place(briefing, i, coordinator, folder, root, err));
        MR_TRY(mr_redirect_file(briefing->job, file->path, file->on_path, root, err));
    }
    mr_redirect_working_folder(briefing->job, root);
    MR_TRY(mr_make_folder(briefing->job->working_folder, err));
    return link_the_rest(root, "", err);
}

mr_status mr_mirror_code(mr_briefing *briefing, mr_link *coordinator, const char *folder,
                         char **root, mr_error *err) {
    mr_strings lacking = {0};
    for (size_t i = 0; i < briefing->n_cargo; i++)
        if (!has_same(briefing->cargo[i]))
            MR_PUSH(lacking.items, lacking.count, briefing->cargo[i]->path);
    mr_strings_sort(&lacking);
    mr_status status = MR_OK;
    if (lacking.count > 0 || !mr_exists(briefing->job->working_folder)) {
        *root = mr_format("%s/mirror-%016" PRIx64, folder, mr_random());
        status = build(briefing, &lacking, coordinator, folder, *root, err);
    }
    for (size_t i = 0; i < briefing->n_cargo && status == MR_OK; i++)
        if (!is_mirrored(briefing->cargo[i], &lacking) && is_off_path(briefing->cargo[i]))
            status = mr_redirect_file(briefing->job, briefing->cargo[i]->path,
                                      briefing->cargo[i]->on_path, "", err);
    free(lacking.items);
    return status;
}
