/* Aborts what attempts that lost, failed or were killed have staged in a remote store. It is
 * hidden, yet it is stored and paid for.
 *
 * A killed attempt cannot say what it began. So before any task runs, the file `uploads` in the
 * state folder names every part that may be staged, and a name stays there until the store has been
 * asked about it. Names are appended, one to a line, and may repeat.
 *
 * A task that chooses names itself first lists them in DIR/.millrace/announced/ATTEMPT. */
#include "output/staging.h"

#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"
#include "output/draft.h"
#include "output/part_name.h"
#include "store/each.h"
#include "store/small_file.h"

#include <inttypes.h>
#include <stdlib.h>

static const char LIST_NAME[] = "uploads", ANNOUNCEMENTS[] = MR_STATE_FOLDER "/announced";

/* The job may be ending because the store is out of reach. */
enum { PATIENCE_MS = 10000 };

bool mr_staging_has_leftovers(const mr_destination *to) {
    return mr_store_for(to->folder)->needs_abort;
}

mr_status mr_staging_expect(const mr_destination *to, const mr_strings *names, mr_error *err) {
    if (!mr_staging_has_leftovers(to)) return MR_OK;
    mr_buffer lines = {0};
    mr_buffer_printf(&lines, "\n"); /* In case the last append was cut short. */
    for (size_t i = 0; i < names->count; i++) mr_buffer_printf(&lines, "%s\n", names->items[i]);
    char *path = mr_path_join(to->state, LIST_NAME);
    mr_file list;
    mr_status status = mr_file_open(&list, path, O_WRONLY | O_CREAT | O_APPEND, err);
    if (status == MR_OK) status = mr_file_write(&list, mr_buffer_bytes(&lines), err);
    if (status == MR_OK) status = mr_file_finish(&list, true, err);
    mr_file_close(&list);
    free(path);
    mr_buffer_free(&lines);
    return status;
}

mr_status mr_staging_announce(const mr_destination *to, uint64_t attempt, mr_staged_files files,
                              mr_error *err) {
    if (!mr_staging_has_leftovers(to)) return MR_OK;
    mr_buffer lines = {0};
    for (size_t i = 0; i < files.count; i++) mr_buffer_printf(&lines, "%s\n", files.items[i]->name);
    char *path = mr_sprintf("%s/%s/%016" PRIx64, to->folder, ANNOUNCEMENTS, attempt);
    const mr_status status = mr_store_for(path)->put(path, mr_buffer_bytes(&lines), true, err);
    free(path);
    mr_buffer_free(&lines);
    return status;
}

static mr_status take_announcement(const mr_destination *to, const char *path, mr_error *err) {
    mr_buffer lines = {0};
    mr_status status = mr_store_read_file(path, &lines, err);
    mr_buffer_append(&lines, (mr_bytes){"", 1});
    if (status == MR_OK) status = mr_staging_expect(to, &(mr_strings){&lines.data, 1}, err);
    mr_buffer_free(&lines);
    return status == MR_OK ? mr_store_for(path)->remove(path, err) : status;
}

/* Moves the names that tasks have announced to the list. */
static mr_status take_announcements(const mr_destination *to, mr_error *err) {
    char *folder = mr_path_join(to->folder, ANNOUNCEMENTS);
    mr_entries entries;
    mr_status status = mr_store_for(folder)->list(folder, "", &entries, err);
    for (size_t i = 0; i < entries.count && status == MR_OK; i++) {
        char *path = mr_path_join(folder, entries.items[i].name);
        status = take_announcement(to, path, err);
        free(path);
    }
    mr_entries_free(&entries);
    free(folder);
    return status;
}

/* Sorts the names. _SUCCESS is among them, since a check that DIR can be written stages it. */
static mr_status read_names(const char *path, mr_strings *names, mr_error *err) {
    mr_buffer content = {0};
    mr_status status = mr_read_file(path, &content, err);
    MR_PUSH(names->items, names->count, mr_strdup(MR_SUCCESS_NAME));
    for (mr_bytes rest = mr_buffer_bytes(&content); rest.size > 0;) {
        mr_bytes line = mr_take_line(&rest);
        char *name = mr_strndup(line.data, line.size);
        if (mr_is_result_path(name))
            MR_PUSH(names->items, names->count, name);
        else
            free(name);
    }
    mr_strings_sort(names);
    mr_buffer_free(&content);
    return status;
}

typedef struct {
    const mr_destination *to;
    mr_strings names; /* Sorted. */
    mr_staged_files kept;
} leftovers;

static mr_status abort_name(const void *context, size_t index, mr_error *err) {
    const leftovers *self = context;
    const mr_destination *to = self->to;
    const char *name = self->names.items[index];
    if (index > 0 && strcmp(name, self->names.items[index - 1]) == 0) return MR_OK;
    const mr_staged_file *kept = mr_staged_files_get(self->kept, name);
    char *path = mr_path_join(to->folder, name);
    mr_draft draft = kept ? mr_draft_of(to, kept) : (mr_draft){0};
    mr_status status = mr_store_for(path)->abort(path, kept ? &draft : NULL, err);
    mr_draft_free(&draft);
    free(path);
    return status;
}

/* Leaves the list holding just the names of the `kept` files, which are sorted. */
static mr_status abort_listed(const mr_destination *to, const char *path, mr_staged_files kept,
                              mr_error *err) {
    MR_TRY(take_announcements(to, err));
    mr_strings names = {0};
    mr_status status = read_names(path, &names, err);
    if (status == MR_OK)
        status = mr_store_each(to->children, names.count, abort_name, &(leftovers){to, names, kept},
                               err);
    mr_strings_free(names.items, names.count);
    MR_TRY(status);
    if (kept.count == 0) return mr_remove_file(path, err);
    mr_buffer lines = {0};
    for (size_t i = 0; i < kept.count; i++) mr_buffer_printf(&lines, "%s\n", kept.items[i]->name);
    status = mr_replace_file(path, mr_buffer_bytes(&lines), true, err);
    mr_buffer_free(&lines);
    return status;
}

mr_status mr_staging_abort_leftovers(const mr_destination *to, mr_staged_files kept,
                                     mr_error *err) {
    if (!mr_staging_has_leftovers(to)) return MR_OK;
    char *path = mr_path_join(to->state, LIST_NAME);
    mr_staged_files sorted = mr_staged_files_by_name(kept);
    mr_stores_set_patience(PATIENCE_MS);
    mr_status status = mr_exists(path) ? abort_listed(to, path, sorted, err) : MR_OK;
    mr_stores_set_patience(MR_STORE_PATIENCE_MS);
    free(sorted.items);
    free(path);
    return status;
}
