#include "store/s3/object.h"

#include "base/units.h"
#include "store/s3/call.h"

#include <stdlib.h>

char *mr_s3_folder(const char *url) {
    size_t length = strlen(url);
    while (length > strlen(MR_S3_SCHEME) && url[length - 1] == '/') length--;
    return mr_strndup(url, length);
}

mr_bytes mr_s3_zone(const char *url) {
    static const char SUFFIX[] = "--x-s3";
    const mr_bytes bucket = mr_s3_bucket(url);
    if (bucket.size < strlen(SUFFIX)) return mr_str("");
    const char *end = bucket.data + bucket.size - strlen(SUFFIX);
    if (strncmp(end, SUFFIX, strlen(SUFFIX)) != 0) return mr_str("");
    for (const char *start = end; start - bucket.data > 2; start--)
        if (start[-2] == '-' && start[-1] == '-') return mr_bytes_between(start, end);
    return mr_str("");
}

/* A directory bucket lists only whole folders. */
char *mr_s3_listable_prefix(const char *url) {
    const char *key = mr_s3_key(url), *slash = strrchr(key, '/');
    if (mr_s3_zone(url).size == 0) return mr_strdup(key);
    return mr_strndup(key, slash ? (size_t)(slash + 1 - key) : 0);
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

/* Reads the headers of one answer, and sets *answer to its status. A server that takes gzip as
 * leave to compress gives no size, and is asked again without. */
static mr_status describe(const char *method, const char *url, mr_s3_object *out, int *answer,
                          mr_error *err) {
    mr_s3_call call = {{method, url, .takes_gzip = true}};
    mr_status status = mr_s3_call_open(&call, err);
    if (status == MR_OK && read_headers(call.http, url, out, err) != MR_OK) {
        call.request.takes_gzip = false;
        status = mr_s3_call_open(&call, err);
        if (status == MR_OK) status = read_headers(call.http, url, out, err);
    }
    mr_s3_call_end(&call);
    *answer = call.status;
    return status;
}

/* S3 also answers 403 for an absent object, unless the whole bucket may be listed. */
static bool is_known_absent(const char *url, bool *is_secret) {
    mr_s3_objects listed;
    mr_error ignored;
    bool is_absent = mr_s3_list(url, MR_S3_ONE_LEVEL, &listed, &ignored) == MR_OK;
    for (size_t i = 0; i < listed.count; i++)
        if (strcmp(listed.items[i].url, url) == 0) is_absent = false;
    *is_secret = listed.is_forbidden;
    mr_s3_objects_free(&listed);
    return is_absent;
}

/* The refusal of a HEAD has no body. That of a GET names its cause, or the bucket's region. */
mr_status mr_s3_examine(const char *url, mr_s3_object *out, mr_error *err) {
    *out = (mr_s3_object){0};
    int answer;
    mr_status status = describe("HEAD", url, out, &answer, err);
    if (answer >= 300 && answer < 500 && answer != MR_HTTP_NOT_FOUND)
        status = describe("GET", url, out, &answer, err);
    if (answer == MR_HTTP_NOT_FOUND ||
        (answer == MR_HTTP_FORBIDDEN && is_known_absent(url, &out->is_secret)))
        return err->code = MR_OK;
    return status;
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
static mr_status list_page(const char *bucket, const char *start, mr_s3_depth depth, char **token,
                           mr_s3_objects *out, mr_error *err) {
    mr_buffer query = {0};
    if (*token) mr_s3_add_parameter(&query, "continuation-token", *token);
    if (depth == MR_S3_ONE_LEVEL) mr_s3_add_parameter(&query, "delimiter", "/");
    mr_s3_add_parameter(&query, "encoding-type", "url"); /* XML cannot hold every key. */
    mr_s3_add_parameter(&query, "list-type", "2");
    char *prefix = mr_s3_listable_prefix(start);
    mr_s3_add_parameter(&query, "prefix", prefix);
    free(prefix);
    mr_s3_call call = {{"GET", bucket, query.data}, "ListBucketResult"};
    mr_status status = mr_s3_call_perform(&call, err);
    const char *next = call.reply.next_token;
    if (status == MR_OK && next && *token && strcmp(next, *token) == 0)
        status =
            mr_error_set(err, MR_FAILED, "%s: the server repeats a page of its listing", bucket);
    if (status == MR_OK) take_page(bucket, mr_s3_key(start), &call.reply, out);
    out->is_forbidden = call.status == MR_HTTP_FORBIDDEN;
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
    do status = list_page(bucket, prefix, depth, &token, out, err);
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

mr_status mr_s3_copy(const char *source, const char *url, mr_error *err) {
    mr_s3_call call = {{"PUT", url, .source = source}, "CopyObjectResult"};
    mr_status status = mr_s3_call_perform(&call, err);
    mr_s3_call_end(&call);
    return status;
}

mr_status mr_s3_remove(const char *url, mr_error *err) {
    return mr_s3_call_if_found((mr_s3_request){"DELETE", url}, NULL, err);
}
