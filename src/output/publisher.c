/* A commit first compares the files with what DIR holds, and changes nothing until it knows that it
 * can finish. Then it records the new names as ours, removes _SUCCESS, removes the stale files,
 * commits the staged ones, and writes _SUCCESS. A later commit can take over after any of these. */
#include "output/publisher.h"

#include "base/folder.h"
#include "output/draft.h"
#include "output/own_parts.h"
#include "output/part_name.h"
#include "output/stored_shape.h"
#include "store/each.h"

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
    mr_strings subfolders;  /* Of DIR, that hold any of `files` at any depth. Sorted. */
    mr_strings vacated;     /* Those that hold any that are `stale`. Sorted. */
} change;

/* Names come in order, so a folder is new unless it holds the name `before` too. */
static void add_folders(mr_strings *folders, const char *name, const char *before) {
    for (const char *slash = name; (slash = strchr(slash, '/')); slash++)
        if (strncmp(name, before, (size_t)(slash - name) + 1) != 0)
            MR_PUSH(folders->items, folders->count, mr_strndup(name, (size_t)(slash - name)));
}

static bool is_among(const mr_strings *sorted, const char *name) {
    return sorted->count > 0 &&
           bsearch(&name, sorted->items, sorted->count, sizeof name, mr_strings_compare);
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
            return mr_error_set(err, MR_FAILED,
                                "two tasks wrote %s; give each file a name of its own, as from "
                                "$MILLRACE_TASK and $MILLRACE_INPUT",
                                file->name);
        const mr_entry *part = mr_entries_get(&self->ours, file->name);
        if (!part || part->stamp != file->stamp || part->size != file->size)
            MR_PUSH(self->staged.items, self->staged.count, file);
        add_folders(&self->subfolders, file->name, i > 0 ? self->files.items[i - 1]->name : "");
    }
    for (size_t i = 0; i < self->ours.count; i++) {
        char *name = self->ours.items[i].name;
        if (mr_staged_files_get(self->files, name)) continue;
        const size_t count = self->stale.count;
        add_folders(&self->vacated, name, count > 0 ? self->stale.items[count - 1] : "");
        MR_PUSH(self->stale.items, self->stale.count, name);
    }
    mr_strings_sort(&self->subfolders);
    mr_strings_sort(&self->vacated);
    for (size_t i = 0; i < self->subfolders.count; i++)
        if (mr_staged_files_get(self->files, self->subfolders.items[i]))
            return mr_error_set(err, MR_FAILED, "tasks wrote %s both as a file and as a folder",
                                self->subfolders.items[i]);
    return MR_OK;
}

static mr_status check_staged(const void *context, size_t index, mr_error *err) {
    const change *self = context;
    mr_draft draft = mr_draft_of(self->to, self->staged.items[index]);
    bool found;
    mr_status status = self->store->find_staged(&draft, &found, err);
    if (status == MR_OK && !found) status = self->store->report_lost(&draft, err);
    mr_draft_free(&draft);
    return status;
}

/* Somebody may have taken one of our names while the job ran. `subfolder` is NULL for DIR itself.
 * One that `must_go`, to make way for a file, may hold nothing of anybody else's. */
static mr_status check_names_free(const change *self, const char *subfolder, bool must_go,
                                  mr_error *err) {
    char *folder = subfolder ? mr_path_join(self->to->folder, subfolder) : NULL;
    mr_entries entries;
    mr_status status = self->store->list(folder ? folder : self->to->folder, "", &entries, err);
    for (size_t i = 0; i < entries.count && status == MR_OK; i++) {
        const mr_entry *entry = &entries.items[i];
        char *name = subfolder ? mr_path_join(subfolder, entry->name) : mr_strdup(entry->name);
        const bool is_in_the_way = must_go || mr_staged_files_get(self->files, name);
        const bool is_entered = is_among(&self->subfolders, name);
        if (entry->is_folder && (is_entered || (is_in_the_way && is_among(&self->vacated, name))))
            status = check_names_free(self, name, is_in_the_way, err);
        else if ((is_in_the_way || is_entered) && !mr_entries_get(&self->ours, name))
            status = mr_refuse_foreign_part(self->to, name, err);
        free(name);
    }
    mr_entries_free(&entries);
    free(folder);
    return status;
}

static mr_status check_can_finish(const change *self, mr_error *err) {
    /* A request for each file is worth making only if there is an earlier result to lose. */
    bool checks_files = !self->store->makes_requests || self->has_success;
    if (checks_files)
        MR_TRY(mr_store_each(self->to->children, self->staged.count, check_staged, self, err));
    return check_names_free(self, NULL, false, err);
}

static mr_status commit_staged(const void *context, size_t index, mr_error *err) {
    const change *self = context;
    if (!*self->staged.items[index]->name) return MR_OK;
    mr_draft draft = mr_draft_of(self->to, self->staged.items[index]);
    const mr_status status = self->store->commit(&draft, err);
    mr_draft_free(&draft);
    return status;
}

static mr_status remove_stale(const void *context, size_t index, mr_error *err) {
    const change *self = context;
    char *path = mr_path_join(self->to->folder, self->stale.items[index]);
    const mr_status status = self->store->remove(path, err);
    free(path);
    return status;
}

static mr_status sync_folder(const change *self, const char *folder, mr_error *err) {
    return self->to->sync ? self->store->sync_folder(folder, err) : MR_OK;
}

/* Goes from the innermost folders outwards. Any that the new result needs is left as it is. */
static mr_status prune_vacated(const change *self, mr_error *err) {
    mr_status status = MR_OK;
    for (size_t i = self->vacated.count; i-- > 0 && status == MR_OK;) {
        if (is_among(&self->subfolders, self->vacated.items[i])) continue;
        char *folder = mr_path_join(self->to->folder, self->vacated.items[i]);
        if (self->store->prune_folder(folder)) status = sync_folder(self, folder, err);
        free(folder);
    }
    return status;
}

static mr_status sync_subfolders(const change *self, mr_error *err) {
    mr_status status = MR_OK;
    for (size_t i = 0; i < self->subfolders.count && status == MR_OK; i++) {
        char *folder = mr_path_join(self->to->folder, self->subfolders.items[i]);
        status = sync_folder(self, folder, err);
        free(folder);
    }
    return status;
}

/* Each sync keeps a power cut from reordering the steps on either side of it. */
static mr_status replace_result(const change *self, mr_error *err) {
    const mr_destination *to = self->to;
    MR_TRY(mr_own_parts_record(to, self->files, &self->stale, false, err));
    MR_TRY(self->store->remove(self->success_path, err));
    MR_TRY(sync_folder(self, to->folder, err));
    if (to->shape || self->ours.count > 0) MR_TRY(mr_stored_shape_put(to, err));
    MR_TRY(mr_store_each(self->to->children, self->stale.count, remove_stale, self, err));
    MR_TRY(prune_vacated(self, err));
    MR_TRY(mr_store_each(self->to->children, self->staged.count, commit_staged, self, err));
    MR_TRY(sync_subfolders(self, err));
    MR_TRY(sync_folder(self, to->folder, err));
    if (self->stale.count > 0)
        MR_TRY(mr_own_parts_record(to, self->files, &self->stale, true, err));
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
    /* The record of our parts is read back only as far as it holds such names. */
    for (size_t i = 0; i < self.files.count; i++)
        assert(mr_is_result_path(self.files.items[i]->name));
    mr_status status = publish(&self, err);
    mr_strings_free(self.subfolders.items, self.subfolders.count);
    mr_strings_free(self.vacated.items, self.vacated.count);
    free(self.stale.items);
    free(self.staged.items);
    free(self.files.items);
    mr_entries_free(&self.ours);
    free(self.success_path);
    return status == MR_OK ? MR_OK : mr_wrap(err, "publish %s", to->folder);
}

mr_status mr_publisher_commit_bare(const mr_destination *to, mr_staged_files files, mr_error *err) {
    const change self = {.to = to, .store = mr_store_for(to->folder), .staged = files};
    return mr_store_each(to->children, files.count, commit_staged, &self, err);
}
