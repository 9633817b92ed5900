/* One HTTP exchange at a time, whose answer is pulled like a file. libcurl does the work, and is
 * loaded at the first request, since it would double the start-up time of every other job.
 *
 * Call order: start, read (any number), end. A failure that a new try may not meet is MR_CLOSED. */
#pragma once

#include "base/file.h"
#include "base/memory.h"

enum {
    MR_HTTP_LIBRARY_MEMORY = 6 * MR_MIB, /* libcurl and all that it loads, once on a machine. */
    MR_HTTP_CLIENT_MEMORY = 4 * MR_MIB, /* In each process: their data, certificates and buffers. */
};

enum {
    MR_HTTP_OK = 200,
    MR_HTTP_PARTIAL_CONTENT = 206,
    MR_HTTP_BAD_REQUEST = 400,
    MR_HTTP_UNAUTHORIZED = 401,
    MR_HTTP_FORBIDDEN = 403,
    MR_HTTP_NOT_FOUND = 404,
    MR_HTTP_GONE = 410,
    MR_HTTP_BAD_RANGE = 416,
    MR_HTTP_NOT_IMPLEMENTED = 501,
};

/* Whether a status says that the server is busy or at fault, so that a new try may succeed. */
static inline bool mr_http_status_may_pass(int status) {
    return (status >= 500 && status != MR_HTTP_NOT_IMPLEMENTED) || status == 408 || status == 429;
}

/* A URL as libcurl understands it, so that what is checked is what is contacted. */
typedef struct {
    char *text;   /* All of it. */
    char *scheme; /* In lower case. */
    char *host;   /* An IPv6 address has its brackets. */
    char *port;   /* The scheme's own, if it names none. */
} mr_url;

/* Parses `text`, which may be relative to `base` unless that is NULL. The error does not repeat
 * either. Free *out even on failure. */
mr_status mr_url_parse(const char *base, const char *text, mr_url *out, mr_error *err);
/* Leaves it zeroed. */
void mr_url_free(mr_url *url);

typedef struct {
    const char *method, *url;
    mr_strings headers; /* "Name: value" */
    mr_slice body;
    const char *ca_bundle; /* Empty for the system's. */
    bool avoids_proxy;     /* Whatever the environment says. */
} mr_http_request;

typedef struct mr_http mr_http;

/* Returns once the answer's headers are in. Borrows the body's file. End *out even on failure. */
mr_status mr_http_start(const mr_http_request *request, mr_http **out, mr_error *err);
int mr_http_status(const mr_http *http);
/* Empty if the answer has no such header. */
const char *mr_http_header(const mr_http *http, const char *name);
/* How long the answer's Retry-After asks us to wait, or 0. */
uint64_t mr_http_retry_after_ms(const mr_http *http);
/* *got is 0 only at the end. A body that is cut short is an error. */
mr_status mr_http_read(mr_http *http, char *into, size_t size, size_t *got, mr_error *err);
/* If the answer was read to its end, its connection serves the next request. Accepts NULL. */
void mr_http_end(mr_http *http);
