/* Writes one map attempt's output: records gather in a buffer for each bucket, and a full buffer
 * becomes a checksummed block. The file is never synced, since losing it only reruns the map.
 * Call order: start, put (any number), finish. */
#pragma once

#include "codec/writer.h"
#include "job/record.h"
#include "shuffle/map_format.h"

typedef struct {
    uint32_t used, records;
} mr_bucket_fill;

typedef struct {
    mr_writer out;
    uint32_t buckets, block_size;
    char *buffers;
    char *stripped; /* Room for one more block. */
    mr_bucket_fill *fills;
    mr_block_ref *blocks; /* Of the current segment. */
    uint32_t block_count;
    uint64_t segment_start;
    uint64_t checksum;
    uint64_t record_bytes; /* Of the blocks so far, before they were stripped. */
    uint64_t saved_bytes;  /* By stripping them. */
    uint64_t *shares;      /* If the owner sets it: by bucket, a digest of its blocks. */
} mr_map_writer;

/* Borrows `file`. Takes at most half of `memory`, which is at least 8 MiB. Blocks are of about
 * `block_size`, if there is room for that. */
void mr_map_writer_start(mr_map_writer *writer, mr_file *file, uint32_t buckets, size_t block_size,
                         mr_arena *memory);
/* The size of block for a map that is given so many bytes. */
size_t mr_map_block_size(uint32_t buckets, uint64_t input_size);
/* Adds records that are already encoded. */
mr_status mr_map_writer_put_block(mr_map_writer *writer, uint32_t bucket, mr_block block,
                                  mr_error *err);
/* Puts each record of a padded batch in its bucket. */
mr_status mr_map_writer_put_padded(mr_map_writer *writer, const uint32_t *buckets, mr_batch batch,
                                   mr_error *err);
/* The slow half of mr_map_writer_put. */
mr_status mr_map_writer_overflow(mr_map_writer *writer, uint32_t bucket, mr_bytes key,
                                 mr_bytes value, mr_error *err);
/* Afterwards `checksum` and `out.written` describe the file. */
mr_status mr_map_writer_finish(mr_map_writer *writer, mr_error *err);

MR_HOT_INLINE mr_status mr_map_writer_put(mr_map_writer *writer, uint32_t bucket, mr_bytes key,
                                          mr_bytes value, mr_error *err) {
    mr_bucket_fill *fill = &writer->fills[bucket];
    if (MR_UNLIKELY(fill->used + mr_record_size_bound(key, value) > writer->block_size))
        return mr_map_writer_overflow(writer, bucket, key, value, err);
    char *buffer = writer->buffers + (size_t)bucket * writer->block_size;
    char *end = mr_record_encode(buffer + fill->used, key, value);
    *fill = (mr_bucket_fill){(uint32_t)(end - buffer), fill->records + 1};
    /* With hundreds of buckets the hardware cannot tell where the next records will go. */
    __builtin_prefetch(end + 64, 1);
    __builtin_prefetch(end + 128, 1);
    return MR_OK;
}
