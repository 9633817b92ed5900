#include "store/s3/object.h"

#include "base/units.h"
#include "store/s3/call.h"

#include <stdlib.h>

char *mr_s3_folder(const char *url) {
    size_t length = strlen(url);
    while (length > strlen(MR_S3_SCHEME) && url[length - 1] == '/') length--;
    return mr_strndup(url, length);
}

static mr_status read_headers(const mr_http *http, const char *url, mr_s3_object *out,
                              mr_error *err) {
    if (mr_parse_count(mr_http_header(http, "Content-Length"), 0, INT64_MAX, &out->size, err) !=
            MR_OK ||
        !(out->etag = mr_s3_parse_etag(mr_http_header(http, "ETag"))))
        return mr_error_set(err, MR_FAILED, "%s: the server gives no size or no ETag", url);
    out->url = mr_strdup(url);
    char *suffix;
    out->mark = strtoull(mr_http_header(http, MR_S3_MARK_HEADER), &suffix, 16);
    out->is_nested = strcmp(suffix, MR_S3_NESTED_SUFFIX) == 0;
    return MR_OK;
}

mr_status mr_s3_examine(const char *url, mr_s3_object *out, mr_error *err) {
    *out = (mr_s3_object){0};
    mr_s3_call call = {{"HEAD", url}};
    mr_status status = mr_s3_call_perform(&call, err);
    if (status == MR_OK) status = read_headers(call.http, url, out, err);
    mr_s3_call_end(&call);
    return call.status / 100 == 4 ? err->code = MR_OK : status;
}

void mr_s3_object_free(mr_s3_object *object) {
    free(object->url);
    free(object->etag);
    *object = (mr_s3_object){0};
}

static void take_page(const char *bucket, const char *prefix, mr_s3_reply *page,
                      mr_s3_objects *out) {
    for (size_t i = 0; i < page->count; i++) {
        mr_s3_entry *entry = &page->entries[i];
        if (strncmp(entry->key, prefix, strlen(prefix)) != 0) continue;
        MR_PUSH(out->items, out->count,
                (mr_s3_object){mr_sprintf("%s/%s", bucket, entry->key), entry->etag, entry->size});
        entry->etag = NULL;
    }
}

/* Replaces *token with that of the next page, or NULL. */
static mr_status list_page(const char *bucket, const char *prefix, mr_s3_depth depth, char **token,
                           mr_s3_objects *out, mr_error *err) {
    mr_buffer query = {0};
    if (*token) mr_s3_add_parameter(&query, "continuation-token", *token);
    if (depth == MR_S3_ONE_LEVEL) mr_s3_add_parameter(&query, "delimiter", "/");
    mr_s3_add_parameter(&query, "encoding-type", "url"); /* XML cannot hold every key. */
    mr_s3_add_parameter(&query, "list-type", "2");
    mr_s3_add_parameter(&query, "prefix", prefix);
    mr_s3_call call = {{"GET", bucket, query.data}, "ListBucketResult"};
    mr_status status = mr_s3_call_perform(&call, err);
    const char *next = call.reply.next_token;
    if (status == MR_OK && next && *token && strcmp(next, *token) == 0)
        status =
            mr_error_set(err, MR_FAILED, "%s: the server repeats a page of its listing", bucket);
    if (status == MR_OK) take_page(bucket, prefix, &call.reply, out);
    free(*token);
    *token = status == MR_OK && next ? mr_strdup(next) : NULL;
    mr_s3_call_end(&call);
    mr_buffer_free(&query);
    return status;
}

mr_status mr_s3_list(const char *prefix, mr_s3_depth depth, mr_s3_objects *out, mr_error *err) {
    *out = (mr_s3_objects){0};
    mr_bytes name = mr_s3_bucket(prefix);
    char *bucket = mr_sprintf(MR_S3_SCHEME "%.*s", (int)name.size, name.data), *token = NULL;
    mr_status status;
    do status = list_page(bucket, mr_s3_key(prefix), depth, &token, out, err);
    while (token);
    free(bucket);
    return status;
}

void mr_s3_objects_free(mr_s3_objects *objects) {
    for (size_t i = 0; i < objects->count; i++) mr_s3_object_free(&objects->items[i]);
    free(objects->items);
    *objects = (mr_s3_objects){0};
}

mr_status mr_s3_put(const char *url, mr_bytes content, mr_error *err) {
    mr_file file;
    MR_TRY(mr_file_open_in_memory(&file, err));
    mr_s3_call call = {{"PUT", url, .body = {.file = &file, .size = content.size}}};
    mr_status status = mr_file_write(&file, content, err);
    if (status == MR_OK) status = mr_s3_call_perform(&call, err);
    mr_s3_call_end(&call);
    mr_file_close(&file);
    return status;
}

mr_status mr_s3_remove(const char *url, mr_error *err) {
    return mr_s3_call_if_found((mr_s3_request){"DELETE", url}, NULL, err);
}
