/* The messages between the engine and its companion, on a socket that is the companion's standard
 * input. Both are on one machine, so numbers are in its byte order.
 *
 * The engine sends a request and waits. The companion may then call back any number of times, and
 * the engine answers each call. Last, the companion answers the request. An answer is DONE or
 * FAILED. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Raised with any change to the messages. */
enum { MR_PARQUET_PROTOCOL = 4 };

typedef enum {
    /* Answers. */
    MR_PARQUET_DONE,
    MR_PARQUET_FAILED, /* The message. The frame's `handle` is the mr_status. */

    /* Requests. */
    /* Always the first. The frame's `handle` is MR_PARQUET_PROTOCOL, and the reply is the backend's
     * `overhead`. */
    MR_PARQUET_HELLO,
    MR_PARQUET_CLOSE, /* Frees what the handle names, if anything. */

    /* Reading: see read_messages.h. */
    MR_PARQUET_OPEN,
    MR_PARQUET_SELECT,
    MR_PARQUET_NEXT,
    MR_PARQUET_MEASURE,
    MR_PARQUET_READ_BYTES, /* A call back. */

    /* Writing: see writing.h. */
    MR_PARQUET_CREATE,
    MR_PARQUET_WRITE,
    MR_PARQUET_END_GROUP,
    MR_PARQUET_FINISH,
    MR_PARQUET_WRITE_BYTES, /* A call back. */

    MR_PARQUET_KINDS
} mr_parquet_kind;

/* `size` bytes follow it. */
typedef struct {
    uint32_t kind;
    uint32_t handle; /* The engine's number for an open file. */
    uint64_t size;
} mr_parquet_frame;

/* These fail with MR_CLOSED if the other end is gone. */
mr_status mr_parquet_send(int socket, mr_parquet_kind kind, uint32_t handle, mr_bytes payload,
                          mr_error *err);
/* Sends DONE with the payload, or FAILED with `failure` if that is not NULL. */
mr_status mr_parquet_answer(int socket, mr_bytes payload, const mr_error *failure, mr_error *err);
/* Receives exactly `size` bytes. */
mr_status mr_parquet_receive(int socket, void *into, size_t size, mr_error *err);
/* Replaces the buffer's content with a frame's payload. */
mr_status mr_parquet_receive_payload(int socket, const mr_parquet_frame *frame, mr_buffer *out,
                                     mr_error *err);
/* Makes the error that a FAILED frame stands for. */
mr_status mr_parquet_failure(const mr_parquet_frame *frame, mr_bytes payload, mr_error *err);
