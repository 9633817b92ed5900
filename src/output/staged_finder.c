/* Finds the files of an earlier run. A commit keeps a file's size and stamp, so a publish that was
 * cut short needs no record of its own: each file is found on one side of it or the other. */
#include "output/staging.h"

#include "base/file.h"
#include "base/folder.h"
#include "output/draft.h"
#include "output/part_name.h"

#include <stdlib.h>

/* The parts in DIR or in a named output's folder, in the order of their stamps. */
typedef struct {
    char *folder;
    mr_entries parts;
} stamp_index;

struct mr_staged_finder {
    mr_destination to;
    bool dry_run;
    stamp_index *indexes; /* Each is made when it is first needed. */
    size_t index_count;
};

mr_staged_finder *mr_staged_finder_new(const mr_destination *to, bool dry_run) {
    mr_staged_finder *finder = MR_NEW(mr_staged_finder);
    *finder = (mr_staged_finder){.to = *to, .dry_run = dry_run};
    return finder;
}

static int compare_stamps(const void *left, const void *right) {
    return mr_numbers_compare(&((const mr_entry *)left)->stamp, &((const mr_entry *)right)->stamp);
}

static const mr_entries *parts_by_stamp(mr_staged_finder *finder, const char *folder) {
    for (size_t i = 0; i < finder->index_count; i++)
        if (strcmp(finder->indexes[i].folder, folder) == 0) return &finder->indexes[i].parts;
    mr_entries parts;
    mr_error ignored; /* What cannot be found is made again. */
    mr_store_for(folder)->list(folder, MR_PART_PREFIX, &parts, &ignored);
    if (parts.count > 0) qsort(parts.items, parts.count, sizeof *parts.items, compare_stamps);
    MR_PUSH(finder->indexes, finder->index_count,
            (stamp_index){.folder = mr_strdup(folder), .parts = parts});
    return &finder->indexes[finder->index_count - 1].parts;
}

/* The earlier run may have had --no-sync. */
static bool make_durable(const mr_staged_finder *finder, const mr_store *store, const char *path) {
    if (!finder->to.sync || finder->dry_run) return true;
    mr_error ignored;
    return store->sync_file(path, &ignored) == MR_OK;
}

/* A map-only job numbers its parts by their place in the input, so one new file renumbers the rest.
 * Returns whether the file was published under another name, and is now staged again. */
static bool restage(mr_staged_finder *finder, const mr_staged_file *file, const mr_draft *draft) {
    const mr_store *store = mr_store_for(finder->to.folder);
    if (!store->restage || !file->stamp) return false;
    char *folder = mr_folder_of_name(&finder->to, file->name);
    const mr_entries *parts = parts_by_stamp(finder, folder);
    const mr_entry *part = NULL;
    if (parts->count > 0)
        part = bsearch(&(mr_entry){.stamp = file->stamp}, parts->items, parts->count,
                       sizeof *parts->items, compare_stamps);
    bool found = part && part->size == file->size;
    if (found && !finder->dry_run) {
        char *path = mr_path_join(folder, part->name);
        mr_error ignored;
        found = make_durable(finder, store, path) && store->restage(path, draft, &ignored) == MR_OK;
        free(path);
    }
    free(folder);
    return found;
}

static mr_status find_draft(mr_staged_finder *finder, const mr_staged_file *file,
                            const mr_draft *draft, bool *found, mr_error *err) {
    const mr_store *store = mr_staged_store(&finder->to, file);
    mr_entry published = {0};
    bool exists = false;
    if (draft->path) MR_TRY(store->stat(draft->path, &published, &exists, err));
    if (exists && file->stamp && published.stamp == file->stamp && published.size == file->size) {
        *found = make_durable(finder, store, draft->path);
        return MR_OK;
    }
    bool is_staged;
    MR_TRY(store->find_staged(draft, &is_staged, err));
    *found =
        is_staged ? make_durable(finder, store, draft->local_path) : restage(finder, file, draft);
    return MR_OK;
}

mr_status mr_staged_find(mr_staged_finder *finder, const mr_staged_file *file, bool *found,
                         mr_error *err) {
    *found = false;
    mr_draft draft = mr_draft_of(&finder->to, file);
    mr_status status = find_draft(finder, file, &draft, found, err);
    mr_draft_free(&draft);
    return status;
}

void mr_staged_finder_free(mr_staged_finder *finder) {
    if (!finder) return;
    for (size_t i = 0; i < finder->index_count; i++) {
        free(finder->indexes[i].folder);
        mr_entries_free(&finder->indexes[i].parts);
    }
    free(finder->indexes);
    free(finder);
}
