#include "compat/streaming_cargo.h"

#include "compat/streaming_paths.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

const mr_cargo_item *mr_cargo_find(const mr_cargo *cargo, mr_bytes name) {
    for (size_t i = 0; i < cargo->count; i++)
        if (mr_bytes_equal(mr_str(cargo->items[i].name), name)) return &cargo->items[i];
    return NULL;
}

bool mr_cargo_holds(const mr_cargo *cargo, const char *path) {
    return mr_cargo_find(cargo, mr_str(path)) ||
           mr_cargo_find(cargo, (mr_bytes){path, strcspn(path, "/")});
}

static mr_status check_item(const mr_cargo_item *item, const mr_cargo_item *namesake,
                            mr_error *err) {
    const char *name = item->name;
    if (access(item->path, R_OK) != 0) return mr_error_errno(err, "cannot ship %s", item->path);
    if (!*name || strchr(name, '/') || strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
        return mr_error_set(err, MR_USAGE,
                            "cannot ship %s as \"%s\": put a file's name after the #", item->path,
                            name);
    if (namesake &&
        (strcmp(namesake->path, item->path) != 0 || namesake->is_archive != item->is_archive))
        return mr_error_set(err, MR_USAGE,
                            "%s and %s would both be shipped as %s; rename one with PATH#NAME",
                            namesake->path, item->path, name);
    return MR_OK;
}

/* Takes PATH or PATH#NAME. */
static mr_status add(mr_cargo *cargo, const char *uri, bool is_archive, mr_error *err) {
    const char *local;
    MR_TRY(mr_local_path(uri, &local, err));
    const char *hash = access(local, F_OK) == 0 ? NULL : strrchr(local, '#');
    char *given = hash ? mr_format("%.*s", (int)(hash - local), local) : mr_strdup(local);
    char *path = mr_tidy_path(cargo->working_folder, given);
    free(given);
    mr_cargo_item item = {path, mr_strdup(hash ? hash + 1 : mr_base_name(path)), is_archive};
    const mr_cargo_item *namesake = mr_cargo_find(cargo, mr_str(item.name));
    mr_status status = check_item(&item, namesake, err);
    if (status == MR_OK && !namesake) {
        MR_PUSH(cargo->items, cargo->count, item);
    } else {
        free(item.path);
        free(item.name);
    }
    return status;
}

static mr_status add_lists(mr_cargo *cargo, const mr_strings *lists, bool are_archives,
                           mr_error *err) {
    mr_strings uris = mr_split_path_lists(lists);
    mr_status status = MR_OK;
    for (size_t i = 0; i < uris.count && status == MR_OK; i++)
        status = add(cargo, uris.items[i], are_archives, err);
    mr_strings_free(uris.items, uris.count);
    return status;
}

mr_status mr_cargo_list(const mr_streaming_options *options, const char *working_folder,
                        mr_cargo *out, mr_error *err) {
    *out = (mr_cargo){working_folder};
    for (size_t i = 0; i < options->lone_files.count; i++)
        MR_TRY(add(out, options->lone_files.items[i], false, err));
    MR_TRY(add_lists(out, &options->files, false, err));
    return add_lists(out, &options->archives, true, err);
}

void mr_cargo_add_mentioned(mr_cargo *cargo, const char *path) {
    struct stat info;
    if (*path == '/' || stat(path, &info) != 0 || !S_ISREG(info.st_mode)) return;
    char *tidy = mr_tidy_path(cargo->working_folder, path);
    if (*tidy == '/' || mr_cargo_holds(cargo, tidy))
        free(tidy);
    else
        MR_PUSH(cargo->items, cargo->count, (mr_cargo_item){tidy, mr_strdup(tidy)});
}

char *mr_cargo_describe(const mr_cargo *cargo) {
    mr_buffer text = {0};
    for (size_t i = 0; i < cargo->count; i++)
        mr_buffer_printf(&text, "%s%s#%s", i ? "," : "", cargo->items[i].path,
                         cargo->items[i].name);
    return text.data ? text.data : mr_strdup("");
}

void mr_cargo_free(mr_cargo *cargo) {
    for (size_t i = 0; i < cargo->count; i++) {
        free(cargo->items[i].path);
        free(cargo->items[i].name);
    }
    free(cargo->items);
}
