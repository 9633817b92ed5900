/* The two hashes that reach the disk. Both are fixed for ever: parts and journals depend on them.
 */
#pragma once

#include "base/bytes.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

/* XXH3. Passing one hash as the seed of the next digests a sequence. */
static inline uint64_t mr_hash(uint64_t seed, mr_bytes bytes) {
    return XXH3_64bits_withSeed(bytes.data, bytes.size, seed);
}

static inline uint64_t mr_hash_number(uint64_t seed, uint64_t number) {
    uint64_t stored = htole64(number);
    return mr_hash(seed, (mr_bytes){(const char *)&stored, sizeof stored});
}

static inline uint64_t mr_hash_text(uint64_t seed, const char *text) {
    return mr_hash(seed, (mr_bytes){text, strlen(text) + 1});
}

#define MR_CRC_START UINT32_MAX

/* ISA-L declares the size as an int, but in 2.30 its assembly reads the whole register, whose upper
 * half a compiler may then leave dirty. A size_t suits either reading. */
uint32_t mr_isal_crc(const void *data, size_t size, uint32_t crc) __asm__("crc32_iscsi");

/* CRC-32C with no final inversion, so that a result can be passed on to continue it. */
static inline uint32_t mr_crc(uint32_t crc, const void *data, size_t size) {
    assert(size <= INT32_MAX);
    return size ? mr_isal_crc(data, size, crc) : crc;
}
