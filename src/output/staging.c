/* Staging a file, and accepting or discarding it. */
#include "output/staging.h"

#include "base/file.h"
#include "base/folder.h"
#include "output/draft.h"
#include "output/part_name.h"

#include <stdlib.h>
#include <unistd.h>

/* The folder that `file` has in it, under `root`; or NULL. The caller frees it. */
static char *inner_folder(const char *root, const mr_staged_file *file) {
    const char *slash = strchr(file->file, '/');
    return slash ? mr_sprintf("%s/%.*s", root, (int)(slash - file->file), file->file) : NULL;
}

char *mr_staging_path(const mr_destination *to, const mr_staged_file *file,
                      const char *spill_folder) {
    const char *root = mr_staged_store(to, file)->stages_in_place ? to->staging : spill_folder;
    char *folder = inner_folder(root, file);
    if (folder) mkdir(folder, 0777); /* If this fails, opening the file will. */
    free(folder);
    return mr_path_join(root, file->file);
}

mr_status mr_stage_file(const mr_destination *to, const char *path, uint64_t attempt,
                        mr_staged_file *file, volatile uint64_t *pulse, mr_error *err) {
    assert(attempt != 0 && !file->ticket.data);
    const mr_store *store = mr_staged_store(to, file);
    mr_draft planned = mr_draft_of(to, file), draft = planned;
    draft.local_path = path;
    draft.stamp = attempt;
    mr_buffer ticket = {0};
    mr_status status = store->stage(&draft, to->sync, &ticket, pulse, err);
    file->size = draft.size;
    file->stamp = draft.stamp;
    file->ticket = (ProtobufCBinaryData){.len = ticket.size, .data = (uint8_t *)ticket.data};
    mr_draft_free(&planned);
    return status;
}

static bool stays_inside(const char *relative) {
    return *relative != '/' && !strstr(relative, "..");
}

mr_status mr_staged_accept(const mr_destination *to, mr_staged_file *file, mr_error *err) {
    if (!*file->file || !stays_inside(file->file) ||
        (*file->name && !mr_is_result_path(file->name)))
        return mr_error_set(err, MR_FAILED, "the worker reports a file outside the job's folders");
    mr_draft draft = mr_draft_of(to, file);
    mr_status status = mr_staged_store(to, file)->accept(&draft, err);
    file->stamp = draft.stamp;
    mr_draft_free(&draft);
    return status;
}

void mr_staged_discard(const mr_destination *to, const mr_staged_file *file) {
    if (!stays_inside(file->file)) return;
    char *path = mr_path_join(to->staging, file->file), *folder = inner_folder(to->staging, file);
    unlink(path);
    if (folder) rmdir(folder);
    free(folder);
    free(path);
}

void mr_staged_abort(const mr_destination *to, const mr_staged_file *file) {
    const mr_store *store = mr_staged_store(to, file);
    mr_staged_discard(to, file);
    mr_draft draft = mr_draft_of(to, file);
    mr_error ignored;
    if (draft.path) store->abort(draft.path, NULL, &ignored);
    mr_draft_free(&draft);
}
