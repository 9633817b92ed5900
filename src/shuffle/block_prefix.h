/* Stores just once the bytes with which all of a block's keys start, as URLs and ids often do.
 *
 * A stripped block is that prefix, and then the records without it. A key's stored size still
 * counts the prefix. Every span that is read or written here has MR_COPY_PADDING bytes after it. */
#pragma once

#include "job/record.h"

enum { MR_MAX_BLOCK_PREFIX = 255 };

/* Writes the stripped block at `to`, which has room for the whole one, and returns the size of its
 * prefix. Returns 0 if too little would be saved. */
size_t mr_block_strip(mr_block block, char *to);

/* The size that a block loses by being stripped. */
static inline size_t mr_block_saving(size_t records, size_t prefix_size) {
    return records > 0 ? (records - 1) * prefix_size : 0;
}

/* Writes the whole block at `to`. Returns false if `stripped` is malformed. */
bool mr_block_restore(mr_block stripped, size_t prefix_size, char *to);
