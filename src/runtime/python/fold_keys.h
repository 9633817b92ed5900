/* The keys of a fold. The extension includes this too.
 *
 * 1, 1.0 and True are one key, and yet each comes back as it went. A value that the engine folds
 * has no room for that spelling, so it follows the key, and a trailer follows that. The spellings
 * of one key then go to one partition, and sort side by side, where the interpreter folds their
 * totals. */
#pragma once

#include "base/bytes.h"

enum { MR_PY_TRAILER_MARK = 0xffff };

typedef struct __attribute__((packed)) {
    uint32_t key_size;
    uint16_t mark;
} mr_py_trailer;

/* Is the same for equal keys, even those that only seem to end in a trailer. */
static inline mr_bytes mr_py_without_spelling(mr_bytes key) {
    for (mr_py_trailer trailer; key.size > sizeof trailer; key.size = trailer.key_size) {
        memcpy(&trailer, key.data + key.size - sizeof trailer, sizeof trailer);
        if (trailer.mark != MR_PY_TRAILER_MARK || trailer.key_size >= key.size) break;
    }
    return key;
}
