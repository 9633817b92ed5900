#include "store/s3/upload.h"

#include "store/s3/call.h"

#include <stdlib.h>

static mr_status begin(mr_s3_upload *upload, mr_error *err) {
    mr_s3_call call = {
        {"POST", upload->url, "uploads=", .mark = upload->mark, .is_nested = upload->is_nested},
        "InitiateMultipartUploadResult"};
    mr_status status = mr_s3_call_perform(&call, err);
    if (status == MR_OK && !call.reply.upload_id)
        status = mr_error_set(err, MR_FAILED, "%s: the server gives the upload no id", upload->url);
    if (status == MR_OK) upload->id = mr_strdup(call.reply.upload_id);
    mr_s3_call_end(&call);
    return status;
}

/* The piece is of the object at `source`, unless that is NULL. */
static mr_status add_piece(mr_s3_upload *upload, const char *source, mr_slice piece,
                           mr_error *err) {
    mr_buffer query = {0};
    mr_buffer_printf(&query, "partNumber=%zu", upload->etags.count + 1);
    mr_s3_add_parameter(&query, "uploadId", upload->id);
    mr_s3_call call = {{"PUT", upload->url, query.data, .source = source}};
    if (source) {
        call.reply_kind = "CopyPartResult";
        call.request.start = piece.offset;
        if (piece.size < upload->size) call.request.end = piece.offset + piece.size;
    } else {
        call.request.body = piece;
    }
    mr_status status = mr_s3_call_perform(&call, err);
    upload->is_unsupported =
        source && (call.status == MR_HTTP_BAD_REQUEST || call.status == MR_HTTP_NOT_IMPLEMENTED);
    char *etag = NULL;
    if (status == MR_OK)
        etag =
            mr_s3_parse_etag(call.reply.etag ? call.reply.etag : mr_http_header(call.http, "ETag"));
    if (etag)
        MR_PUSH(upload->etags.items, upload->etags.count, etag);
    else if (status == MR_OK)
        status = mr_error_set(err, MR_FAILED, "%s: the server gives no ETag", upload->url);
    mr_s3_call_end(&call);
    mr_buffer_free(&query);
    return status;
}

static mr_status ask_about(const mr_s3_upload *upload, const char *method, bool *exists,
                           mr_error *err) {
    mr_buffer query = {0};
    mr_s3_add_parameter(&query, "uploadId", upload->id);
    mr_status status =
        mr_s3_call_if_found((mr_s3_request){method, upload->url, query.data}, exists, err);
    mr_buffer_free(&query);
    return status;
}

static mr_status abort_upload(const mr_s3_upload *upload, mr_error *err) {
    return ask_about(upload, "DELETE", NULL, err);
}

mr_status mr_s3_upload_exists(const mr_s3_upload *upload, bool *exists, mr_error *err) {
    return ask_about(upload, "GET", exists, err);
}

static mr_status upload_pieces(mr_s3_upload *upload, const char *source, mr_file *file,
                               volatile uint64_t *pulse, mr_error *err) {
    MR_TRY(begin(upload, err));
    uint64_t size = upload->size, offset = 0;
    uint64_t piece_size = MR_MAX(mr_divide_up(size, MR_S3_MAX_PIECES), MR_S3_MIN_PIECE_SIZE);
    mr_status status;
    do { /* Even an empty file needs one piece. */
        status = add_piece(upload, source,
                           (mr_slice){file, offset, MR_MIN(size - offset, piece_size)}, err);
        offset += piece_size;
        ++*pulse;
    } while (status == MR_OK && offset < size);
    mr_error ignored;
    if (status != MR_OK) abort_upload(upload, &ignored);
    return status;
}

mr_status mr_s3_upload_file(mr_s3_upload *upload, mr_file *file, volatile uint64_t *pulse,
                            mr_error *err) {
    return upload_pieces(upload, NULL, file, pulse, err);
}

mr_status mr_s3_upload_copy(mr_s3_upload *upload, const char *source, volatile uint64_t *pulse,
                            mr_error *err) {
    return upload_pieces(upload, source, NULL, pulse, err);
}

void mr_s3_upload_free(mr_s3_upload *upload) {
    free(upload->id);
    mr_strings_free(upload->etags.items, upload->etags.count);
    upload->id = NULL;
    upload->etags = (mr_strings){0};
}

static mr_status write_piece_list(const mr_strings *etags, mr_slice *out, mr_error *err) {
    mr_buffer xml = {0};
    mr_buffer_printf(&xml, "<CompleteMultipartUpload>");
    for (size_t i = 0; i < etags->count; i++)
        mr_buffer_printf(&xml, "<Part><PartNumber>%zu</PartNumber><ETag>\"%s\"</ETag></Part>",
                         i + 1, etags->items[i]);
    mr_buffer_printf(&xml, "</CompleteMultipartUpload>");
    out->size = xml.size;
    mr_status status = mr_file_open_in_memory(out->file, err);
    if (status == MR_OK) status = mr_file_write(out->file, mr_buffer_bytes(&xml), err);
    mr_buffer_free(&xml);
    return status;
}

static bool is_complete(const mr_s3_upload *upload) {
    mr_s3_object object;
    mr_error ignored;
    bool marked = mr_s3_examine(upload->url, &object, &ignored) == MR_OK &&
                  object.mark == upload->mark && object.size == upload->size;
    mr_s3_object_free(&object);
    return marked;
}

/* If the answer to one try was lost, the next finds no such upload. */
mr_status mr_s3_upload_complete(mr_s3_upload *upload, mr_error *err) {
    mr_buffer query = {0};
    mr_file list = {0};
    mr_s3_add_parameter(&query, "uploadId", upload->id);
    mr_s3_call call = {{"POST", upload->url, query.data, {&list}}, "CompleteMultipartUploadResult"};
    mr_status status = write_piece_list(&upload->etags, &call.request.body, err);
    if (status == MR_OK) status = mr_s3_call_perform(&call, err);
    mr_s3_call_end(&call);
    mr_file_close(&list);
    mr_buffer_free(&query);
    if (call.status != MR_HTTP_NOT_FOUND) return status;
    upload->is_gone = !is_complete(upload);
    return upload->is_gone ? status : MR_OK;
}

/* Replaces *marker with that of the next page, or NULL. */
static mr_status abort_page(const char *url, const char *kept_id, char **marker, mr_error *err) {
    const char *key = mr_s3_key(url);
    char *bucket = mr_strndup(url, (size_t)(key - 1 - url)), *prefix = mr_s3_listable_prefix(url);
    mr_buffer query = {0};
    if (*marker) mr_s3_add_parameter(&query, "key-marker", *marker);
    mr_s3_add_parameter(&query, "prefix", prefix);
    mr_s3_add_parameter(&query, "uploads", "");
    mr_s3_call call = {{"GET", bucket, query.data}, "ListMultipartUploadsResult"};
    mr_status status = mr_s3_call_perform(&call, err);
    for (size_t i = 0; i < call.reply.count && status == MR_OK; i++) {
        const mr_s3_entry *found = &call.reply.entries[i];
        if (found->upload_id && strcmp(found->key, key) == 0 &&
            !(kept_id && strcmp(found->upload_id, kept_id) == 0))
            status = abort_upload(&(mr_s3_upload){url, .id = found->upload_id}, err);
    }
    const char *next = call.reply.next_token;
    bool goes_on = status == MR_OK && next && !(*marker && strcmp(next, *marker) == 0);
    free(*marker);
    *marker = goes_on ? mr_strdup(next) : NULL;
    mr_s3_call_end(&call);
    mr_buffer_free(&query);
    free(prefix);
    free(bucket);
    return status;
}

/* One URL at a time, because MinIO lists uploads only by their whole key. */
mr_status mr_s3_abort_uploads(const char *url, const char *kept_id, mr_error *err) {
    char *marker = NULL;
    mr_status status;
    do status = abort_page(url, kept_id, &marker, err);
    while (marker);
    return status;
}

mr_status mr_s3_check_writable(const char *folder, mr_error *err) {
    char *url = mr_sprintf("%s/" MR_S3_TRIAL_NAME, folder);
    mr_s3_upload trial = {url};
    mr_status status = begin(&trial, err);
    if (status == MR_OK) status = abort_upload(&trial, err);
    mr_s3_upload_free(&trial);
    free(url);
    return status == MR_OK ? MR_OK : mr_wrap(err, "cannot write to %s", folder);
}
