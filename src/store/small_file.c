#include "store/small_file.h"

#include <stdlib.h>

enum { READ_SIZE = 64 * MR_KIB };

mr_status mr_store_read_file(const char *path, mr_buffer *out, mr_error *err) {
    const mr_store *store = mr_store_for(path);
    mr_range_request request = {.path = path, .name = path, .likely_end = UINT64_MAX};
    mr_head head;
    mr_range *range = NULL;
    MR_TRY(store->take_snapshot(path, &request.snapshot, &head, NULL, err));
    mr_status status = store->open(&request, &range, err);
    for (size_t got = 1; status == MR_OK && got > 0; out->size += status == MR_OK ? got : 0)
        status = range->stream.read(&range->stream, mr_buffer_reserve(out, READ_SIZE), READ_SIZE,
                                    &got, err);
    if (range) mr_stream_close(&range->stream);
    free(request.snapshot.etag);
    return status;
}
