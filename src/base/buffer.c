#include "base/buffer.h"

#include "base/memory.h"

#include <ctype.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HUGE_BUFFER_SIZE = 64 * MR_MIB };

/* Faulting in a long record a page at a time costs more than reading it. malloc gives such a block
 * a mapping of its own, and the advice covers all of that, or realloc could no longer remap it. */
static void ask_for_huge_pages(char *block) {
    size_t lead = (uintptr_t)block % (size_t)getpagesize();
    madvise(block - lead, lead + malloc_usable_size(block), MADV_HUGEPAGE);
}

char *mr_buffer_reserve(mr_buffer *buffer, size_t extra) {
    if (!buffer->data || extra > buffer->capacity - buffer->size) {
        buffer->capacity = MR_MAX(buffer->size + extra, buffer->capacity + buffer->capacity / 2);
        buffer->data = mr_resize(buffer->data, buffer->capacity, 1);
        if (buffer->capacity >= HUGE_BUFFER_SIZE) ask_for_huge_pages(buffer->data);
    }
    return buffer->data + buffer->size;
}

void mr_buffer_append(mr_buffer *buffer, mr_bytes bytes) {
    mr_put_bytes(mr_buffer_reserve(buffer, bytes.size), bytes);
    buffer->size += bytes.size;
}

void mr_buffer_printf(mr_buffer *buffer, const char *format, ...) {
    va_list measured, arguments;
    va_start(arguments, format);
    va_copy(measured, arguments);
    size_t size = (size_t)vsnprintf(NULL, 0, format, measured);
    vsnprintf(mr_buffer_reserve(buffer, size + 1), size + 1, format, arguments);
    buffer->size += size;
    va_end(measured);
    va_end(arguments);
}

void mr_buffer_append_word(mr_buffer *buffer, const char *word) {
    bool plain = *word != '\0', printable = true;
    for (const unsigned char *at = (const unsigned char *)word; *at; at++) {
        plain = plain && (isalnum(*at) || strchr("%+,-./:=@_", *at));
        printable = printable && isprint(*at);
    }
    /* $'...' survives being shown: it has no byte that a message would escape. */
    mr_buffer_printf(buffer, "%s", plain ? "" : printable ? "'" : "$'");
    for (const unsigned char *at = (const unsigned char *)word; *at; at++) {
        if (printable && *at == '\'')
            mr_buffer_printf(buffer, "'\\''");
        else if (!printable && (!isprint(*at) || strchr("'\\", *at)))
            mr_buffer_printf(buffer, "\\x%02x", *at);
        else
            mr_buffer_printf(buffer, "%c", *at);
    }
    mr_buffer_printf(buffer, "%s", plain ? "" : "'");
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
