/* Reads the XML that S3 answers with: a listing, a new upload or an error. It does no I/O. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

/* An object, an upload in progress, or a prefix that some keys share. */
typedef struct {
    char *key;
    char *etag, *upload_id; /* A prefix has neither. */
    uint64_t size;
} mr_s3_entry;

/* A string that the reply lacks is NULL. */
typedef struct {
    char *kind; /* The outermost element. */
    char *code, *message, *region;
    char *upload_id;
    char *etag;       /* Of a copy. */
    char *next_token; /* Set if the listing goes on. */
    mr_s3_entry *entries;
    size_t count;
    bool is_cut_short; /* It was refused because it ends before its XML does. */
} mr_s3_reply;

/* No bytes are an empty reply. Free *out even on failure. */
mr_status mr_s3_reply_parse(mr_bytes xml, mr_s3_reply *out, mr_error *err);
/* Leaves the reply empty. */
void mr_s3_reply_free(mr_s3_reply *reply);

/* An ETag less its quotes, which the caller frees; or NULL if the text cannot be one. */
char *mr_s3_parse_etag(const char *text);
