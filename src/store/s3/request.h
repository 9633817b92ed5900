/* Turns a request to S3 into one in HTTP, signed with AWS's Signature Version 4.
 *
 * libcurl can sign too, but not in the versions that many clusters have, and what it makes of a
 * URL differs among the rest. */
#pragma once

#include "store/http.h"
#include "store/s3/profile.h"

#include <time.h>

#define MR_S3_MARK_HEADER "x-amz-meta-millrace"
/* Follows the mark of a nested file. It tells DIR/NAME/part-00000 of a job that wrote to DIR from
 * that of a job that wrote to DIR/NAME. */
#define MR_S3_NESTED_SUFFIX "-nested"

/* All but the first two may be left zero. */
typedef struct {
    const char *method;
    const char *url;   /* s3://BUCKET/KEY, or s3://BUCKET. */
    const char *query; /* Made by mr_s3_add_parameter, in the order of the names. */
    mr_slice body;
    uint64_t mark;       /* For a new object's metadata. */
    bool is_nested;      /* Goes with the mark. */
    const char *etag;    /* Which the object must have. */
    const char *source;  /* The URL of an object to copy, in place of a body. */
    uint64_t start, end; /* The bytes to read or to copy, if not all. */
    bool takes_gzip;     /* Keeps GCS and R2 from decoding an object that is stored gzip-encoded. */
} mr_s3_request;

/* Appends NAME=VALUE to a query, encoded. */
void mr_s3_add_parameter(mr_buffer *query, const char *name, const char *value);

/* Free *out even on failure. */
mr_status mr_s3_request_sign(const mr_s3_request *request, const mr_s3_profile *profile,
                             const char *region, time_t now, mr_http_request *out, mr_error *err);
void mr_s3_request_free(mr_http_request *signed_request);
