/* What the publisher refuses before any task runs. */
#include "output/publisher.h"

#include "base/folder.h"
#include "output/own_parts.h"
#include "output/part_name.h"

#include <stdlib.h>
#include <sys/stat.h>

static mr_status check_entries(const mr_destination *to, const mr_entries *entries,
                               const mr_entries *ours, bool may_replace, mr_error *err) {
    bool has_result = mr_entries_get(entries, MR_SUCCESS_NAME) != NULL;
    for (size_t i = 0; i < entries->count; i++) {
        const char *name = entries->items[i].name;
        if (!mr_is_part_name(name)) continue;
        if (!mr_entries_get(ours, name)) return mr_refuse_foreign_part(to, name, err);
        has_result = true;
    }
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
    uint64_t inode, device;
} file_id;

static int compare_inodes(const void *left, const void *right) {
    return mr_numbers_compare(&((const file_id *)left)->inode, &((const file_id *)right)->inode);
}

static int compare_ids(const void *left, const void *right) {
    int order = compare_inodes(left, right);
    if (order != 0) return order;
    return mr_numbers_compare(&((const file_id *)left)->device, &((const file_id *)right)->device);
}

/* Leaves the id zeroed if there is no such file. */
static file_id identify(const char *path) {
    struct stat info;
    if (stat(path, &info) != 0) return (file_id){0};
    return (file_id){.inode = info.st_ino, .device = info.st_dev};
}

/* A local file may have many names, so it is known by its inode. */
static mr_status check_local_inputs(const mr_destination *to, const mr_entries *ours,
                                    const mr_inputs *inputs, mr_error *err) {
    file_id *parts = mr_alloc(ours->count, sizeof *parts);
    size_t count = 0;
    for (size_t i = 0; i < ours->count; i++) {
        char *path = mr_path_join(to->folder, ours->items[i].name);
        parts[count] = identify(path);
        if (parts[count].inode) count++;
        free(path);
    }
    qsort(parts, count, sizeof *parts, compare_ids);
    mr_status status = MR_OK;
    for (size_t i = 0; i < inputs->count && status == MR_OK; i++) {
        file_id id = {.inode = inputs->files[i].inode};
        if (!bsearch(&id, parts, count, sizeof *parts, compare_inodes)) continue;
        id = identify(inputs->files[i].name);
        if (bsearch(&id, parts, count, sizeof *parts, compare_ids))
            status = refuse_input(&inputs->files[i], err);
    }
    free(parts);
    return status;
}

/* The input's path within DIR if that has the form of a part's, and else NULL. */
static const char *part_path_of(const mr_destination *to, const mr_input_file *input) {
    if (!mr_path_is_under(input->name, to->folder)) return NULL;
    const char *rest = input->name + strlen(to->folder);
    return *rest && mr_is_part_path(rest + 1) ? rest + 1 : NULL;
}

mr_status mr_publisher_check_inputs(const mr_destination *to, const mr_inputs *inputs,
                                    mr_error *err) {
    bool is_local = mr_store_for(to->folder)->is_local;
    size_t first = 0; /* Most jobs have no input in a remote DIR, and need ask it nothing. */
    while (!is_local && first < inputs->count && !part_path_of(to, &inputs->files[first])) first++;
    if (first == inputs->count) return MR_OK;

    mr_entries ours;
    mr_status status = mr_own_parts_find(to, &ours, err);
    if (status == MR_OK && is_local) status = check_local_inputs(to, &ours, inputs, err);
    for (size_t i = first; !is_local && i < inputs->count && status == MR_OK; i++) {
        const char *name = part_path_of(to, &inputs->files[i]);
        if (name && mr_entries_get(&ours, name)) status = refuse_input(&inputs->files[i], err);
    }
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
