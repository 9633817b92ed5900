/* Bytes on the heap that grow as needed. A zeroed mr_buffer is empty. */
#pragma once

#include "base/bytes.h"

typedef struct {
    char *data;
    size_t size, capacity;
} mr_buffer;

/* Makes room for `extra` more bytes and returns where they go. The caller adds to `size`. */
char *mr_buffer_reserve(mr_buffer *buffer, size_t extra);
void mr_buffer_append(mr_buffer *buffer, mr_bytes bytes);
/* Leaves a NUL after the text, which `size` does not count. */
MR_PRINTF(2, 3) void mr_buffer_printf(mr_buffer *buffer, const char *format, ...);
/* Appends one word as a shell would need it typed, likewise with a NUL after it. */
void mr_buffer_append_word(mr_buffer *buffer, const char *word);
/* Removes bytes from the front. */
void mr_buffer_consume(mr_buffer *buffer, size_t size);
/* Leaves the buffer empty and usable. */
void mr_buffer_free(mr_buffer *buffer);

static inline void mr_buffer_append_byte(mr_buffer *buffer, char byte) {
    *mr_buffer_reserve(buffer, 1) = byte;
    buffer->size++;
}

static inline mr_bytes mr_buffer_bytes(const mr_buffer *buffer) {
    return (mr_bytes){buffer->data ? buffer->data : "", buffer->size};
}
