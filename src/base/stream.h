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

/* Reads a file's stored bytes, of which one may ask for any number, until there are `size` or they
 * end. How many its store hands over at once then makes no difference. */
static inline mr_status mr_stream_fill(mr_stream *stream, char *into, size_t size, size_t *got,
                                       mr_error *err) {
    *got = 0;
    for (size_t more = 1; more > 0 && *got < size; *got += more)
        MR_TRY(stream->read(stream, into + *got, size - *got, &more, err));
    return MR_OK;
}

/* Accepts NULL. */
static inline void mr_stream_close(mr_stream *stream) {
    if (stream) stream->close(stream);
}
