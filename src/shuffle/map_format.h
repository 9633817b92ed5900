/* The layout of a map output file, which docs/formats.md describes:
 *
 *     file    = segment...
 *     segment = block... mr_block_ref... mr_bucket_ref[buckets] mr_map_footer
 *
 * A writer starts a new segment when its index fills, so its memory does not grow with the file. */
#pragma once

#include "base/hash.h"

_Static_assert(__BYTE_ORDER == __LITTLE_ENDIAN, "stored structs are little-endian");

enum {
    MR_MAP_MAGIC = 0x4f4d524d, /* "MRMO" */
    MR_MAP_VERSION = 2,
    MR_OLDEST_MAP_VERSION = 1, /* It differs only in having no stripped blocks. */
    MR_SEGMENT_BLOCKS = 16384,
    MR_MAP_BLOCK_SIZE = 128 * MR_KIB, /* The most, unless it holds one large record. */
    MR_MAX_STRIPPED_BLOCK = MR_MIB,   /* Once it is restored. */
    MR_MAX_BLOCK_RECORDS = (1 << 24) - 1,
};

typedef struct {
    uint64_t offset;
    uint32_t size;
    uint32_t records : 24;
    uint32_t prefix_size : 8; /* Unless 0, the block is stripped: see shuffle/block_prefix.h. */
    uint32_t crc, bucket;
} mr_block_ref;
_Static_assert(sizeof(mr_block_ref) == 24, "it is stored");

/* A bucket's blocks: a range of the segment's mr_block_ref array. */
typedef struct {
    uint32_t first, count;
    uint32_t crc;
} mr_bucket_ref;

typedef struct {
    uint64_t start;    /* Of this segment, which is the end of the one before. */
    uint64_t checksum; /* Of the whole file so far. */
    uint32_t blocks, buckets;
    uint32_t magic, version;
    uint32_t reserved;
    uint32_t crc; /* Of the fields above. */
} mr_map_footer;

static inline uint32_t mr_bucket_crc(uint32_t bucket, mr_bucket_ref ref,
                                     const mr_block_ref *blocks) {
    uint32_t head[] = {bucket, ref.first, ref.count};
    return mr_crc(mr_crc(MR_CRC_START, head, sizeof head), blocks, ref.count * sizeof *blocks);
}

static inline uint32_t mr_footer_crc(const mr_map_footer *footer) {
    return mr_crc(MR_CRC_START, footer, offsetof(mr_map_footer, crc));
}
