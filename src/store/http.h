/* One HTTP exchange at a time, whose answer is pulled like a file. libcurl does the work, and is
 * loaded at the first request, since it would double the start-up time of every other job.
 *
 * Call order: start, read (any number), end. A failure that a new try may not meet is MR_CLOSED. */
#pragma once

#include "base/file.h"
#include "base/memory.h"

/* Some of a file's bytes. A zeroed slice is empty. */
typedef struct {
    mr_file *file;
    uint64_t offset, size;
} mr_slice;

typedef struct {
    const char *method, *url;
    mr_strings headers; /* "Name: value" */
    mr_slice body;
    const char *ca_bundle; /* Empty for the system's. */
} mr_http_request;

typedef struct mr_http mr_http;

/* Returns once the answer's headers are in. Borrows the body's file. End *out even on failure. */
mr_status mr_http_start(const mr_http_request *request, mr_http **out, mr_error *err);
int mr_http_status(const mr_http *http);
/* Empty if the answer has no such header. */
const char *mr_http_header(const mr_http *http, const char *name);
/* *got is 0 only at the end. A body that is cut short is an error. */
mr_status mr_http_read(mr_http *http, char *into, size_t size, size_t *got, mr_error *err);
/* If the answer was read to its end, its connection serves the next request. Accepts NULL. */
void mr_http_end(mr_http *http);
