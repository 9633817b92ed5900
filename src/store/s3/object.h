/* Objects in S3, each named by a URL: s3://BUCKET/KEY, with the key as it is and nothing escaped.
 *
 * Every call waits out a busy or absent server, and renews credentials that have expired, so an
 * error is one that lasted. Each error names the URL. */
#pragma once

#include "base/file.h"
#include "base/memory.h"
#include "store/store.h"

#define MR_S3_SCHEME "s3://"

static inline bool mr_is_s3(const char *path) {
    return strncmp(path, MR_S3_SCHEME, strlen(MR_S3_SCHEME)) == 0;
}

static inline mr_bytes mr_s3_bucket(const char *url) {
    url += strlen(MR_S3_SCHEME);
    return (mr_bytes){url, strcspn(url, "/")};
}

static inline const char *mr_s3_key(const char *url) {
    mr_bytes bucket = mr_s3_bucket(url);
    return bucket.data + bucket.size + (bucket.data[bucket.size] == '/');
}

/* The ZONE of a directory bucket, whose name is NAME--ZONE--x-s3. Empty for any other bucket. */
mr_bytes mr_s3_zone(const char *url);
/* As much of a URL's key as its bucket lets a listing start with. The caller frees it. */
char *mr_s3_listable_prefix(const char *url);

/* The URL less any slashes at its end. The caller frees it. */
char *mr_s3_folder(const char *url);

typedef struct {
    char *url;
    char *etag; /* NULL for a folder, whose URL ends in a slash. */
    uint64_t size;
    uint64_t mark;  /* As its upload was given, or 0. A listing does not tell. */
    bool is_nested; /* Likewise. */
    bool is_secret; /* The server refused even to say whether it exists. */
} mr_s3_object;

typedef struct {
    mr_s3_object *items;
    size_t count;
    bool is_forbidden; /* The server refused to list them. */
} mr_s3_objects;

/* Leaves *out zeroed if there is no such object. One that may not be read is an error. */
mr_status mr_s3_examine(const char *url, mr_s3_object *out, mr_error *err);
void mr_s3_object_free(mr_s3_object *object);

typedef enum { MR_S3_ONE_LEVEL, MR_S3_ALL_LEVELS } mr_s3_depth;

/* All whose URL starts with `prefix`, in no order. Free *out even on failure. */
mr_status mr_s3_list(const char *prefix, mr_s3_depth depth, mr_s3_objects *out, mr_error *err);
void mr_s3_objects_free(mr_s3_objects *objects);

/* The store's `open`. It makes no request: the first read asks for the bytes up to `likely_end`. */
mr_status mr_s3_open(const mr_range_request *request, mr_range **out, mr_error *err);

mr_status mr_s3_put(const char *url, mr_bytes content, mr_error *err);
/* Copies within the server, with the mark. AWS does so for up to 5 GiB. */
mr_status mr_s3_copy(const char *source, const char *url, mr_error *err);
/* An object that is already gone is no error. */
mr_status mr_s3_remove(const char *url, mr_error *err);
