#include "store/s3/store.h"

#include "base/folder.h"
#include "store/http.h"
#include "store/input_errors.h"
#include "store/s3/inputs.h"
#include "store/s3/spare.h"

#include "store/s3/ticket.pb-c.h"
#include "store/url_names.h"

#include <stdlib.h>
#include <unistd.h>

typedef Mr__S3Ticket s3_ticket;

static mr_status list(const char *folder, const char *prefix, mr_entries *out, mr_error *err) {
    *out = (mr_entries){0};
    char *start = mr_path_join(folder, prefix);
    size_t skipped = strlen(start) - strlen(prefix);
    mr_s3_objects found;
    mr_status status = mr_s3_list(start, MR_S3_ONE_LEVEL, &found, err);
    for (size_t i = 0; i < found.count; i++) {
        const mr_s3_object *object = &found.items[i];
        const char *name = object->url + skipped;
        size_t length = strcspn(name, "/");
        if (length == 0) continue; /* It is a marker of the folder itself. */
        MR_PUSH(out->items, out->count,
                (mr_entry){.name = mr_strndup(name, length),
                           .is_folder = name[length] == '/',
                           .size = object->size});
    }
    mr_entries_sort(out);
    mr_s3_objects_free(&found);
    free(start);
    return status;
}

static mr_status stat_object(const char *url, mr_entry *out, bool *exists, mr_error *err) {
    mr_s3_object object;
    mr_status status = mr_s3_examine(url, &object, err);
    *out = (mr_entry){.size = object.size, .stamp = object.mark, .is_nested = object.is_nested};
    *exists = object.url != NULL;
    if (object.is_secret)
        status = err->code = MR_OK; /* So is every absent key, to a mere reader. */
    mr_s3_object_free(&object);
    return status;
}

static mr_status check_readable(const char *url, mr_error *err) {
    mr_s3_object object;
    MR_TRY(mr_s3_examine(url, &object, err));
    bool exists = object.url != NULL;
    mr_s3_object_free(&object);
    return exists ? MR_OK : mr_error_set(err, MR_FAILED, "%s", url);
}

static mr_status take_snapshot(const char *url, mr_snapshot *out, mr_head *head, bool *is_stream,
                               mr_error *err) {
    *out = (mr_snapshot){0};
    head->is_known = false;
    if (is_stream) *is_stream = false;
    mr_s3_object object;
    MR_TRY(mr_s3_examine(url, &object, err));
    if (!object.url) return mr_input_changed(url, "removed", err);
    *out = (mr_snapshot){.size = object.size, .etag = mr_strdup(object.etag)};
    mr_s3_object_free(&object);
    return MR_OK;
}

static void write_ticket(const mr_s3_upload *upload, mr_buffer *out) {
    s3_ticket ticket = MR__S3_TICKET__INIT;
    ticket.url = (char *)upload->url;
    ticket.id = upload->id;
    ticket.etags = upload->etags.items;
    ticket.n_etags = upload->etags.count;
    ticket.mark = upload->mark;
    char *room = mr_buffer_reserve(out, mr__s3_ticket__get_packed_size(&ticket));
    out->size += mr__s3_ticket__pack(&ticket, (uint8_t *)room);
}

/* Accepts NULL. */
static void free_ticket(s3_ticket *ticket) {
    if (ticket) mr__s3_ticket__free_unpacked(ticket, NULL);
}

/* NULL unless the draft has a ticket for its path: an upload cannot be renamed. */
static s3_ticket *read_ticket(const mr_draft *draft) {
    s3_ticket *ticket =
        mr__s3_ticket__unpack(NULL, draft->ticket.size, (const uint8_t *)draft->ticket.data);
    if (ticket && strcmp(ticket->url, draft->path) == 0) return ticket;
    free_ticket(ticket);
    return NULL;
}

static mr_status refuse_ticket(const mr_draft *draft, mr_error *err) {
    return mr_error_set(err, MR_FAILED, "the part %s was not uploaded", draft->path);
}

/* Borrows from the ticket. */
static mr_s3_upload upload_of(const mr_draft *draft, const s3_ticket *ticket) {
    return (mr_s3_upload){.url = ticket->url,
                          .mark = ticket->mark,
                          .is_nested = draft->is_nested,
                          .size = draft->size,
                          .id = ticket->id,
                          .etags = {ticket->etags, ticket->n_etags}};
}

static mr_status stage(mr_draft *draft, bool sync, mr_buffer *ticket, volatile uint64_t *pulse,
                       mr_error *err) {
    assert(draft->stamp != 0);
    mr_file file;
    MR_TRY(mr_file_open(&file, draft->local_path, O_RDONLY, err));
    mr_s3_upload upload = {.url = draft->path, .mark = draft->stamp, .is_nested = draft->is_nested};
    struct stat info = {0};
    mr_status status = mr_file_stat(&file, &info, err);
    draft->size = upload.size = (uint64_t)info.st_size;
    if (status == MR_OK) status = mr_s3_spare_stage(&upload, &file, pulse, err);
    if (status == MR_OK) write_ticket(&upload, ticket);
    mr_s3_upload_free(&upload);
    mr_file_close(&file);
    unlink(draft->local_path);
    return status;
}

static mr_status accept_draft(mr_draft *draft, mr_error *err) {
    s3_ticket *ticket = read_ticket(draft);
    if (!ticket) return refuse_ticket(draft, err);
    draft->stamp = ticket->mark;
    free_ticket(ticket);
    return MR_OK;
}

static mr_status find_staged(const mr_draft *draft, bool *found, mr_error *err) {
    *found = false;
    s3_ticket *ticket = read_ticket(draft);
    if (!ticket) return MR_OK;
    mr_s3_upload upload = upload_of(draft, ticket);
    mr_status status = mr_s3_spare_exists(&upload, found, err);
    if (status == MR_OK && !*found) status = mr_s3_upload_exists(&upload, found, err);
    free_ticket(ticket);
    return status;
}

static mr_status report_lost(const mr_draft *draft, mr_error *err) {
    return mr_error_set(err, MR_FAILED, "the finished part %s was removed before it was published",
                        draft->path);
}

static mr_status commit(const mr_draft *draft, mr_error *err) {
    s3_ticket *ticket = read_ticket(draft);
    if (!ticket) return refuse_ticket(draft, err);
    mr_s3_upload upload = upload_of(draft, ticket);
    mr_status status = mr_s3_spare_commit(&upload, err);
    free_ticket(ticket);
    return status;
}

static mr_status abort_staged(const char *url, const mr_draft *kept, mr_error *err) {
    s3_ticket *ticket = kept ? read_ticket(kept) : NULL;
    mr_status status = mr_s3_abort_uploads(url, ticket ? ticket->id : NULL, err);
    if (status == MR_OK) status = mr_s3_remove_spares(url, ticket ? ticket->mark : 0, err);
    free_ticket(ticket);
    return status;
}

static mr_status put(const char *url, mr_bytes content, bool sync, mr_error *err) {
    return mr_s3_put(url, content, err);
}

/* A folder exists only through its objects. */
static bool prune_folder(const char *folder) {
    return true;
}

/* Whatever S3 has answered is durable. */
static mr_status sync_nothing(const char *url, mr_error *err) {
    return MR_OK;
}

const mr_store mr_s3_store = {
    .name = "S3",
    .scheme = MR_S3_SCHEME,
    .makes_requests = true,
    .needs_abort = true,
    .marks_files = true,
    .library_memory = MR_HTTP_LIBRARY_MEMORY,
    .client_memory = MR_HTTP_CLIENT_MEMORY,
    .snapshot_facts = "name, size and ETag; of a local one, times and inode too",
    .requirement = "its own AWS credentials and settings",
    .list = list,
    .stat = stat_object,
    .check_readable = check_readable,
    .find_inputs = mr_s3_find_inputs,
    .take_snapshot = take_snapshot,
    .open = mr_s3_open,
    .may_hold = mr_url_may_hold,
    .file_key = mr_url_file_key,
    .is_same_file = mr_url_is_same_file,
    .check_writable = mr_s3_check_writable,
    .stage = stage,
    .accept = accept_draft,
    .find_staged = find_staged,
    .report_lost = report_lost,
    .commit = commit,
    .abort = abort_staged,
    .put = put,
    .remove = mr_s3_remove,
    .prune_folder = prune_folder,
    .sync_file = sync_nothing,
    .sync_folder = sync_nothing,
};
