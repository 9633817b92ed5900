#include "store/web/store.h"

#include "base/folder.h"
#include "base/text.h"
#include "store/url_names.h"
#include "store/web/call.h"
#include "store/web/download.h"
#include "store/web/lookahead.h"
#include "store/web/range.h"

#include <stdlib.h>

/* Many servers refuse to say that a file is absent. */
static mr_status stat_file(const char *url, mr_entry *out, bool *exists, mr_error *err) {
    mr_web_probe found;
    const mr_status status = mr_web_examine(url, &found, err);
    free(found.snapshot.etag);
    *exists = status == MR_OK && !found.is_page;
    *out = (mr_entry){0};
    if (*exists && found.snapshot.size != MR_WEB_UNKNOWN) out->size = found.snapshot.size;
    const bool is_unseen = found.status / 100 == 4 && !mr_http_status_may_pass(found.status);
    return is_unseen ? err->code = MR_OK : status;
}

/* A folder's index, a file's preview or a login form would otherwise be read as the data. */
static mr_status examine_input(const char *url, mr_web_probe *out, mr_error *err) {
    if (!mr_web_take_examined(url, out)) MR_TRY(mr_web_examine(url, out, err));
    const mr_bytes name = mr_path_without_query(url);
    if (!out->is_page || mr_ends_in_any_case(name, ".html") || mr_ends_in_any_case(name, ".htm"))
        return MR_OK;
    return mr_error_set(err, MR_FAILED,
                        "%s is a web page; give each file's own URL, which at Hugging Face has "
                        "/resolve/ in it, or pipe the page from curl",
                        mr_shown_url(url).text);
}

static mr_status check_readable(const char *url, mr_error *err) {
    mr_web_probe found;
    const mr_status status = examine_input(url, &found, err);
    free(found.snapshot.etag);
    return status;
}

static mr_status find_inputs(const mr_input_search *search, mr_error *err) {
    mr_web_probe found;
    mr_status status = examine_input(search->argument, &found, err);
    if (status == MR_OK)
        status = search->found(search->context, search->argument,
                               found.is_stream ? NULL : &found.snapshot, &found.head, err);
    free(found.snapshot.etag);
    return status;
}

static mr_status take_snapshot(const char *url, mr_snapshot *out, mr_head *head, bool *is_stream,
                               mr_error *err) {
    mr_web_probe found;
    mr_status status = mr_web_examine(url, &found, err);
    if (is_stream)
        *is_stream = found.is_stream;
    else if (status == MR_OK && found.snapshot.size == MR_WEB_UNKNOWN)
        status = mr_error_set(err, MR_FAILED, "%s: the server does not give its size",
                              mr_shown_url(url).text);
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
    .look_ahead = mr_web_look_ahead,
    .take_snapshot = take_snapshot,
    .open = mr_web_open,
    .download = mr_web_download,
    .may_hold = mr_url_may_hold,
    .file_key = mr_url_file_key,
    .is_same_file = mr_url_is_same_file,
};
