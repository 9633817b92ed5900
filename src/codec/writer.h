/* Appends to a file through a buffer. Call order: start, put (any number), finish. */
#pragma once

#include "base/arena.h"
#include "codec/codec.h"

typedef struct {
    mr_file *file;
    mr_arena buffer;
    mr_compressor *compressor; /* If set, the bytes pass through it. Borrowed. */
    size_t used;
    uint64_t written; /* Bytes that have left the buffer. */
    bool eager;       /* Start the disk on them at once, because a sync will follow. */
    uint64_t on_disk; /* Bytes that it has been started on. */
} mr_writer;

/* Borrows the file and the buffer. */
static inline mr_writer mr_writer_start(mr_file *file, mr_arena buffer) {
    return (mr_writer){.file = file, .buffer = buffer};
}

static inline uint64_t mr_writer_size(const mr_writer *writer) {
    return writer->written + writer->used;
}

mr_status mr_writer_put(mr_writer *writer, mr_bytes bytes, mr_error *err);
mr_status mr_writer_finish(mr_writer *writer, mr_error *err);

/* For small items: returns where to write `size` bytes, or NULL if they must go through put. */
static inline char *mr_writer_claim(mr_writer *writer, size_t size) {
    if (MR_UNLIKELY(size > writer->buffer.size - writer->used)) return NULL;
    char *room = writer->buffer.data + writer->used;
    writer->used += size;
    return room;
}
