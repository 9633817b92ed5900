/* When, and for how long, a request to any store's server is sent again. */
#pragma once

#include "base/error.h"

/* The failures of one request. Zero it at first, and after progress. */
typedef struct {
    unsigned count;
    uint64_t since_ms;
    bool is_told; /* The user has been told of the delay. */
} mr_retries;

/* Notes that a server has let us in: see mr_stores_set_patience. */
void mr_retries_note_contact(void);

/* Given a failure in `err`, waits and returns MR_OK if the request is worth sending again, as only
 * MR_CLOSED is. Otherwise it names `url` in the error. `asked_ms` is the wait that the server asked
 * for, or 0. */
mr_status mr_retries_wait(mr_retries *retries, const char *url, uint64_t asked_ms, mr_error *err);
