/* Any number of rows, to be read again and again. All but the last few wait in scratch space. */
#pragma once

#include "buffer.h"

#include <errno.h>
#include <unistd.h>

enum { BLOCK_SIZE = 128 << 10 };

/* Each row is stored after its size, and so is each full block of them, which goes to a file. */
typedef struct {
    size_t count;
    buffer block, loaded;
    int file; /* -1 until it is needed. */
    off_t file_size;
} row_list;

typedef struct {
    row_list *list;
    off_t offset; /* Of the next block. Beyond the file's end once the last has been reached. */
    mr_bytes rest;
} cursor;

/* Writes or reads `size` bytes of the list's file, and moves *offset past them. */
static int transfer(mr_task *task, row_list *list, bool writes, void *data, size_t size,
                    off_t *offset) {
    for (char *at = data, *end = at + size; at < end;) {
        ssize_t done = writes ? pwrite(list->file, at, (size_t)(end - at), *offset)
                              : pread(list->file, at, (size_t)(end - at), *offset);
        if (done <= 0)
            return mr_fail(task, "cannot keep rows in scratch space: %s", strerror(errno));
        at += done;
        *offset += done;
    }
    return 0;
}

static int add_row(mr_task *task, row_list *list, mr_bytes row) {
    buffer *block = &list->block;
    list->count++;
    if (block->size >= BLOCK_SIZE) {
        if ((list->file < 0 && mr_temporary_file(task, &list->file)) ||
            transfer(task, list, true, &block->size, sizeof block->size, &list->file_size) ||
            transfer(task, list, true, block->data, block->size, &list->file_size))
            return 1;
        block->size = 0;
    }
    return append(task, block, (mr_bytes){(const char *)&row.size, sizeof row.size}) ||
           append(task, block, row);
}

static bool next_block(mr_task *task, cursor *at) {
    row_list *list = at->list;
    buffer *loaded = &list->loaded;
    if (at->offset >= list->file_size) {
        if (at->offset++ == list->file_size) at->rest = bytes_of(&list->block);
    } else if (!transfer(task, list, false, &loaded->size, sizeof loaded->size, &at->offset) &&
               !reserve(task, loaded, loaded->size) &&
               !transfer(task, list, false, loaded->data, loaded->size, &at->offset)) {
        at->rest = bytes_of(loaded);
    }
    return at->rest.size > 0;
}

static bool next_row(mr_task *task, cursor *at, mr_bytes *row) {
    if (at->rest.size == 0 && !next_block(task, at)) return false;
    memcpy(&row->size, at->rest.data, sizeof row->size);
    row->data = at->rest.data + sizeof row->size;
    at->rest = (mr_bytes){row->data + row->size, at->rest.size - sizeof row->size - row->size};
    return true;
}

static void clear_rows(row_list *list) {
    list->block.size = list->count = 0;
    list->file_size = 0;
}

static inline void free_rows(row_list *list) {
    if (list->file >= 0) close(list->file);
    free(list->block.data);
    free(list->loaded.data);
}
