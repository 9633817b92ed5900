/* Bytes that an app puts together. A buffer starts zeroed, and its memory may serve every task. */
#pragma once

#include <millrace.h>

#include <stdlib.h>

typedef struct {
    char *data;
    size_t size, capacity;
} buffer;

/* Makes room for `size` bytes in all. */
static inline int reserve(mr_task *task, buffer *to, size_t size) {
    if (size < to->capacity) return 0;
    const size_t capacity = size + size / 2 + 1;
    char *data = realloc(to->data, capacity);
    if (!data) {
        mr_fail(task, "out of memory");
        return 1;
    }
    to->data = data;
    to->capacity = capacity;
    return 0;
}

static inline int append(mr_task *task, buffer *to, mr_bytes bytes) {
    if (reserve(task, to, to->size + bytes.size)) return 1;
    if (bytes.size > 0) memcpy(to->data + to->size, bytes.data, bytes.size);
    to->size += bytes.size;
    return 0;
}

static inline int append_byte(mr_task *task, buffer *to, char byte) {
    return append(task, to, (mr_bytes){&byte, 1});
}

static inline mr_bytes bytes_of(const buffer *from) {
    return (mr_bytes){from->data ? from->data : "", from->size};
}

static inline mr_bytes bytes_after(mr_bytes bytes, size_t count) {
    return (mr_bytes){bytes.data + count, bytes.size - count};
}

static inline bool bytes_equal(mr_bytes a, mr_bytes b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}
