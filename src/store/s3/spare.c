#include "store/s3/spare.h"

#include "store/s3/call.h"

#include <inttypes.h>
#include <stdlib.h>

/* It ends in a slash. The caller frees it. */
static char *spares_folder(const char *url) {
    const char *name = strrchr(url, '/') + 1;
    return mr_sprintf("%.*s.millrace/staged/%s/", (int)(name - url), url, name);
}

static char *spare_url(const char *url, uint64_t mark) {
    char *folder = spares_folder(url);
    char *spare = mr_sprintf("%s%016" PRIx64, folder, mark);
    free(folder);
    return spare;
}

/* An upload of the same file, to `url`. */
static mr_s3_upload upload_like(const mr_s3_upload *upload, const char *url) {
    return (mr_s3_upload){
        .url = url, .mark = upload->mark, .is_nested = upload->is_nested, .size = upload->size};
}

static mr_status put_marked(const mr_s3_upload *spare, mr_slice body, mr_error *err) {
    mr_s3_call call = {
        {"PUT", spare->url, .body = body, .mark = spare->mark, .is_nested = spare->is_nested}};
    mr_status status = mr_s3_call_perform(&call, err);
    mr_s3_call_end(&call);
    return status;
}

/* An upload can be found only by its key, so an empty object shows that key meanwhile, in case this
 * process is killed. A beginning whose answer was lost leaves a second upload. */
static mr_status send_spare(mr_s3_upload *spare, mr_file *file, volatile uint64_t *pulse,
                            mr_error *err) {
    if (spare->size <= MR_S3_MIN_PIECE_SIZE)
        return put_marked(spare, (mr_slice){.file = file, .size = spare->size}, err);
    MR_TRY(put_marked(spare, (mr_slice){0}, err));
    MR_TRY(mr_s3_upload_file(spare, file, pulse, err));
    MR_TRY(mr_s3_upload_complete(spare, err));
    return mr_s3_abort_uploads(spare->url, NULL, err);
}

mr_status mr_s3_spare_stage(mr_s3_upload *upload, mr_file *file, volatile uint64_t *pulse,
                            mr_error *err) {
    char *url = spare_url(upload->url, upload->mark);
    mr_s3_upload spare = upload_like(upload, url);
    mr_status status = send_spare(&spare, file, pulse, err);
    if (status == MR_OK) status = mr_s3_upload_copy(upload, url, pulse, err);
    if (upload->is_unsupported) {
        mr_s3_upload_free(upload);
        status = mr_s3_upload_file(upload, file, pulse, err);
    }
    mr_s3_upload_free(&spare);
    free(url);
    return status;
}

mr_status mr_s3_spare_exists(const mr_s3_upload *upload, bool *exists, mr_error *err) {
    char *url = spare_url(upload->url, upload->mark);
    mr_s3_object spare;
    mr_status status = mr_s3_examine(url, &spare, err);
    *exists = spare.url && spare.mark == upload->mark && spare.size == upload->size;
    mr_s3_object_free(&spare);
    free(url);
    return status;
}

static mr_status copy_spare(const mr_s3_upload *gone, const char *spare, mr_error *err) {
    bool exists;
    MR_TRY(mr_s3_spare_exists(gone, &exists, err));
    if (!exists)
        return mr_error_set(err, MR_FAILED, "the finished part %s is gone, and so is its spare %s",
                            gone->url, spare);
    mr_s3_upload again = upload_like(gone, gone->url);
    mr_status status = mr_s3_upload_copy(&again, spare, &(uint64_t){0}, err);
    if (status == MR_OK) status = mr_s3_upload_complete(&again, err);
    if (again.is_unsupported) status = mr_s3_copy(spare, gone->url, err);
    mr_s3_upload_free(&again);
    return status;
}

mr_status mr_s3_spare_commit(mr_s3_upload *upload, mr_error *err) {
    char *spare = spare_url(upload->url, upload->mark);
    mr_status status = mr_s3_upload_complete(upload, err);
    if (upload->is_gone) status = copy_spare(upload, spare, err);
    mr_error ignored; /* It is then a leftover like any other. */
    if (status == MR_OK) mr_s3_remove(spare, &ignored);
    free(spare);
    return status;
}

/* Only an object that carries the mark in its name is ours. */
static mr_status remove_spare(const char *url, uint64_t mark, mr_error *err) {
    mr_s3_object found;
    MR_TRY(mr_s3_examine(url, &found, err));
    bool is_ours = found.mark == mark;
    mr_s3_object_free(&found);
    if (!is_ours) return MR_OK;
    MR_TRY(mr_s3_abort_uploads(url, NULL, err));
    return mr_s3_remove(url, err);
}

mr_status mr_s3_remove_spares(const char *url, uint64_t kept_mark, mr_error *err) {
    char *folder = spares_folder(url);
    mr_s3_objects spares;
    mr_status status = mr_s3_list(folder, MR_S3_ONE_LEVEL, &spares, err);
    for (size_t i = 0; i < spares.count && status == MR_OK; i++) {
        const char *spare = spares.items[i].url;
        uint64_t mark = strtoull(spare + strlen(folder), NULL, 16);
        if (mark != 0 && mark != kept_mark) status = remove_spare(spare, mark, err);
    }
    mr_s3_objects_free(&spares);
    free(folder);
    return status;
}
