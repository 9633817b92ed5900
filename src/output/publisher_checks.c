/* What the publisher refuses before any task runs. */
#include "output/publisher.h"

#include "base/folder.h"
#include "format/snapshot.h"
#include "output/own_parts.h"
#include "output/part_name.h"

#include <stdlib.h>

static mr_status check_entries(const mr_destination *to, const mr_entries *entries,
                               const mr_entries *ours, bool may_replace, mr_error *err) {
    const mr_entry *success = mr_entries_get(entries, MR_SUCCESS_NAME);
    if (success && !success->is_folder && success->size > 0) /* Ours is empty. */
        return mr_refuse_foreign_part(to, MR_SUCCESS_NAME, err);
    bool has_result = success != NULL;
    for (size_t i = 0; i < entries->count; i++) {
        const char *name = entries->items[i].name;
        if (!mr_is_part_name(name)) continue;
        if (!mr_entries_get(ours, name)) return mr_refuse_foreign_part(to, name, err);
        has_result = true;
    }
    for (size_t i = 0; i < ours->count; i++) has_result |= ours->items[i].stamp != 0;
    if (!has_result || may_replace) return MR_OK;
    return mr_error_set(err, MR_FAILED,
                        "%s already holds a result; give --overwrite to replace it, or --resume to "
                        "bring it up to date",
                        to->folder);
}

mr_status mr_publisher_check(const mr_destination *to, bool may_replace, mr_error *err) {
    const mr_store *store = mr_store_for(to->folder);
    mr_entries entries, ours = {0};
    mr_status status = store->list(to->folder, "", &entries, err);
    if (status == MR_OK) status = mr_own_parts_find(to, &ours, err);
    if (status == MR_OK) status = check_entries(to, &entries, &ours, may_replace, err);
    if (status == MR_OK) status = store->check_writable(to->folder, err);
    mr_entries_free(&ours);
    mr_entries_free(&entries);
    return status;
}

static mr_status refuse_input(const mr_input_file *input, mr_error *err) {
    return mr_error_set(err, MR_FAILED,
                        "the input %s is a part in the output folder; choose another -o",
                        input->name);
}

typedef struct {
    uint64_t key; /* As the store's `file_key` gives it. */
    char *path;
} keyed_part;

static int compare_keys(const void *left, const void *right) {
    return mr_numbers_compare(&((const keyed_part *)left)->key, &((const keyed_part *)right)->key);
}

/* `parts` are in the order of their keys. */
static bool is_among(const mr_store *store, const mr_input_file *input, const keyed_part *parts,
                     size_t count) {
    const mr_snapshot snapshot = mr_input_get_snapshot(input);
    const keyed_part wanted = {.key = store->file_key(input->name, &snapshot)};
    const keyed_part *part = bsearch(&wanted, parts, count, sizeof *parts, compare_keys);
    if (!part) return false;
    while (part > parts && part[-1].key == wanted.key) part--;
    for (; part < parts + count && part->key == wanted.key; part++)
        if (store->is_same_file(part->path, input->name)) return true;
    return false;
}

static mr_status check_inputs(const mr_destination *to, const mr_entries *ours,
                              const mr_inputs *inputs, mr_error *err) {
    const mr_store *store = mr_store_for(to->folder);
    keyed_part *parts = mr_alloc(ours->count, sizeof *parts);
    for (size_t i = 0; i < ours->count; i++) {
        parts[i].path = mr_path_join(to->folder, ours->items[i].name);
        parts[i].key = store->file_key(parts[i].path, NULL);
    }
    qsort(parts, ours->count, sizeof *parts, compare_keys);
    mr_status status = MR_OK;
    for (size_t i = 0; i < inputs->count && status == MR_OK; i++)
        if (is_among(store, &inputs->files[i], parts, ours->count))
            status = refuse_input(&inputs->files[i], err);
    for (size_t i = 0; i < ours->count; i++) free(parts[i].path);
    free(parts);
    return status;
}

static bool may_hold_any(const char *folder, const mr_inputs *inputs) {
    const mr_store *store = mr_store_for(folder);
    for (size_t i = 0; i < inputs->count; i++)
        if (store->may_hold(folder, inputs->files[i].name)) return true;
    return false;
}

mr_status mr_publisher_check_inputs(const mr_destination *to, const mr_inputs *inputs,
                                    mr_error *err) {
    if (!may_hold_any(to->folder, inputs)) return MR_OK;
    mr_entries ours;
    mr_status status = mr_own_parts_find(to, &ours, err);
    if (status == MR_OK) status = check_inputs(to, &ours, inputs, err);
    mr_entries_free(&ours);
    return status;
}

static mr_status check_named_output(const mr_destination *to, const char *output,
                                    const mr_entries *entries, const mr_entries *ours,
                                    mr_error *err) {
    const mr_entry *entry = mr_entries_get(entries, output);
    if (!entry) return MR_OK;
    if (!entry->is_folder) return mr_refuse_foreign_part(to, output, err);
    char *folder = mr_path_join(to->folder, output);
    mr_entries parts;
    mr_status status = mr_store_for(folder)->list(folder, MR_PART_PREFIX, &parts, err);
    for (size_t i = 0; i < parts.count && status == MR_OK; i++) {
        char *name = mr_path_join(output, parts.items[i].name);
        if (mr_is_part_path(name) && !mr_entries_get(ours, name))
            status = mr_refuse_foreign_part(to, name, err);
        free(name);
    }
    mr_entries_free(&parts);
    free(folder);
    return status;
}

mr_status mr_publisher_check_named(const mr_destination *to, char *const *names, size_t count,
                                   mr_error *err) {
    if (count == 0) return MR_OK;
    mr_entries entries, ours = {0};
    mr_status status = mr_store_for(to->folder)->list(to->folder, "", &entries, err);
    if (status == MR_OK) status = mr_own_parts_find(to, &ours, err);
    for (size_t i = 0; i < count && status == MR_OK; i++)
        status = check_named_output(to, names[i], &entries, &ours, err);
    mr_entries_free(&ours);
    mr_entries_free(&entries);
    return status;
}

/* `subfolder` is NULL for DIR itself. */
static mr_status check_partitions_in(const mr_destination *to, const char *subfolder,
                                     const mr_entries *ours, mr_error *err) {
    char *folder = subfolder ? mr_path_join(to->folder, subfolder) : mr_strdup(to->folder);
    mr_entries entries;
    mr_status status = mr_store_for(folder)->list(folder, "", &entries, err);
    for (size_t i = 0; i < entries.count && status == MR_OK; i++) {
        const mr_entry *entry = &entries.items[i];
        char *name = subfolder ? mr_path_join(subfolder, entry->name) : mr_strdup(entry->name);
        if (entry->is_folder && strchr(entry->name, '='))
            status = check_partitions_in(to, name, ours, err);
        else if (mr_is_part_name(entry->name) && !mr_entries_get(ours, name))
            status = mr_refuse_foreign_part(to, name, err);
        free(name);
    }
    mr_entries_free(&entries);
    free(folder);
    return status;
}

mr_status mr_publisher_check_partitions(const mr_destination *to, mr_error *err) {
    mr_entries ours;
    mr_status status = mr_own_parts_find(to, &ours, err);
    if (status == MR_OK) status = check_partitions_in(to, NULL, &ours, err);
    mr_entries_free(&ours);
    return status;
}
