#include "output/own_parts.h"

#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"
#include "job/output_names.h"
#include "output/part_name.h"
#include "store/small_file.h"

#include <stdlib.h>

#define LIST_NAME "parts"
static const char LIST_HEADER[] = "millrace parts 1";

/* A subfolder whose first parts are all somebody else's is not a named output's. Looking at the
 * rest would take a request for each. */
enum { MAX_FOREIGN_PARTS = 8 };

/* Describes the file that has this path within DIR. The caller frees its name, even on failure. */
static mr_status describe(const mr_destination *to, const char *name, mr_entry *out,
                          mr_error *err) {
    char *path = mr_path_join(to->folder, name);
    bool exists;
    mr_status status = mr_store_for(path)->stat(path, out, &exists, err);
    out->name = mr_strdup(name);
    free(path);
    return status;
}

/* The caller frees it. */
static char *list_path(const mr_destination *to) {
    if (!mr_store_for(to->folder)->marks_files) return mr_path_join(to->state, LIST_NAME);
    return mr_path_join(to->folder, MR_STATE_FOLDER "/" LIST_NAME);
}

static bool belongs_in_list(const mr_destination *to, const char *name) {
    return !mr_store_for(to->folder)->marks_files || !mr_is_part_path(name);
}

static mr_status add_listed(const mr_destination *to, const char *name, mr_entries *out,
                            mr_error *err) {
    if (!mr_is_result_path(name) || !belongs_in_list(to, name)) return MR_OK;
    mr_entry file;
    mr_status status = describe(to, name, &file, err);
    const bool was_replaced = !file.stamp && file.size > 0;
    if (was_replaced)
        free(file.name);
    else
        MR_PUSH(out->items, out->count, file);
    return status;
}

static mr_status find_listed(const mr_destination *to, mr_entries *out, mr_error *err) {
    char *path = list_path(to);
    const mr_store *store = mr_store_for(path);
    mr_buffer content = {0};
    bool exists = store->is_local && mr_exists(path);
    mr_status status = store->is_local ? MR_OK : store->stat(path, &(mr_entry){0}, &exists, err);
    if (status == MR_OK && exists)
        status = (store->is_local ? mr_read_file : mr_store_read_file)(path, &content, err);
    mr_bytes rest = mr_buffer_bytes(&content);
    if (rest.size > 0 && !mr_bytes_equal(mr_take_line(&rest), mr_str(LIST_HEADER)))
        status = mr_error_set(err, MR_FAILED,
                              "%s is damaged, or from a newer millrace; choose another -o", path);
    while (status == MR_OK && rest.size > 0) {
        mr_bytes line = mr_take_line(&rest);
        char *name = mr_strndup(line.data, line.size);
        status = add_listed(to, name, out, err);
        free(name);
    }
    mr_buffer_free(&content);
    free(path);
    return status;
}

/* A main part of a job whose DIR is one of our subfolders has a mark too, but is not nested. */
static mr_status add_if_marked(const mr_destination *to, const char *name, mr_entries *out,
                               mr_error *err) {
    mr_entry part;
    mr_status status = describe(to, name, &part, err);
    if (part.stamp && part.is_nested == (strchr(name, '/') != NULL))
        MR_PUSH(out->items, out->count, part);
    else
        free(part.name);
    return status;
}

static mr_status find_marked_in(const mr_destination *to, const char *output, mr_entries *out,
                                mr_error *err) {
    char *folder = mr_path_join(to->folder, output);
    mr_entries entries;
    mr_status status = mr_store_for(folder)->list(folder, MR_PART_PREFIX, &entries, err);
    size_t before = out->count, examined = 0;
    for (size_t i = 0; i < entries.count && status == MR_OK; i++) {
        if (examined == MAX_FOREIGN_PARTS && out->count == before) break;
        char *name = mr_path_join(output, entries.items[i].name);
        if (mr_is_part_path(name)) {
            status = add_if_marked(to, name, out, err);
            examined++;
        }
        free(name);
    }
    mr_entries_free(&entries);
    free(folder);
    return status;
}

static mr_status find_marked(const mr_destination *to, mr_entries *out, mr_error *err) {
    mr_entries entries;
    mr_status status = mr_store_for(to->folder)->list(to->folder, "", &entries, err);
    for (size_t i = 0; i < entries.count && status == MR_OK; i++) {
        const mr_entry *entry = &entries.items[i];
        if (entry->is_folder && mr_is_output_name(mr_str(entry->name)))
            status = find_marked_in(to, entry->name, out, err);
        else if (entry->is_folder && strcmp(entry->name, MR_STATE_FOLDER) == 0)
            status = find_listed(to, out, err);
        else if (!entry->is_folder && mr_is_part_name(entry->name))
            status = add_if_marked(to, entry->name, out, err);
    }
    mr_entries_free(&entries);
    return status;
}

mr_status mr_own_parts_find(const mr_destination *to, mr_entries *out, mr_error *err) {
    *out = (mr_entries){0};
    MR_TRY(mr_store_for(to->folder)->marks_files ? find_marked(to, out, err)
                                                 : find_listed(to, out, err));
    mr_entries_sort(out);
    return MR_OK;
}

static mr_status write_list(const mr_destination *to, mr_bytes names, mr_error *err) {
    char *path = list_path(to), *content = mr_sprintf("%s\n%.*s", LIST_HEADER, (int)names.size,
                                                      names.size > 0 ? names.data : "");
    const mr_store *store = mr_store_for(path);
    mr_status status;
    if (store->marks_files) {
        status = names.size > 0 ? store->put(path, mr_str(content), to->sync, err)
                                : store->remove(path, err);
    } else {
        status = mr_replace_file(path, mr_str(content), to->sync, err);
        if (status == MR_OK && to->sync) status = mr_sync_folder(to->state, err);
    }
    free(content);
    free(path);
    return status;
}

mr_status mr_own_parts_record(const mr_destination *to, mr_staged_files files,
                              const mr_strings *stale, bool are_stale_gone, mr_error *err) {
    mr_buffer names = {0};
    bool needs_list = !mr_store_for(to->folder)->marks_files;
    for (size_t i = 0; i < files.count + stale->count; i++) {
        const bool is_stale = i >= files.count;
        const char *name = is_stale ? stale->items[i - files.count] : files.items[i]->name;
        if (!belongs_in_list(to, name)) continue;
        needs_list = true;
        if (!is_stale || !are_stale_gone) mr_buffer_printf(&names, "%s\n", name);
    }
    mr_status status = needs_list ? write_list(to, mr_buffer_bytes(&names), err) : MR_OK;
    mr_buffer_free(&names);
    return status;
}

mr_status mr_refuse_foreign_part(const mr_destination *to, const char *name, mr_error *err) {
    return mr_error_set(err, MR_FAILED,
                        "%s holds %s, which millrace did not write there and so will not replace, "
                        "even with --overwrite; remove it, or choose another -o",
                        to->folder, name);
}
