#include "output/draft.h"

#include "base/folder.h"

#include <stdlib.h>

const mr_store *mr_staged_store(const mr_destination *to, const mr_staged_file *file) {
    return *file->name ? mr_store_for(to->folder) : &mr_local_store;
}

mr_draft mr_draft_of(const mr_destination *to, const mr_staged_file *file) {
    return (mr_draft){.path = *file->name ? mr_path_join(to->folder, file->name) : NULL,
                      .local_path = mr_path_join(to->staging, file->file),
                      .is_nested = strchr(file->name, '/') != NULL,
                      .size = file->size,
                      .stamp = file->stamp,
                      .ticket = mr_from_binary(file->ticket)};
}

void mr_draft_free(mr_draft *draft) {
    free((char *)draft->path);
    free((char *)draft->local_path);
}

char *mr_folder_of_name(const mr_destination *to, const char *name) {
    const char *slash = strrchr(name, '/');
    if (!slash) return mr_strdup(to->folder);
    char *output = mr_strndup(name, (size_t)(slash - name));
    char *folder = mr_path_join(to->folder, output);
    free(output);
    return folder;
}

static int compare_names(const void *left, const void *right) {
    const mr_staged_file *const *a = left, *const *b = right;
    return strcmp((*a)->name, (*b)->name);
}

mr_staged_files mr_staged_files_by_name(mr_staged_files files) {
    mr_staged_files named = {.items = mr_alloc(files.count, sizeof(mr_staged_file *))};
    for (size_t i = 0; i < files.count; i++)
        if (*files.items[i]->name) named.items[named.count++] = files.items[i];
    qsort(named.items, named.count, sizeof(mr_staged_file *), compare_names);
    return named;
}

const mr_staged_file *mr_staged_files_get(mr_staged_files sorted, const char *name) {
    const mr_staged_file *wanted = &(mr_staged_file){.name = (char *)name};
    mr_staged_file **found =
        bsearch(&wanted, sorted.items, sorted.count, sizeof(mr_staged_file *), compare_names);
    return found ? *found : NULL;
}
