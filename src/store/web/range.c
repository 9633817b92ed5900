#include "store/web/range.h"

#include "store/input_errors.h"
#include "store/remote_range.h"
#include "store/web/call.h"

#include <stdlib.h>

typedef struct {
    mr_range range;
    mr_snapshot snapshot;
    uint64_t likely_end;
    mr_web_call call;
} web_reader;

/* Answers are compared here and not by If-Match, which a server that only redirects would judge by
 * an ETag of its own. */
static mr_status check_answer(const web_reader *self, mr_error *err) {
    const mr_web_call *call = &self->call;
    if (mr_web_call_encoding(call))
        return mr_error_set(err, MR_FAILED,
                            "%s: the server compressed a range, unasked; download the file first",
                            mr_shown_url(call->url).text);
    if (strcmp(mr_web_call_version(call), self->snapshot.etag) != 0 ||
        (call->file_size != MR_WEB_UNKNOWN && call->file_size != self->snapshot.size))
        return mr_input_changed(mr_shown_url(call->url).text, "replaced", err);
    if (call->start <= self->range.position && self->range.position < call->end) return MR_OK;
    return mr_error_set(err, MR_FAILED, "%s: the server did not send the range that was asked for",
                        mr_shown_url(call->url).text);
}

static mr_status open_range(web_reader *self, mr_error *err) {
    mr_web_call *call = &self->call;
    const uint64_t position = self->range.position, size = self->snapshot.size;
    const uint64_t end = mr_request_end(position, self->likely_end, size);
    mr_status status = mr_web_call_open(call, position, end, err);
    if (mr_web_call_found_nothing(call))
        return mr_input_changed(mr_shown_url(call->url).text, "removed", err);
    if (call->status == MR_HTTP_BAD_RANGE)
        return mr_input_changed(mr_shown_url(call->url).text, "replaced", err);
    if (status == MR_OK) status = check_answer(self, err);
    if (status == MR_OK)
        call->end = MR_MIN(call->end, size);
    else
        mr_web_call_end(call);
    return status;
}

/* A cache may send the whole file in place of a range, and its start is then passed over. */
static mr_status read_range(web_reader *self, char *into, size_t size, size_t *got, mr_error *err) {
    mr_web_call *call = &self->call;
    while (call->start < self->range.position) {
        size_t passed;
        MR_TRY(mr_web_call_read(call, into, MR_MIN(size, self->range.position - call->start),
                                &passed, err));
    }
    MR_TRY(mr_web_call_read(call, into, MR_MIN(size, call->end - call->start), got, err));
    self->range.position = call->start;
    call->retries = (mr_retries){0};
    if (call->start == call->end) mr_web_call_end(call);
    return MR_OK;
}

static mr_status read_file(mr_stream *stream, char *into, size_t size, size_t *got, mr_error *err) {
    web_reader *self = (web_reader *)stream;
    *got = 0;
    while (self->range.position < self->snapshot.size) {
        if (!self->call.http) MR_TRY(open_range(self, err));
        if (read_range(self, into, size, got, err) == MR_OK) break;
        MR_TRY(mr_web_call_recover(&self->call, err));
    }
    return MR_OK;
}

static void close_file(mr_stream *stream) {
    mr_web_call_end(&((web_reader *)stream)->call);
    free(stream);
}

mr_status mr_web_open(const mr_range_request *request, mr_range **out, mr_error *err) {
    web_reader *self = MR_NEW(web_reader);
    *self = (web_reader){.range = {.stream = {read_file, close_file},
                                   .verify = mr_verified_already,
                                   .position = MR_MIN(request->offset, request->snapshot.size)},
                         .snapshot = request->snapshot,
                         .likely_end = MR_MAX(request->likely_end, request->offset),
                         .call = {.url = request->path}};
    *out = &self->range;
    return MR_OK;
}
