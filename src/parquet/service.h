/* The companion's side of the socket: it takes requests, and keeps the files that they open. */
#pragma once

#include "parquet/backend.h"
#include "parquet/wire.h"

/* What a handle names. An implementation embeds this as its first member. */
typedef struct mr_parquet_object mr_parquet_object;
struct mr_parquet_object {
    void (*close)(mr_parquet_object *object);
};

typedef struct {
    int socket;
    const mr_parquet_backend *backend;
    mr_bytes payload;
    /* What the request's handle names, or NULL. A request that opens a file sets it. */
    mr_parquet_object *object;
    mr_buffer *reply; /* Empty at first. */
} mr_parquet_request;

/* Serves one kind of request. */
typedef mr_status mr_parquet_handler(mr_parquet_request *request, mr_error *err);

/* The companion's whole life: serves requests until the engine closes the socket that is its
 * standard input. Returns the exit status. */
int mr_parquet_main(const mr_parquet_backend *backend);

/* Calls the engine back during a request. Its answer must have just `size` bytes, which may be 0.
 * If the engine fails, it reports its own error for the request, whatever the handler answers. */
mr_status mr_parquet_call_back(int socket, mr_parquet_kind kind, mr_bytes payload, void *answer,
                               size_t size, mr_error *err);
