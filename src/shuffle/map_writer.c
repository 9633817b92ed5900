#include "shuffle/map_writer.h"

#include "shuffle/block_prefix.h"

#include <stdlib.h>

enum {
    FILE_BUFFER_SIZE = 256 * MR_KIB,
    CACHED_BUFFERS_SIZE = 8 * MR_MIB,    /* All buckets' buffers should fit the cache, */
    WORTHWHILE_BLOCK_SIZE = 16 * MR_KIB, /* unless blocks get too small to read efficiently. */
    UNCACHED_BUCKETS = 2048,             /* So many miss the cache at any size. */
    CACHE_LINE = 64,
    SAMPLED_BUCKETS = 32,
};

/* Where the cache is lost anyway, the buffers hold the whole output. Neighbouring buckets then lie
 * together, and a band of them is one read. */
size_t mr_map_block_size(uint32_t buckets, uint64_t input_size) {
    const uint64_t all = buckets < UNCACHED_BUCKETS ? CACHED_BUFFERS_SIZE : 2 * input_size;
    return MR_CLAMP(all / buckets, WORTHWHILE_BLOCK_SIZE, MR_MAP_BLOCK_SIZE);
}

void mr_map_writer_start(mr_map_writer *writer, mr_file *file, uint32_t buckets, size_t block_size,
                         mr_arena *memory) {
    mr_arena share = {memory->data, memory->size / 2};
    *writer = (mr_map_writer){.buckets = buckets};
    writer->out = mr_writer_start(file, mr_arena_take(&share, FILE_BUFFER_SIZE));
    writer->blocks = (void *)mr_arena_take(&share, MR_SEGMENT_BLOCKS * sizeof(mr_block_ref)).data;
    writer->fills = (void *)mr_arena_take(&share, buckets * sizeof(mr_bucket_fill)).data;
    memset(writer->fills, 0, buckets * sizeof(mr_bucket_fill));

    /* Off a power of two, or the buffers would all compete for the same cache sets. */
    assert(block_size <= MR_MAX_STRIPPED_BLOCK);
    const size_t blocks = (size_t)buckets + 1, room = share.size - MR_COPY_PADDING;
    writer->block_size = (uint32_t)MR_MIN(block_size - CACHE_LINE, room / blocks);
    writer->buffers = mr_arena_take(&share, blocks * writer->block_size + MR_COPY_PADDING).data;
    writer->stripped = writer->buffers + (size_t)buckets * writer->block_size;
    mr_arena_take(memory, (size_t)(share.data - memory->data));
}

static int compare_blocks(const void *left, const void *right) {
    const mr_block_ref *a = left, *b = right;
    if (a->bucket != b->bucket) return a->bucket < b->bucket ? -1 : 1;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

static mr_status put_struct(mr_map_writer *writer, const void *data, size_t size, mr_error *err) {
    return mr_writer_put(&writer->out, (mr_bytes){data, size}, err);
}

static mr_status end_segment(mr_map_writer *writer, mr_error *err) {
    const mr_block_ref *blocks = writer->blocks;
    qsort(writer->blocks, writer->block_count, sizeof *blocks, compare_blocks);
    mr_bytes index = {(const char *)blocks, writer->block_count * sizeof *blocks};
    writer->checksum = mr_hash(writer->checksum, index);
    MR_TRY(mr_writer_put(&writer->out, index, err));
    for (uint32_t bucket = 0, next = 0; bucket < writer->buckets; bucket++) {
        mr_bucket_ref ref = {.first = next};
        while (next < writer->block_count && blocks[next].bucket == bucket) next++;
        ref.count = next - ref.first;
        ref.crc = mr_bucket_crc(bucket, ref, blocks + ref.first);
        MR_TRY(put_struct(writer, &ref, sizeof ref, err));
    }
    mr_map_footer footer = {.start = writer->segment_start,
                            .checksum = writer->checksum,
                            .blocks = writer->block_count,
                            .buckets = writer->buckets,
                            .magic = MR_MAP_MAGIC,
                            .version = MR_MAP_VERSION};
    footer.crc = mr_footer_crc(&footer);
    MR_TRY(put_struct(writer, &footer, sizeof footer, err));
    writer->segment_start = mr_writer_size(&writer->out);
    writer->block_count = 0;
    return MR_OK;
}

static mr_status write_block(mr_map_writer *writer, uint32_t bucket, size_t records,
                             size_t prefix_size, const mr_bytes *pieces, size_t count,
                             mr_error *err) {
    assert(records <= MR_MAX_BLOCK_RECORDS && prefix_size <= MR_MAX_BLOCK_PREFIX);
    if (writer->block_count == MR_SEGMENT_BLOCKS) MR_TRY(end_segment(writer, err));
    mr_block_ref *ref = &writer->blocks[writer->block_count++];
    *ref = (mr_block_ref){.offset = mr_writer_size(&writer->out),
                          .records = records & MR_MAX_BLOCK_RECORDS,
                          .prefix_size = (uint8_t)prefix_size,
                          .crc = MR_CRC_START,
                          .bucket = bucket};
    for (size_t i = 0; i < count; i++) {
        ref->size += (uint32_t)pieces[i].size;
        ref->crc = mr_crc(ref->crc, pieces[i].data, pieces[i].size);
        MR_TRY(mr_writer_put(&writer->out, pieces[i], err));
    }
    const size_t saving = mr_block_saving(records, prefix_size);
    writer->record_bytes += ref->size + saving;
    writer->saved_bytes += saving;
    if (writer->shares)
        writer->shares[bucket] =
            mr_hash_number(writer->shares[bucket], (uint64_t)(ref->size + saving) << 32 | ref->crc);
    return MR_OK;
}

static mr_status flush_bucket(mr_map_writer *writer, uint32_t bucket, mr_error *err) {
    mr_bucket_fill fill = writer->fills[bucket];
    if (fill.records == 0) return MR_OK;
    writer->fills[bucket] = (mr_bucket_fill){0};
    mr_bytes block = {writer->buffers + (size_t)bucket * writer->block_size, fill.used};
    const size_t prefix_size = mr_block_strip((mr_block){block, fill.records}, writer->stripped);
    if (prefix_size > 0)
        block =
            (mr_bytes){writer->stripped, fill.used - mr_block_saving(fill.records, prefix_size)};
    return write_block(writer, bucket, fill.records, prefix_size, &block, 1, err);
}

static mr_status flush_all(mr_map_writer *writer, mr_error *err) {
    for (uint32_t bucket = 0; bucket < writer->buckets; bucket++)
        MR_TRY(flush_bucket(writer, bucket, err));
    return MR_OK;
}

/* By a sample, since one bucket alone may be filling, again and again. */
static bool are_mostly_full(const mr_map_writer *writer) {
    uint64_t used = 0, room = 0;
    for (uint32_t bucket = 0; bucket < writer->buckets;
         bucket += writer->buckets / SAMPLED_BUCKETS + 1) {
        used += writer->fills[bucket].used;
        room += writer->block_size;
    }
    return used >= room / 2;
}

/* Buckets that fill together are written together, in order. The partitions that have been reduced
 * are then long runs of the file, which can be freed. */
mr_status mr_map_writer_overflow(mr_map_writer *writer, uint32_t bucket, mr_bytes key,
                                 mr_bytes value, mr_error *err) {
    MR_TRY(are_mostly_full(writer) ? flush_all(writer, err) : flush_bucket(writer, bucket, err));
    if (mr_record_size_bound(key, value) <= writer->block_size)
        return mr_map_writer_put(writer, bucket, key, value, err);
    mr_record_pieces record;
    mr_record_split(key, value, &record);
    return write_block(writer, bucket, 1, 0, record.pieces, MR_COUNT(record.pieces), err);
}

mr_status mr_map_writer_put_padded(mr_map_writer *writer, const uint32_t *buckets, mr_batch batch,
                                   mr_error *err) {
    mr_bucket_fill *const fills = writer->fills;
    char *const buffers = writer->buffers;
    const size_t block_size = writer->block_size;
    for (size_t i = 0; i < batch.count; i++) {
        const mr_record record = batch.records[i];
        const uint32_t bucket = buckets[i];
        const mr_bucket_fill fill = fills[bucket];
        const size_t room = mr_record_size_bound(record.key, record.value) + MR_COPY_PADDING;
        if (MR_UNLIKELY(fill.used + room > block_size)) {
            MR_TRY(mr_map_writer_put(writer, bucket, record.key, record.value, err));
            continue;
        }
        char *buffer = buffers + bucket * block_size;
        char *end = mr_record_encode_padded(buffer + fill.used, record);
        fills[bucket] = (mr_bucket_fill){(uint32_t)(end - buffer), fill.records + 1};
        __builtin_prefetch(end + 64, 1);
        __builtin_prefetch(end + 128, 1);
    }
    return MR_OK;
}

mr_status mr_map_writer_put_block(mr_map_writer *writer, uint32_t bucket, mr_block block,
                                  mr_error *err) {
    mr_bucket_fill *fill = &writer->fills[bucket];
    if (fill->used + block.bytes.size > writer->block_size)
        MR_TRY(flush_bucket(writer, bucket, err));
    if (block.bytes.size > writer->block_size)
        return write_block(writer, bucket, block.records, 0, &block.bytes, 1, err);
    memcpy(writer->buffers + (size_t)bucket * writer->block_size + fill->used, block.bytes.data,
           block.bytes.size);
    fill->used += (uint32_t)block.bytes.size;
    fill->records += (uint32_t)block.records;
    return MR_OK;
}

mr_status mr_map_writer_finish(mr_map_writer *writer, mr_error *err) {
    MR_TRY(flush_all(writer, err));
    MR_TRY(end_segment(writer, err));
    return mr_writer_finish(&writer->out, err);
}
