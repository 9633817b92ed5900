/* Sends one GET as often as it takes. Each try starts at the URL that the user gave, so a
 * redirect's signed target is never used after its time. No message shows a target, a token or a
 * body.
 *
 * Set `url` and zero the rest. Call order: open and read (any number), end. */
#pragma once

#include "store/http.h"
#include "store/retries.h"

/* A size that the server did not give. */
#define MR_WEB_UNKNOWN UINT64_MAX

typedef struct {
    const char *url;
    mr_retries retries; /* Zero this after progress. */

    int status;    /* Of the last answer, or 0 if there was none. */
    mr_http *http; /* NULL unless an answer is open. */
    /* What is left of an open answer is the bytes from `start` up to `end`, of a file of this size.
     * The last two may be unknown. */
    uint64_t start, end, file_size;
} mr_web_call;

/* Gets the start of a successful answer. It asks for the bytes from `start` up to `end`, or for all
 * if `end` is 0, and the server may send others. */
mr_status mr_web_call_open(mr_web_call *call, uint64_t start, uint64_t end, mr_error *err);
/* As mr_http_read. */
mr_status mr_web_call_read(mr_web_call *call, char *into, size_t size, size_t *got, mr_error *err);
/* Given a failure to read in `err`, ends the answer, waits, and returns MR_OK if the request is
 * worth sending again. */
mr_status mr_web_call_recover(mr_web_call *call, mr_error *err);
/* Keeps `status`. */
void mr_web_call_end(mr_web_call *call);

/* What tells the open answer's version of the file from others: its ETag, or else its date, or else
 * an empty string. */
const char *mr_web_call_version(const mr_web_call *call);
/* The open answer's Content-Encoding, or NULL if it holds the file's own bytes. */
const char *mr_web_call_encoding(const mr_web_call *call);
/* Whether the last answer said that there is no such file. */
bool mr_web_call_found_nothing(const mr_web_call *call);

/* As mr_path_shown, for a message. */
typedef struct {
    char text[2 * MR_KIB];
} mr_url_text;
mr_url_text mr_shown_url(const char *url);
