/* A framed file holds the records that one step hands to the next:
 *
 *     file    block..., index entry..., trailer
 *     block   header, table, text
 *     table   for each record: varint key size, varint (value size + 1, or 0 for none)
 *     text    for each record: key, separator and value if it has one, ending
 *
 * The blocks' text, end to end, is the part as it would be in text. Offsets count those bytes
 * alone, so they do not depend on how the blocks fell. Numbers are little-endian, and each CRC is
 * an mr_crc.
 *
 * The index lists every Nth block, with N a power of two that keeps it short. A reader steps from
 * header to header for the rest of the way. */
#pragma once

#include "base/hash.h"

#define MR_FRAMED_MAGIC "MRFRAMED"

enum {
    MR_FRAMED_VERSION = 1,
    MR_FRAMED_MAX_INDEX = 2048, /* Entries. */
};

typedef struct __attribute__((packed)) {
    uint64_t text_offset;    /* The text in the blocks before. */
    uint64_t records_before; /* The records in those. */
    uint32_t count, table_size, text_size;
    uint32_t body_crc;   /* Of the table and the text. */
    uint32_t header_crc; /* Of the fields above. */
} mr_framed_header;

typedef struct {
    uint64_t text_offset; /* The block's. */
    uint64_t position;    /* Of its header in the file. */
} mr_framed_entry;

typedef struct __attribute__((packed)) {
    uint64_t text_size;
    uint32_t index_count, separator_size, ending_size;
    uint32_t crc; /* Of the index and the fields above. */
    uint32_t version;
    char magic[8];
} mr_framed_trailer;

/* What a reader knows of the framed file that it has open. */
typedef struct {
    uint64_t text_size, blocks_end;
    uint32_t separator_size, ending_size;
    uint64_t start;          /* Of the range. */
    uint64_t text_offset;    /* Of the block that comes next. */
    uint64_t records_before; /* In the file, before the current chunk. */
} mr_framed_cursor;

/* The `header_crc` that a header should have. */
static inline uint32_t mr_framed_header_crc(const mr_framed_header *header) {
    return mr_crc(MR_CRC_START, header, offsetof(mr_framed_header, header_crc));
}

/* The `crc` that a trailer should have. */
static inline uint32_t mr_framed_trailer_crc(mr_bytes index, const mr_framed_trailer *trailer) {
    return mr_crc(mr_crc(MR_CRC_START, index.data, index.size), trailer,
                  offsetof(mr_framed_trailer, crc));
}
