/* Sends one request to S3 as often as it takes: through outages and throttling, to the region that
 * the server names, and with fresh credentials.
 *
 * Set the request and zero the rest. Call order: perform or open (any number), end. */
#pragma once

#include "store/retries.h"
#include "store/s3/reply.h"
#include "store/s3/request.h"

typedef struct {
    mr_s3_request request;
    const char *reply_kind; /* The element that a success is answered with, if that matters. */

    int status; /* Of the last answer, or 0 if there was none. */
    mr_http *http;
    mr_s3_reply reply;

    struct {
        mr_retries retries;
        bool renewed, redirected;
    } failures; /* Zero this after progress. */
} mr_s3_call;

/* Gets a successful answer, and parses it into `reply`. */
mr_status mr_s3_call_perform(mr_s3_call *call, mr_error *err);
/* Gets the start of one, and leaves its body to be read from `http`. */
mr_status mr_s3_call_open(mr_s3_call *call, mr_error *err);
/* Given a failure in `err`, waits and returns MR_OK if the request is worth sending again. */
mr_status mr_s3_call_recover(mr_s3_call *call, mr_error *err);
/* Keeps `status`. */
void mr_s3_call_end(mr_s3_call *call);

/* Performs and ends a call, where 404 is an answer like any other. `found` may be NULL. */
mr_status mr_s3_call_if_found(mr_s3_request request, bool *found, mr_error *err);
