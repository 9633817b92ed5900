/* Comparing and copying mr_bytes. */
#pragma once

#include "base/base.h"

#include <endian.h>
#include <millrace.h>

static inline uint64_t mr_load64(const void *from) {
    uint64_t word;
    memcpy(&word, from, sizeof word);
    return word;
}

static inline bool mr_bytes_equal(mr_bytes a, mr_bytes b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

/* The same for a loop over keys. Most are so short that two overlapping loads beat a call. */
MR_HOT_INLINE bool mr_keys_equal(mr_bytes a, mr_bytes b) {
    const size_t size = a.size;
    if (size != b.size || size < 4 || size > 16) return mr_bytes_equal(a, b);
    if (size >= 8)
        return !memcmp(a.data, b.data, 8) && !memcmp(a.data + size - 8, b.data + size - 8, 8);
    return !memcmp(a.data, b.data, 4) && !memcmp(a.data + size - 4, b.data + size - 4, 4);
}

/* Unsigned byte order, a prefix first. */
static inline int mr_bytes_compare(mr_bytes a, mr_bytes b) {
    size_t shared = MR_MIN(a.size, b.size);
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

static inline mr_bytes mr_bytes_after(mr_bytes bytes, size_t skip) {
    return (mr_bytes){bytes.data + skip, bytes.size - skip};
}

static inline mr_bytes mr_bytes_between(const char *start, const char *end) {
    return (mr_bytes){start, (size_t)(end - start)};
}

static inline bool mr_bytes_start_with(mr_bytes bytes, mr_bytes prefix) {
    return bytes.size >= prefix.size && mr_bytes_equal((mr_bytes){bytes.data, prefix.size}, prefix);
}

/* Whether the bytes lie at an address within `whole`. */
MR_HOT_INLINE bool mr_starts_in(mr_bytes bytes, mr_bytes whole) {
    return (uintptr_t)bytes.data - (uintptr_t)whole.data < whole.size;
}

static inline bool mr_has_suffix(const char *text, const char *suffix) {
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

static inline bool mr_bytes_hold(mr_bytes bytes, char byte) {
    return memchr(bytes.data, byte, bytes.size);
}

/* The first occurrence, or NULL. */
static inline const char *mr_bytes_find(mr_bytes bytes, mr_bytes wanted) {
    return wanted.size == 1 ? memchr(bytes.data, *wanted.data, bytes.size)
                            : memmem(bytes.data, bytes.size, wanted.data, wanted.size);
}

/* The length of the prefix that `a` and `b` share, looking at no more than `limit` bytes. */
static inline size_t mr_shared_length(const char *a, const char *b, size_t limit) {
    size_t length = 0;
    while (length + 8 <= limit && mr_load64(a + length) == mr_load64(b + length)) length += 8;
    while (length < limit && a[length] == b[length]) length++;
    return length;
}

/* The first eight bytes, padded with zeros, as a number that sorts as they do. */
static inline uint64_t mr_bytes_prefix(mr_bytes bytes) {
    if (bytes.size >= 8) return be64toh(mr_load64(bytes.data));
    uint64_t prefix = 0;
    for (size_t i = 0; i < bytes.size; i++)
        prefix |= (uint64_t)(unsigned char)bytes.data[i] << (56 - 8 * i);
    return prefix;
}

/* Copies `bytes` and returns the end of the copy. Most keys and values are so short that two
 * overlapping moves beat a call to memcpy. */
MR_HOT_INLINE char *mr_put_bytes(char *to, mr_bytes bytes) {
    const char *from = bytes.data;
    size_t size = bytes.size;
    if (size > 32) {
        memcpy(to, from, size);
    } else if (size >= 8) {
        size_t second = MR_MIN((size_t)8, size - 8), third = size - 8 - second;
        memcpy(to, from, 8);
        memcpy(to + second, from + second, 8);
        memcpy(to + third, from + third, 8);
        memcpy(to + size - 8, from + size - 8, 8);
    } else if (size >= 4) {
        memcpy(to, from, 4);
        memcpy(to + size - 4, from + size - 4, 4);
    } else if (size > 0) {
        to[0] = from[0];
        to[size / 2] = from[size / 2];
        to[size - 1] = from[size - 1];
    }
    return to + size;
}
