#include "store/web/store.h"

#include "base/folder.h"
#include "base/text.h"
#include "store/url_names.h"
#include "store/web/call.h"
#include "store/web/download.h"
#include "store/web/range.h"

#include <stdlib.h>

/* What a request for a file's first bytes shows. Unlike a HEAD, every server and every signed URL
 * allows one, and it proves whether ranges work. */
typedef struct {
    int status;
    mr_snapshot snapshot; /* Its size is unknown if the file's own bytes were not counted. */
    mr_head head;
    bool is_stream;
    bool is_page; /* It is HTML. */
} probe;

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

static void describe(const mr_web_call *call, probe *out) {
    const bool is_encoded = mr_web_call_encoding(call) != NULL;
    const uint64_t size = is_encoded ? MR_WEB_UNKNOWN : call->file_size;
    const bool needs_no_more = call->status == MR_HTTP_PARTIAL_CONTENT || size <= out->head.size;
    out->snapshot = (mr_snapshot){.size = size, .etag = mr_strdup(mr_web_call_version(call))};
    out->is_stream = size == MR_WEB_UNKNOWN || !needs_no_more || !*out->snapshot.etag;
    const mr_bytes text = mr_trimmed(mr_without_bom((mr_bytes){out->head.data, out->head.size}));
    out->is_page = strcasestr(mr_http_header(call->http, "Content-Type"), "text/html") &&
                   (is_encoded || mr_bytes_start_with(text, mr_str("<")));
}

/* The caller frees out->snapshot.etag. */
static mr_status examine(const char *url, probe *out, mr_error *err) {
    *out = (probe){.snapshot.size = MR_WEB_UNKNOWN, .is_stream = true};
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

/* Many servers refuse to say that a file is absent. */
static mr_status stat_file(const char *url, mr_entry *out, bool *exists, mr_error *err) {
    probe found;
    const mr_status status = examine(url, &found, err);
    free(found.snapshot.etag);
    *exists = status == MR_OK && !found.is_page;
    *out = (mr_entry){0};
    if (*exists && found.snapshot.size != MR_WEB_UNKNOWN) out->size = found.snapshot.size;
    const bool is_unseen = found.status / 100 == 4 && !mr_http_status_may_pass(found.status);
    return is_unseen ? err->code = MR_OK : status;
}

/* A folder's index, a file's preview or a login form would otherwise be read as the data. */
static mr_status examine_input(const char *url, probe *out, mr_error *err) {
    MR_TRY(examine(url, out, err));
    const mr_bytes name = mr_path_without_query(url);
    if (!out->is_page || mr_ends_in_any_case(name, ".html") || mr_ends_in_any_case(name, ".htm"))
        return MR_OK;
    return mr_error_set(err, MR_FAILED,
                        "%s is a web page; give each file's own URL, which at Hugging Face has "
                        "/resolve/ in it, or pipe the page from curl",
                        url);
}

static mr_status check_readable(const char *url, mr_error *err) {
    probe found;
    const mr_status status = examine_input(url, &found, err);
    free(found.snapshot.etag);
    return status;
}

static mr_status find_inputs(const mr_input_search *search, mr_error *err) {
    probe found;
    mr_status status = examine_input(search->argument, &found, err);
    if (status == MR_OK)
        status = search->found(search->context, search->argument,
                               found.is_stream ? NULL : &found.snapshot, &found.head, err);
    free(found.snapshot.etag);
    return status;
}

static mr_status take_snapshot(const char *url, mr_snapshot *out, mr_head *head, bool *is_stream,
                               mr_error *err) {
    probe found;
    mr_status status = examine(url, &found, err);
    if (is_stream)
        *is_stream = found.is_stream;
    else if (status == MR_OK && found.snapshot.size == MR_WEB_UNKNOWN)
        status = mr_error_set(err, MR_FAILED, "%s: the server does not give its size", url);
    *head = found.head;
    *out = status == MR_OK ? found.snapshot : (mr_snapshot){0};
    if (status != MR_OK) free(found.snapshot.etag);
    return status;
}

const mr_store mr_web_store = {
    .name = "HTTP",
    .scheme = "http://",
    .other_scheme = "https://",
    .name_ends = "?#",
    .is_read_only = true,
    .makes_requests = true,
    .library_memory = MR_HTTP_LIBRARY_MEMORY,
    .client_memory = MR_HTTP_CLIENT_MEMORY,
    .snapshot_facts = "name, size, and ETag or date; of a local one, times and inode too",
    .requirement = "a way to the server, and any token in its own environment",
    .stat = stat_file,
    .check_readable = check_readable,
    .find_inputs = find_inputs,
    .take_snapshot = take_snapshot,
    .open = mr_web_open,
    .download = mr_web_download,
    .may_hold = mr_url_may_hold,
    .file_key = mr_url_file_key,
    .is_same_file = mr_url_is_same_file,
};
