/* The engine's side of the Parquet companion: see parquet/wire.h. A process starts one when it
 * first needs it, keeps it, and starts another if that one dies.
 *
 * The program is millrace-parquet, beside millrace or in libexec. $MILLRACE_PARQUET replaces it
 * with a command: the words of its argv, one on each line. Call order: open, call any number,
 * close. */
#pragma once

#include "parquet/wire.h"

/* Names one open file in the companion. A zeroed handle is closed. */
typedef struct {
    uint32_t number;
    uint64_t companion; /* Which of this process's companions has the file; 0 if closed. */
} mr_companion_handle;

typedef struct {
    mr_parquet_kind kind;
    mr_bytes payload;
    mr_buffer *reply; /* Its content is replaced. NULL if the answer says nothing. */
    /* Answers a call back, by appending to `answer`. A failure here is that of the whole call. */
    mr_status (*serve)(void *owner, mr_parquet_kind kind, mr_bytes payload, mr_buffer *answer,
                       mr_error *err);
    void *owner;
} mr_companion_request;

/* Fails with MR_BAD_INPUT, saying how to add it, if there is no companion to start. */
mr_status mr_companion_check(mr_error *err);
/* Fails as mr_companion_open would, such as for want of its library, but leaves none running. */
mr_status mr_companion_try(mr_error *err);
/* The memory that each companion takes beyond what one over libparquet would. It is 0 until
 * this process has started one. */
uint64_t mr_companion_overhead(void);
/* Starts the companion if need be, and takes a free handle. */
mr_status mr_companion_open(mr_companion_handle *out, mr_error *err);
/* If the companion crashes, the error is MR_CLOSED; if it is killed, MR_FAILED. */
mr_status mr_companion_call(const mr_companion_handle *handle, const mr_companion_request *request,
                            mr_error *err);
/* Frees what the handle names. Accepts a closed one, and leaves one. */
void mr_companion_close(mr_companion_handle *handle);
