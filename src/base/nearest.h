/* Finds the valid name that a mistyped one most likely stands for.
 * Set `typed` and zero the rest. Call order: offer (any number), suggest. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

enum { MR_NEAREST_SIZE = 64 }; /* Longer names are never near. */

typedef struct {
    mr_bytes typed;
    char best[MR_NEAREST_SIZE + 1]; /* Empty while no name is near enough. */
    size_t distance;
} mr_nearest;

/* Copies the name if it is the nearest so far. */
void mr_nearest_offer(mr_nearest *nearest, mr_bytes name);
/* Adds a line "did you mean ...?" to the message if a name was near. Returns the error's code. */
mr_status mr_nearest_suggest(const mr_nearest *nearest, mr_error *err);
