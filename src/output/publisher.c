/* A commit first compares the files with what DIR holds, and changes nothing until it knows that it
 * can finish. Then it records the new names as ours, removes _SUCCESS, commits the staged files,
 * removes the stale ones, and writes _SUCCESS. A later commit can take over after any of these. */
#include "output/publisher.h"

#include "base/folder.h"
#include "output/draft.h"
#include "output/own_parts.h"
#include "output/part_name.h"
#include "output/stored_shape.h"

#include <stdlib.h>

/* What it takes to make `files` the result. */
typedef struct {
    const mr_destination *to;
    const mr_store *store;
    char *success_path;
    bool has_success;
    mr_entries ours;
    mr_staged_files files;  /* By name. */
    mr_staged_files staged; /* Those of them that are not in DIR yet. */
    mr_strings stale;       /* Our parts that are not among them. The names are borrowed. */
    mr_strings subfolders;  /* Those that hold any of these. */
} change;

static void add_subfolder(change *self, const char *name) {
    if (!strchr(name, '/')) return;
    char *folder = mr_folder_of_name(self->to, name);
    for (size_t i = self->subfolders.count; i-- > 0;) {
        if (strcmp(self->subfolders.items[i], folder) != 0) continue;
        free(folder);
        return;
    }
    MR_PUSH(self->subfolders.items, self->subfolders.count, folder);
}

/* By a listing, since `stat` may take a file that cannot be read for an absent one. */
static mr_status find_success(change *self, mr_error *err) {
    mr_entries entries;
    mr_status status = self->store->list(self->to->folder, MR_SUCCESS_NAME, &entries, err);
    self->has_success = mr_entries_get(&entries, MR_SUCCESS_NAME) != NULL;
    mr_entries_free(&entries);
    return status;
}

static mr_status compare(change *self, mr_error *err) {
    MR_TRY(mr_own_parts_find(self->to, &self->ours, err));
    MR_TRY(find_success(self, err));
    for (size_t i = 0; i < self->files.count; i++) {
        mr_staged_file *file = self->files.items[i];
        if (i > 0 && strcmp(file->name, self->files.items[i - 1]->name) == 0)
            return mr_error_set(err, MR_FAILED, "two tasks wrote %s", file->name);
        const mr_entry *part = mr_entries_get(&self->ours, file->name);
        if (!part || part->stamp != file->stamp || part->size != file->size)
            MR_PUSH(self->staged.items, self->staged.count, file);
        add_subfolder(self, file->name);
    }
    for (size_t i = 0; i < self->ours.count; i++) {
        char *name = self->ours.items[i].name;
        if (mr_staged_files_get(self->files, name)) continue;
        MR_PUSH(self->stale.items, self->stale.count, name);
        add_subfolder(self, name);
    }
    return MR_OK;
}

static mr_status check_staged(const change *self, const mr_staged_file *file, mr_error *err) {
    mr_draft draft = mr_draft_of(self->to, file);
    bool found;
    mr_status status = self->store->find_staged(&draft, &found, err);
    if (status == MR_OK && !found) status = self->store->report_lost(&draft, err);
    mr_draft_free(&draft);
    return status;
}

/* Somebody may have taken one of our names while the job ran. `output` is NULL for DIR itself. */
static mr_status check_names_free(const change *self, const char *folder, const char *output,
                                  mr_error *err) {
    mr_entries entries;
    mr_status status = self->store->list(folder, MR_PART_PREFIX, &entries, err);
    for (size_t i = 0; i < entries.count && status == MR_OK; i++) {
        const char *last = entries.items[i].name;
        char *name = output ? mr_path_join(output, last) : mr_strdup(last);
        if (mr_staged_files_get(self->files, name) && !mr_entries_get(&self->ours, name))
            status = mr_refuse_foreign_part(self->to, name, err);
        free(name);
    }
    mr_entries_free(&entries);
    return status;
}

static mr_status check_can_finish(const change *self, mr_error *err) {
    /* A request for each file is worth making only if there is an earlier result to lose. */
    bool checks_files = !self->store->makes_requests || self->has_success;
    for (size_t i = 0; checks_files && i < self->staged.count; i++)
        MR_TRY(check_staged(self, self->staged.items[i], err));
    MR_TRY(check_names_free(self, self->to->folder, NULL, err));
    for (size_t i = 0; i < self->subfolders.count; i++) {
        const char *folder = self->subfolders.items[i];
        MR_TRY(check_names_free(self, folder, strrchr(folder, '/') + 1, err));
    }
    return MR_OK;
}

static mr_status commit_files(const mr_destination *to, mr_staged_files files, mr_error *err) {
    mr_status status = MR_OK;
    for (size_t i = 0; i < files.count && status == MR_OK; i++) {
        if (!*files.items[i]->name) continue;
        mr_draft draft = mr_draft_of(to, files.items[i]);
        status = mr_store_for(to->folder)->commit(&draft, err);
        mr_draft_free(&draft);
    }
    return status;
}

static mr_status remove_stale(const change *self, mr_error *err) {
    mr_status status = MR_OK;
    for (size_t i = 0; i < self->stale.count && status == MR_OK; i++) {
        char *path = mr_path_join(self->to->folder, self->stale.items[i]);
        status = self->store->remove(path, err);
        free(path);
    }
    return status;
}

static mr_status sync_folder(const change *self, const char *folder, mr_error *err) {
    return self->to->sync ? self->store->sync_folder(folder, err) : MR_OK;
}

/* Each sync keeps a power cut from reordering the steps on either side of it. */
static mr_status replace_result(const change *self, mr_error *err) {
    const mr_destination *to = self->to;
    MR_TRY(mr_own_parts_record(to, self->files, &self->stale, err));
    MR_TRY(self->store->remove(self->success_path, err));
    MR_TRY(sync_folder(self, to->folder, err));
    if (to->shape || self->ours.count > 0) MR_TRY(mr_stored_shape_put(to, err));
    MR_TRY(commit_files(to, self->staged, err));
    MR_TRY(remove_stale(self, err));
    for (size_t i = 0; i < self->subfolders.count; i++) {
        const char *folder = self->subfolders.items[i];
        if (self->store->prune_folder(folder)) MR_TRY(sync_folder(self, folder, err));
    }
    MR_TRY(sync_folder(self, to->folder, err));
    if (self->stale.count > 0) MR_TRY(mr_own_parts_record(to, self->files, &(mr_strings){0}, err));
    MR_TRY(self->store->put(self->success_path, mr_str(""), to->sync, err));
    return sync_folder(self, to->folder, err);
}

static mr_status publish(change *self, mr_error *err) {
    MR_TRY(compare(self, err));
    if (self->has_success && self->staged.count == 0 && self->stale.count == 0)
        return sync_folder(self, self->to->folder, err); /* The last run may have ended here. */
    MR_TRY(check_can_finish(self, err));
    return replace_result(self, err);
}

mr_status mr_publisher_commit(const mr_destination *to, mr_staged_files files, mr_error *err) {
    change self = {.to = to,
                   .store = mr_store_for(to->folder),
                   .success_path = mr_path_join(to->folder, MR_SUCCESS_NAME),
                   .files = mr_staged_files_by_name(files)};
    /* The record of our parts is read back only as far as it holds the names of parts. */
    for (size_t i = 0; i < self.files.count; i++)
        assert(mr_is_part_path(self.files.items[i]->name));
    mr_status status = publish(&self, err);
    mr_strings_free(self.subfolders.items, self.subfolders.count);
    free(self.stale.items);
    free(self.staged.items);
    free(self.files.items);
    mr_entries_free(&self.ours);
    free(self.success_path);
    return status == MR_OK ? MR_OK : mr_wrap(err, "publish %s", to->folder);
}

mr_status mr_publisher_commit_bare(const mr_destination *to, mr_staged_files files, mr_error *err) {
    return commit_files(to, files, err);
}
