#include "compat/streaming_shipment.h"

#include "compat/streaming_paths.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

const mr_shipment_item *mr_shipment_find(const mr_shipment *shipment, mr_bytes name) {
    for (size_t i = 0; i < shipment->count; i++)
        if (mr_bytes_equal(mr_str(shipment->items[i].name), name)) return &shipment->items[i];
    return NULL;
}

bool mr_shipment_holds(const mr_shipment *shipment, const char *path) {
    return mr_shipment_find(shipment, mr_str(path)) ||
           mr_shipment_find(shipment, (mr_bytes){path, strcspn(path, "/")});
}

static mr_status check_item(const mr_shipment_item *item, const mr_shipment_item *namesake,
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
static mr_status add(mr_shipment *shipment, const char *uri, bool is_archive, mr_error *err) {
    const char *local;
    MR_TRY(mr_local_path(uri, &local, err));
    const char *hash = access(local, F_OK) == 0 ? NULL : strrchr(local, '#');
    char *given = hash ? mr_strndup(local, (size_t)(hash - local)) : mr_strdup(local);
    char *path = mr_tidy_path(shipment->working_folder, given);
    free(given);
    mr_shipment_item item = {path, mr_strdup(hash ? hash + 1 : basename(path)), is_archive};
    const mr_shipment_item *namesake = mr_shipment_find(shipment, mr_str(item.name));
    mr_status status = check_item(&item, namesake, err);
    if (status == MR_OK && !namesake) {
        MR_PUSH(shipment->items, shipment->count, item);
    } else {
        free(item.path);
        free(item.name);
    }
    return status;
}

static mr_status add_lists(mr_shipment *shipment, const mr_strings *lists, bool are_archives,
                           mr_error *err) {
    mr_strings uris = mr_split_path_lists(lists);
    mr_status status = MR_OK;
    for (size_t i = 0; i < uris.count && status == MR_OK; i++)
        status = add(shipment, uris.items[i], are_archives, err);
    mr_strings_free(uris.items, uris.count);
    return status;
}

mr_status mr_shipment_list(const mr_streaming_options *options, const char *working_folder,
                           mr_shipment *out, mr_error *err) {
    *out = (mr_shipment){working_folder};
    for (size_t i = 0; i < options->lone_files.count; i++)
        MR_TRY(add(out, options->lone_files.items[i], false, err));
    MR_TRY(add_lists(out, &options->files, false, err));
    return add_lists(out, &options->archives, true, err);
}

void mr_shipment_add_mentioned(mr_shipment *shipment, const char *path) {
    struct stat info;
    if (*path == '/' || stat(path, &info) != 0 || !S_ISREG(info.st_mode)) return;
    char *tidy = mr_tidy_path(shipment->working_folder, path);
    if (*tidy == '/' || mr_shipment_holds(shipment, tidy))
        free(tidy);
    else
        MR_PUSH(shipment->items, shipment->count, (mr_shipment_item){tidy, mr_strdup(tidy)});
}

char *mr_shipment_describe(const mr_shipment *shipment) {
    mr_buffer text = {0};
    for (size_t i = 0; i < shipment->count; i++)
        mr_buffer_printf(&text, "%s%s#%s", i ? "," : "", shipment->items[i].path,
                         shipment->items[i].name);
    return text.data ? text.data : mr_strdup("");
}

void mr_shipment_free(mr_shipment *shipment) {
    for (size_t i = 0; i < shipment->count; i++) {
        free(shipment->items[i].path);
        free(shipment->items[i].name);
    }
    free(shipment->items);
}
