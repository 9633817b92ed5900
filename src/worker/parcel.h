/* What a worker's shuffle port says.
 *
 * It speaks first, with one parcel: BUSY, or an empty PLAIN one, to which the reducer replies with
 * a Fetch. The answer is a stream, cut into parcels at any byte and closed by END:
 *
 *     stream = for each bucket, for each map: (mr_entry block)... mr_entry
 *
 * A map's last entry has no block, and says whether all of its share was sent. */
#pragma once

#include "base/base.h"

enum {
    MR_PARCEL_SIZE = 128 * MR_KIB, /* The most, before compression. */
    MR_FETCH_PATIENCE_MS = 10000,  /* With no byte at all. A slow link is never given up on. */
};

typedef enum { MR_PARCEL_PLAIN, MR_PARCEL_ZSTD, MR_PARCEL_END, MR_PARCEL_BUSY } mr_parcel_kind;

typedef struct {
    uint32_t kind, size;
} mr_parcel;

typedef enum { MR_ENTRY_BLOCK, MR_ENTRY_WHOLE, MR_ENTRY_LOST } mr_entry_kind;

typedef struct {
    uint32_t kind, size, records, crc;
} mr_entry;
