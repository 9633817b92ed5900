#include "shuffle/map_reader.h"

#include "base/file.h"
#include "base/memory.h"
#include "shuffle/map_format.h"

#include <errno.h>
#include <stdlib.h>

enum { SMALLEST_HOLE = 64 * MR_KIB, DISK_BLOCK = 4 * MR_KIB };

typedef struct {
    mr_file file;
    uint32_t bucket;
    mr_buffer *buffer;
    mr_block_sink *sink;
} map_reader;

typedef struct {
    mr_map_footer footer;
    uint64_t block_refs, bucket_refs; /* Their offsets. */
} segment;

static mr_status discard(mr_block_sink *sink, mr_block block, mr_error *err) {
    return MR_OK;
}

mr_block_sink mr_null_block_sink = {discard};

static mr_status damaged(const map_reader *reader, mr_error *err) {
    return mr_error_set(err, MR_LOST_OUTPUT, "the map output %s is damaged", reader->file.path);
}

static mr_status read_at(map_reader *reader, uint64_t offset, void *into, size_t size,
                         mr_error *err) {
    if (mr_file_read_at(&reader->file, offset, into, size, err) == MR_OK) return MR_OK;
    return err->code = MR_LOST_OUTPUT;
}

static mr_status read_footer(map_reader *reader, uint64_t end, segment *out, mr_error *err) {
    mr_map_footer *footer = &out->footer;
    if (end < sizeof *footer) return damaged(reader, err);
    end -= sizeof *footer;
    MR_TRY(read_at(reader, end, footer, sizeof *footer, err));
    uint64_t buckets_size = footer->buckets * sizeof(mr_bucket_ref);
    uint64_t index_size = buckets_size + footer->blocks * sizeof(mr_block_ref);
    if (footer->crc != mr_footer_crc(footer) || footer->magic != MR_MAP_MAGIC ||
        footer->version != MR_MAP_VERSION || reader->bucket >= footer->buckets ||
        footer->blocks > MR_SEGMENT_BLOCKS || footer->start > end ||
        index_size > end - footer->start)
        return damaged(reader, err);
    out->block_refs = end - index_size;
    out->bucket_refs = end - buckets_size;
    return MR_OK;
}

mr_status mr_block_hand_over(mr_buffer *buffer, size_t size, size_t records, mr_block_sink *sink,
                             mr_error *err) {
    memset(buffer->data + size, 0, MR_BLOCK_PADDING);
    mr_status status = sink->put(sink, (mr_block){{buffer->data, size}, records}, err);
    if (size > MR_MIB) mr_buffer_free(buffer); /* A merge may need the room. */
    return status;
}

static mr_status read_block(map_reader *reader, mr_block_ref ref, uint64_t limit, mr_error *err) {
    if (ref.offset > limit || ref.size > limit - ref.offset || ref.size > INT32_MAX)
        return damaged(reader, err);
    char *data = mr_buffer_reserve(reader->buffer, (size_t)ref.size + MR_BLOCK_PADDING);
    MR_TRY(read_at(reader, ref.offset, data, ref.size, err));
    if (mr_crc(MR_CRC_START, data, ref.size) != ref.crc) return damaged(reader, err);
    return mr_block_hand_over(reader->buffer, ref.size, ref.records, reader->sink, err);
}

static mr_status read_segment(map_reader *reader, const segment *part, mr_error *err) {
    mr_bucket_ref ref;
    MR_TRY(read_at(reader, part->bucket_refs + reader->bucket * sizeof ref, &ref, sizeof ref, err));
    if ((uint64_t)ref.first + ref.count > part->footer.blocks) return damaged(reader, err);
    mr_block_ref *blocks = mr_resize(NULL, ref.count, sizeof *blocks);
    mr_status status = read_at(reader, part->block_refs + ref.first * sizeof *blocks, blocks,
                               ref.count * sizeof *blocks, err);
    if (status == MR_OK && mr_bucket_crc(reader->bucket, ref, blocks) != ref.crc)
        status = damaged(reader, err);
    for (size_t i = 0; i < ref.count && status == MR_OK; i++)
        status = read_block(reader, blocks[i], part->block_refs, err);
    free(blocks);
    return status;
}

static mr_status read_file(map_reader *reader, uint64_t checksum, mr_error *err) {
    struct stat info;
    MR_TRY(mr_file_stat(&reader->file, &info, err));
    segment *segments = NULL, found; /* Last first. */
    size_t count = 0;
    mr_status status;
    uint64_t end = (uint64_t)info.st_size;
    while ((status = read_footer(reader, end, &found, err)) == MR_OK) {
        MR_PUSH(segments, count, found);
        if ((end = found.footer.start) == 0) break;
    }
    if (status == MR_OK && segments->footer.checksum != checksum) status = damaged(reader, err);
    while (status == MR_OK && count > 0) status = read_segment(reader, &segments[--count], err);
    free(segments);
    return status;
}

mr_status mr_map_output_read(const char *path, uint64_t checksum, uint32_t bucket,
                             mr_buffer *buffer, mr_block_sink *sink, mr_error *err) {
    map_reader reader = {.bucket = bucket, .buffer = buffer, .sink = sink};
    if (mr_file_open(&reader.file, path, O_RDONLY, err) != MR_OK) {
        bool our_fault = errno == EMFILE || errno == ENFILE || errno == ENOMEM;
        return err->code = our_fault ? MR_FAILED : MR_LOST_OUTPUT;
    }
    mr_status status = read_file(&reader, checksum, err);
    mr_file_close(&reader.file);
    return status;
}

static int compare_offsets(const void *a, const void *b) {
    return mr_numbers_compare(&((const mr_block_ref *)a)->offset,
                              &((const mr_block_ref *)b)->offset);
}

/* The index is not checked: what a damaged one frees is found missing, and is made again. */
static mr_status free_in_segment(map_reader *reader, const segment *part, mr_error *err) {
    const size_t count = part->footer.blocks;
    mr_block_ref *blocks = mr_resize(NULL, count, sizeof *blocks);
    mr_status status = read_at(reader, part->block_refs, blocks, count * sizeof *blocks, err);
    size_t spent = 0;
    while (status == MR_OK && spent < count && blocks[spent].bucket <= reader->bucket) spent++;
    qsort(blocks, spent, sizeof *blocks, compare_offsets);
    for (size_t i = 0; i < spent && status == MR_OK;) {
        uint64_t start = blocks[i].offset, end = start;
        while (i < spent && blocks[i].offset == end) end += blocks[i++].size;
        if (end - start < SMALLEST_HOLE || end > part->block_refs) continue;
        start = mr_divide_up(start, DISK_BLOCK) * DISK_BLOCK; /* Ragged ends would be rewritten. */
        status = mr_file_punch(&reader->file, start, end - end % DISK_BLOCK - start, err);
    }
    free(blocks);
    return status;
}

mr_status mr_map_output_free(const char *path, uint32_t last_bucket, mr_error *err) {
    map_reader reader = {.bucket = last_bucket};
    struct stat info = {0};
    MR_TRY(mr_file_open(&reader.file, path, O_RDWR, err));
    mr_status status = mr_file_stat(&reader.file, &info, err);
    segment part = {.footer.start = (uint64_t)info.st_size};
    while (status == MR_OK && part.footer.start > 0) {
        status = read_footer(&reader, part.footer.start, &part, err);
        if (status == MR_OK) status = free_in_segment(&reader, &part, err);
    }
    mr_file_close(&reader.file);
    return status;
}
