/* What a worker's shuffle port says.
 *
 * It speaks first, with one frame: BUSY, or an empty PLAIN one, to which the reducer replies with
 * a Fetch. The answer is a stream, cut into frames at any byte and closed by END:
 *
 *     stream = for each bucket, for each map: (mr_shuffle_entry block)... mr_shuffle_entry
 *
 * A map's last entry has no block, and says whether all of its share was sent. */
#pragma once

#include "base/base.h"

enum {
    MR_SHUFFLE_FRAME_SIZE = 128 * MR_KIB, /* The most, before compression. */
    MR_FETCH_PATIENCE_MS = 10000, /* With no byte at all. A slow link is never given up on. */
};

typedef enum {
    MR_SHUFFLE_PLAIN,
    MR_SHUFFLE_ZSTD,
    MR_SHUFFLE_END,
    MR_SHUFFLE_BUSY
} mr_shuffle_frame_kind;

typedef struct {
    uint32_t kind, size;
} mr_shuffle_frame;

typedef enum { MR_ENTRY_BLOCK, MR_ENTRY_WHOLE, MR_ENTRY_LOST } mr_shuffle_entry_kind;

typedef struct {
    uint32_t kind, size, records, crc;
} mr_shuffle_entry;
