/* Pieces of bytes that can be read again and again: in memory, and beyond that in a file.
 * Call order: (append any number, read any number, clear) any number. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

#include <stdio.h>

/* Set `memory` and `folder`, and zero the rest. */
typedef struct {
    mr_arena memory;
    const char *folder;
    size_t used;
    uint64_t size; /* Of all the pieces. */
    FILE *file;
    uint64_t pieces_in_file;
    mr_buffer piece;
} mr_spool;

/* Gets one or more whole pieces, end to end. */
typedef mr_status mr_spool_visitor(void *owner, mr_bytes pieces, mr_error *err);

/* Copies the piece. */
mr_status mr_spool_append(mr_spool *spool, mr_bytes piece, mr_error *err);
/* Shows every piece once, in no certain order. It stops at the first failure. */
mr_status mr_spool_read(mr_spool *spool, mr_spool_visitor *visit, void *owner, mr_error *err);
/* Also frees all that it holds. */
void mr_spool_clear(mr_spool *spool);
