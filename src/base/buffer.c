#include "base/buffer.h"

#include "base/memory.h"

#include <stdlib.h>

char *mr_buffer_reserve(mr_buffer *buffer, size_t extra) {
    if (!buffer->data || extra > buffer->capacity - buffer->size) {
        buffer->capacity = MR_MAX(buffer->size + extra, buffer->capacity + buffer->capacity / 2);
        buffer->data = mr_resize(buffer->data, buffer->capacity, 1);
    }
    return buffer->data + buffer->size;
}

void mr_buffer_append(mr_buffer *buffer, mr_bytes bytes) {
    mr_put_bytes(mr_buffer_reserve(buffer, bytes.size), bytes);
    buffer->size += bytes.size;
}

void mr_buffer_consume(mr_buffer *buffer, size_t size) {
    if (size == 0) return;
    buffer->size -= size;
    memmove(buffer->data, buffer->data + size, buffer->size);
}

void mr_buffer_free(mr_buffer *buffer) {
    free(buffer->data);
    *buffer = (mr_buffer){0};
}
