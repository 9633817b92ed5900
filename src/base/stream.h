/* Bytes that are pulled from the front: a file, or a transformation of another stream. */
#pragma once

#include "base/error.h"

/* An implementation embeds this as its first member, and owns the stream that it reads. */
typedef struct mr_stream mr_stream;
struct mr_stream {
    /* Reads up to `size` bytes, which is at least 16. *got is 0 only at the end. */
    mr_status (*read)(mr_stream *stream, char *into, size_t size, size_t *got, mr_error *err);
    void (*close)(mr_stream *stream);
};

/* Accepts NULL. */
static inline void mr_stream_close(mr_stream *stream) {
    if (stream) stream->close(stream);
}
