#include "store/web/call.h"

#include "base/stopwatch.h"
#include "store/store.h"
#include "store/web/tokens.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

enum { MAX_REDIRECTS = 20, FRESH_TARGETS = 2, DRAINED_SIZE = 64 * MR_KIB };

/* One try's way through the redirects. */
typedef struct {
    mr_url at;
    unsigned redirects;
    bool has_left_host; /* Then no token is sent, even if it comes back. */
    bool sent_token;    /* With the latest request. */
} route;

mr_url_text mr_shown_url(const char *url) {
    mr_url_text shown;
    char *name = mr_path_shown(url);
    snprintf(shown.text, sizeof shown.text, "%s", name);
    free(name);
    return shown;
}

static bool is_secure(const mr_url *url) {
    return strcmp(url->scheme, "https") == 0;
}

static bool is_same_server(const mr_url *from, const mr_url *to) {
    const bool is_upgrade = strcmp(from->port, "80") == 0 && strcmp(to->port, "443") == 0;
    return strcasecmp(from->host, to->host) == 0 &&
           (is_upgrade || strcmp(from->port, to->port) == 0);
}

static const char *ca_bundle(void) {
    const char *path = getenv("CURL_CA_BUNDLE");
    if (!path || !*path) path = getenv("SSL_CERT_FILE");
    return path ? path : "";
}

static mr_status send_request(mr_web_call *call, route *way, const char *range, mr_error *err) {
    char *authorization = way->has_left_host ? NULL : mr_web_authorization(&way->at);
    char *headers[3] = {"Accept-Encoding: identity"};
    size_t count = 1;
    if (range) headers[count++] = (char *)range;
    if (authorization) headers[count++] = authorization;
    way->sent_token = authorization != NULL;
    const mr_http_request request = {.method = "GET",
                                     .url = way->at.text,
                                     .headers = {headers, count},
                                     .ca_bundle = ca_bundle(),
                                     .avoids_proxy = mr_url_is_loopback(&way->at)};
    mr_web_call_end(call);
    const mr_status status = MR_TIMED(MR_ON_NETWORK, mr_http_start(&request, &call->http, err));
    call->status = status == MR_OK ? mr_http_status(call->http) : 0;
    free(authorization);
    return status;
}

static bool is_redirect(const mr_web_call *call) {
    return call->status / 100 == 3 && *mr_http_header(call->http, "Location");
}

static mr_status follow_redirect(const mr_web_call *call, route *way, mr_error *err) {
    if (++way->redirects > MAX_REDIRECTS)
        return mr_error_set(err, MR_FAILED, "more than %d redirects", MAX_REDIRECTS);
    mr_url from = way->at;
    mr_status status =
        mr_url_parse(from.text, mr_http_header(call->http, "Location"), &way->at, err);
    if (status != MR_OK)
        mr_wrap(err, "its redirect");
    else if (!is_secure(&way->at) && (is_secure(&from) || strcmp(way->at.scheme, "http") != 0))
        status = mr_error_set(err, MR_FAILED, "a redirect from %s to %s is not followed",
                              from.scheme, way->at.scheme);
    else if (!is_same_server(&from, &way->at))
        way->has_left_host = true;
    mr_url_free(&from);
    return status;
}

/* A target that refuses may have expired on the way, so it is worth asking for another. */
static mr_status explain_refusal(const mr_web_call *call, const route *way, mr_error *err) {
    const bool is_denied =
        call->status == MR_HTTP_UNAUTHORIZED || call->status == MR_HTTP_FORBIDDEN;
    const bool may_have_expired =
        way->redirects > 0 && call->retries.count < FRESH_TARGETS &&
        (is_denied || call->status == MR_HTTP_BAD_REQUEST || call->status == MR_HTTP_GONE);
    const bool may_pass = may_have_expired || mr_http_status_may_pass(call->status);
    mr_error_set(err, may_pass ? MR_CLOSED : MR_FAILED, "HTTP %d", call->status);
    if (way->has_left_host) return mr_error_append(err, " after a redirect to %s", way->at.host);
    if (mr_web_call_found_nothing(call))
        return mr_error_append(err, ": no such file; a URL names one file, and is never a glob");
    if (!is_denied) return err->code;
    if (way->sent_token)
        return mr_error_append(err, ": the token for %s was refused", way->at.host);
    return mr_error_append(
        err,
        "\n  if it needs a token, set MILLRACE_HTTP_TOKENS=%s=TOKEN, or HF_TOKEN "
        "for huggingface.co; tokens are sent only over https",
        way->at.host);
}

/* Takes `prefix` and a number off the front of *text. If they are not there, it is unknown. */
static uint64_t take_number(const char **text, const char *prefix) {
    const size_t size = strlen(prefix);
    if (strncasecmp(*text, prefix, size) != 0 || !isdigit((unsigned char)(*text)[size]))
        return MR_WEB_UNKNOWN;
    return strtoull(*text + size, (char **)text, 10);
}

static mr_status read_extent(mr_web_call *call, mr_error *err) {
    if (call->status == MR_HTTP_OK) {
        const bool is_chunked = *mr_http_header(call->http, "Transfer-Encoding");
        const char *length = is_chunked ? "" : mr_http_header(call->http, "Content-Length");
        call->start = 0;
        call->end = call->file_size = take_number(&length, "");
        return MR_OK;
    }
    const char *range = mr_http_header(call->http, "Content-Range");
    call->start = take_number(&range, "bytes ");
    const uint64_t last = take_number(&range, "-");
    call->end = last + 1;
    call->file_size = take_number(&range, "/");
    if (call->start <= last && last < call->file_size) return MR_OK;
    return mr_error_set(err, MR_FAILED, "the server sent a part with no valid Content-Range");
}

/* A failure that may pass is MR_CLOSED. */
static mr_status try_once(mr_web_call *call, const char *range, mr_error *err) {
    route way = {0};
    call->status = 0;
    mr_status status = mr_url_parse(NULL, call->url, &way.at, err);
    while (status == MR_OK) {
        status = send_request(call, &way, range, err);
        if (status != MR_OK || !is_redirect(call)) break;
        status = follow_redirect(call, &way, err);
    }
    if (status == MR_OK) {
        mr_retries_note_contact();
        const bool succeeded =
            call->status == MR_HTTP_OK || call->status == MR_HTTP_PARTIAL_CONTENT;
        status = succeeded ? read_extent(call, err) : explain_refusal(call, &way, err);
    }
    mr_url_free(&way.at);
    return status;
}

mr_status mr_web_call_open(mr_web_call *call, uint64_t start, uint64_t end, mr_error *err) {
    if (mr_path_hides_query(call->url))
        return mr_error_set(err, MR_FAILED,
                            "%s stands for a URL whose query is not kept, since it may hold a "
                            "token; run the job with the URL itself",
                            call->url);
    char *range = end > 0 ? mr_sprintf("Range: bytes=%" PRIu64 "-%" PRIu64, start, end - 1) : NULL;
    mr_status status = MR_OK;
    while (status == MR_OK && try_once(call, range, err) != MR_OK)
        status = mr_web_call_recover(call, err);
    free(range);
    return status;
}

mr_status mr_web_call_read(mr_web_call *call, char *into, size_t size, size_t *got, mr_error *err) {
    *got = 0;
    MR_TRY(MR_TIMED(MR_ON_NETWORK, mr_http_read(call->http, into, size, got, err)));
    call->start += *got;
    if (*got > 0 || call->end == MR_WEB_UNKNOWN || call->start >= call->end) return MR_OK;
    return mr_error_set(err, MR_CLOSED, "the answer was cut short");
}

mr_status mr_web_call_recover(mr_web_call *call, mr_error *err) {
    const bool is_busy = call->http && mr_http_status_may_pass(call->status);
    const uint64_t asked_ms = is_busy ? mr_http_retry_after_ms(call->http) : 0;
    mr_web_call_end(call);
    return mr_retries_wait(&call->retries, mr_shown_url(call->url).text, asked_ms, err);
}

/* Reading the last of an answer is cheaper than making a new connection. */
void mr_web_call_end(mr_web_call *call) {
    char rest[4 * MR_KIB];
    mr_error ignored;
    const bool is_file = call->status / 100 == 2;
    size_t got = call->http && call->status && (!is_file || call->end - call->start < DRAINED_SIZE);
    for (size_t drained = 0; got > 0 && drained <= DRAINED_SIZE; drained += got)
        if (mr_web_call_read(call, rest, sizeof rest, &got, &ignored) != MR_OK) break;
    mr_http_end(call->http);
    call->http = NULL;
}

/* Some servers call an ETag weak only while the file is new. */
const char *mr_web_call_version(const mr_web_call *call) {
    const char *etag = mr_http_header(call->http, "ETag");
    if (strncmp(etag, "W/", 2) == 0) etag += 2;
    return *etag ? etag : mr_http_header(call->http, "Last-Modified");
}

const char *mr_web_call_encoding(const mr_web_call *call) {
    const char *encoding = mr_http_header(call->http, "Content-Encoding");
    return *encoding && strcasecmp(encoding, "identity") != 0 ? encoding : NULL;
}

bool mr_web_call_found_nothing(const mr_web_call *call) {
    return call->status == MR_HTTP_NOT_FOUND || call->status == MR_HTTP_GONE;
}
