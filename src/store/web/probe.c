#include "store/web/probe.h"

#include "base/text.h"
#include "store/web/call.h"

/* An input's name is stored and shown everywhere, so it must hold no password. One that was not
 * escaped may have a slash, and then looks like a port that is no number. */
static mr_status refuse_password(const char *url, mr_error *err) {
    const char *host = strstr(url, "://") + strlen("://"), *end = host + strcspn(host, "/?#");
    const char *colon = *host == '[' ? NULL : memchr(host, ':', (size_t)(end - host));
    const bool has_odd_port = colon && colon + 1 + strspn(colon + 1, "0123456789") != end;
    const char *at = strchr(host, '@');
    if (!at || (at > end && !has_odd_port)) return MR_OK;
    return mr_error_set(err, MR_FAILED,
                        "a URL holds a user or a password, which logs would show; take that out, "
                        "and set MILLRACE_HTTP_TOKENS=HOST=USER:PASSWORD");
}

static mr_status read_head(mr_web_call *call, mr_head *head, mr_error *err) {
    head->size = 0;
    for (size_t got = 1; got > 0 && head->size < sizeof head->data; head->size += got)
        MR_TRY(mr_web_call_read(call, head->data + head->size, sizeof head->data - head->size, &got,
                                err));
    head->is_known = head->size == MR_MIN(call->file_size, sizeof head->data);
    return MR_OK;
}

static void describe(const mr_web_call *call, mr_web_probe *out) {
    const bool is_encoded = mr_web_call_encoding(call) != NULL;
    const uint64_t size = is_encoded ? MR_WEB_UNKNOWN : call->file_size;
    const bool needs_no_more = call->status == MR_HTTP_PARTIAL_CONTENT || size <= out->head.size;
    out->snapshot = (mr_snapshot){.size = size, .etag = mr_strdup(mr_web_call_version(call))};
    out->is_stream = size == MR_WEB_UNKNOWN || !needs_no_more || !*out->snapshot.etag;
    const mr_bytes text = mr_trimmed(mr_without_bom((mr_bytes){out->head.data, out->head.size}));
    out->is_page = strcasestr(mr_http_header(call->http, "Content-Type"), "text/html") &&
                   (is_encoded || mr_bytes_start_with(text, mr_str("<")));
}

mr_status mr_web_examine(const char *url, mr_web_probe *out, mr_error *err) {
    *out = (mr_web_probe){.snapshot.size = MR_WEB_UNKNOWN, .is_stream = true};
    MR_TRY(refuse_password(url, err));
    mr_web_call call = {.url = url};
    mr_status status = MR_OK;
    while (status == MR_OK) {
        status = mr_web_call_open(&call, 0, sizeof out->head.data, err);
        if (status != MR_OK || read_head(&call, &out->head, err) == MR_OK) break;
        status = mr_web_call_recover(&call, err);
    }
    if (status == MR_OK) describe(&call, out);
    mr_web_call_end(&call);
    out->status = call.status;
    /* An empty file has no first byte. */
    return call.status == MR_HTTP_BAD_RANGE ? err->code = MR_OK : status;
}
