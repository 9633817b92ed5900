/* Reads an object in ranges, each on the condition that its ETag is unchanged. A range that is cut
 * short is asked for again from where it ended. */
#include "store/s3/object.h"

#include "base/stopwatch.h"
#include "store/input_errors.h"
#include "store/remote_range.h"
#include "store/s3/call.h"

#include <stdlib.h>

typedef struct {
    mr_range range;
    mr_s3_object object;
    uint64_t likely_end;
    bool takes_gzip; /* Until the server takes that as leave to compress. */
    mr_s3_call call; /* Open while the position is short of its range's end. */
} object_reader;

static mr_status changed(const object_reader *self, const char *how, mr_error *err) {
    return mr_input_changed(self->object.url, how, err);
}

/* Whether the answer holds the stored bytes from the position on. One that the server has decoded
 * or compressed on the way has another size, or none. */
static bool is_as_stored(const object_reader *self) {
    const mr_http *http = self->call.http;
    if (self->call.status != MR_HTTP_PARTIAL_CONTENT)
        return self->range.position == 0 &&
               strtoull(mr_http_header(http, "Content-Length"), NULL, 10) == self->object.size;
    const char *range = mr_http_header(http, "Content-Range"), *slash = strchr(range, '/');
    return slash && strtoull(slash + 1, NULL, 10) == self->object.size &&
           strtoull(range + strcspn(range, "0123456789"), NULL, 10) == self->range.position;
}

/* Not every server heeds If-Match, or Range. */
static mr_status check_answer(const object_reader *self, mr_error *err) {
    const mr_http *http = self->call.http;
    char *etag = mr_s3_parse_etag(mr_http_header(http, "ETag"));
    bool is_other = etag && strcmp(etag, self->object.etag) != 0;
    free(etag);
    if (is_other) return changed(self, "replaced", err);
    if (is_as_stored(self)) return MR_OK;
    return mr_error_set(err, MR_FAILED,
                        "%s: the server did not send the range that was asked for; if the object "
                        "has a Content-Encoding, give it Cache-Control: no-transform",
                        self->object.url);
}

static mr_status open_range(object_reader *self, mr_error *err) {
    const uint64_t end = mr_request_end(self->range.position, self->likely_end, self->object.size);
    self->call.request = (mr_s3_request){"GET",
                                         self->object.url,
                                         .etag = self->object.etag,
                                         .start = self->range.position,
                                         .end = end,
                                         .takes_gzip = self->takes_gzip};
    mr_status status = mr_s3_call_open(&self->call, err);
    if (status == MR_OK && self->takes_gzip && !is_as_stored(self)) {
        self->takes_gzip = false;
        return open_range(self, err);
    }
    if (status == MR_OK && self->call.status != MR_HTTP_PARTIAL_CONTENT)
        self->call.request.end = self->object.size;
    if (status == MR_OK) status = check_answer(self, err);
    if (status != MR_OK) mr_s3_call_end(&self->call);
    switch (self->call.status) {
    case MR_HTTP_NOT_FOUND: return changed(self, "removed", err);
    case 412: /* Precondition Failed */
    case 416: /* Range Not Satisfiable */ return changed(self, "replaced", err);
    default: return status;
    }
}

static mr_status read_range(object_reader *self, char *into, size_t size, size_t *got,
                            mr_error *err) {
    mr_s3_call *call = &self->call;
    MR_TRY(
        MR_TIMED(MR_ON_NETWORK,
                 mr_http_read(call->http, into,
                              MR_MIN(size, call->request.end - self->range.position), got, err)));
    if (*got == 0) return mr_error_set(err, MR_CLOSED, "the answer was cut short");
    self->range.position += *got;
    memset(&call->failures, 0, sizeof call->failures);
    if (self->range.position < call->request.end) return MR_OK;
    size_t none;
    mr_error ignored; /* Seeing the answer's end frees its connection. */
    MR_TIMED(MR_ON_NETWORK, mr_http_read(call->http, &(char){0}, 1, &none, &ignored));
    mr_s3_call_end(call);
    return MR_OK;
}

static mr_status read_object(mr_stream *stream, char *into, size_t size, size_t *got,
                             mr_error *err) {
    object_reader *self = (object_reader *)stream;
    *got = 0;
    while (self->range.position < self->object.size) {
        if (!self->call.http) MR_TRY(open_range(self, err));
        if (read_range(self, into, size, got, err) == MR_OK) break;
        mr_s3_call_end(&self->call);
        MR_TRY(mr_s3_call_recover(&self->call, err));
    }
    return MR_OK;
}

/* Reading the last of a range is cheaper than making a new connection. */
static void close_object(mr_stream *stream) {
    object_reader *self = (object_reader *)stream;
    char rest[MR_REQUEST_MARGIN];
    size_t got;
    mr_error ignored;
    while (self->call.http &&
           self->call.request.end - self->range.position <= 4 * MR_REQUEST_MARGIN &&
           read_range(self, rest, sizeof rest, &got, &ignored) == MR_OK)
        continue;
    mr_s3_call_end(&self->call);
    free(self);
}

mr_status mr_s3_open(const mr_range_request *request, mr_range **out, mr_error *err) {
    const mr_snapshot *snapshot = &request->snapshot;
    object_reader *self = MR_NEW(object_reader);
    *self = (object_reader){
        .range = {.stream = {read_object, close_object},
                  .verify = mr_verified_already,
                  .position = MR_MIN(request->offset, snapshot->size)},
        .object = {.url = (char *)request->path, .etag = snapshot->etag, .size = snapshot->size},
        .likely_end = MR_MAX(request->likely_end, request->offset),
        .takes_gzip = true};
    *out = &self->range;
    return MR_OK;
}
