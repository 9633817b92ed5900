/* Whole numbers as wide as a column of decimals holds them. */
#pragma once

#include "base/bytes.h"

__extension__ typedef __int128 mr_int128;

enum { MR_INT128_DIGITS = 38 };

/* Gives the low word of a stored mr_int128, and says whether that is all of it. */
static inline bool mr_fits_word(const void *stored, int64_t *out) {
    *out = (int64_t)mr_load64(stored);
    return mr_load64((const char *)stored + sizeof *out) == -(uint64_t)(*out < 0);
}

/* Whether the text, which is not empty, is digits after an optional minus. */
static inline bool mr_is_whole_number(mr_bytes text) {
    size_t at = *text.data == '-';
    if (at == text.size) return false;
    while (at < text.size && (unsigned char)(text.data[at] - '0') < 10) at++;
    return at == text.size;
}

/* Reads such a text. Returns false if it has too many digits. */
static inline bool mr_read_whole_number(mr_bytes text, mr_int128 *out) {
    enum { SHORT = 18 };
    const size_t first = *text.data == '-';
    if (text.size - first > MR_INT128_DIGITS) return false;
    size_t at = first;
    int64_t start = 0;
    for (; at < MR_MIN(text.size, first + SHORT); at++) start = start * 10 + (text.data[at] - '0');
    mr_int128 size = start;
    for (; at < text.size; at++) size = size * 10 + (text.data[at] - '0');
    *out = first ? -size : size;
    return true;
}
