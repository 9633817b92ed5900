#include "store/web/download.h"

#include "store/web/call.h"

#include <stdlib.h>
#include <unistd.h>

enum { BLOCK_SIZE = 256 * MR_KIB };

/* Writes the open answer in place of all that the file holds. */
static mr_status save_answer(mr_web_call *call, mr_file *to, mr_error *err) {
    if (call->status != MR_HTTP_OK)
        return mr_error_set(err, MR_FAILED, "the server sent a part, when asked for the whole");
    if (ftruncate(to->fd, 0) != 0 || lseek(to->fd, 0, SEEK_SET) != 0)
        return mr_error_errno(err, "empty %s", to->path);
    char *block = mr_resize(NULL, BLOCK_SIZE, 1);
    mr_status status = MR_OK;
    for (size_t got = 1; got > 0 && status == MR_OK;) {
        status = mr_web_call_read(call, block, BLOCK_SIZE, &got, err);
        if (status == MR_OK) status = mr_file_write(to, (mr_bytes){block, got}, err);
    }
    free(block);
    return status;
}

/* An answer with neither a length nor chunks ends when its connection does, just as a broken one
 * would. It is believed once it is as long as the longest before it. */
static mr_status check_is_whole(const mr_web_call *call, uint64_t longest, mr_error *err) {
    const bool shows_its_end =
        call->end != MR_WEB_UNKNOWN || *mr_http_header(call->http, "Transfer-Encoding");
    if (shows_its_end || call->start == longest) return MR_OK;
    return mr_error_set(err, MR_CLOSED,
                        "the server gives no length, and its answers differ in size");
}

mr_status mr_web_download(const char *url, mr_file *to, char **encoding, mr_error *err) {
    mr_web_call call = {.url = url};
    *encoding = NULL;
    for (uint64_t longest = MR_WEB_UNKNOWN;;) {
        MR_TRY(mr_web_call_open(&call, 0, 0, err));
        const bool has_ended = save_answer(&call, to, err) == MR_OK;
        if (has_ended && check_is_whole(&call, longest, err) == MR_OK) break;
        if (longest == MR_WEB_UNKNOWN || call.start > longest) {
            longest = call.start;
            if (!has_ended) call.retries = (mr_retries){0};
        }
        MR_TRY(mr_web_call_recover(&call, err));
    }
    if (mr_web_call_encoding(&call)) *encoding = mr_strdup(mr_web_call_encoding(&call));
    mr_web_call_end(&call);
    return MR_OK;
}
