/* Picks evenly spaced windows of records out of text that has to be read through. A window has
 * every record that overlaps it, so none is empty. */
#pragma once

#include "format/chunk.h"

typedef struct {
    uint64_t spacing, width;
    uint64_t position; /* Of the next text, counted from the start of some window. */
} mr_sieve;

/* Takes records off a chunk, and lends the first run of them that is in a window. Returns false
 * once there is none. Give it every chunk, in order. */
bool mr_sieve_take(mr_sieve *sieve, const mr_format_spec *format, mr_chunk *chunk, mr_chunk *out);
