#include "shuffle/map_reader.h"

#include "base/file.h"
#include "base/memory.h"
#include "shuffle/block_prefix.h"
#include "shuffle/map_format.h"

#include <errno.h>
#include <stdlib.h>

enum { SMALLEST_HOLE = 64 * MR_KIB, DISK_BLOCK = 4 * MR_KIB };

typedef struct map_reader map_reader;
struct map_reader {
    mr_file file;
    uint32_t bucket, buckets; /* The first that is wanted, and how many are. */
    mr_status (*read_blocks)(map_reader *reader, mr_block_ref *blocks, size_t count, mr_error *err);
    mr_buffer *buffer;
    /* For read_singly: */
    mr_block_sink *sink;
    /* For read_together: */
    mr_arena window;
    mr_bucket_sink *bucket_sink;
};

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
        footer->version < MR_OLDEST_MAP_VERSION || footer->version > MR_MAP_VERSION ||
        (uint64_t)reader->bucket + reader->buckets > footer->buckets ||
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

static bool lies_before(mr_block_ref ref, uint64_t limit) {
    return ref.offset <= limit && ref.size <= limit - ref.offset && ref.size <= INT32_MAX;
}

static size_t restored_size(const mr_block_ref *ref) {
    return ref->size + mr_block_saving(ref->records, ref->prefix_size);
}

/* Whether `blocks`, which start with the first bucket's, are what each bucket's ref vouches for. */
static bool index_is_sound(const map_reader *reader, const segment *part, const mr_bucket_ref *refs,
                           const mr_block_ref *blocks, size_t count) {
    size_t next = 0;
    for (uint32_t i = 0; i < reader->buckets; i++) {
        const uint32_t bucket = reader->bucket + i;
        if (refs[i].first != refs->first + next || refs[i].count > count - next ||
            mr_bucket_crc(bucket, refs[i], blocks + next) != refs[i].crc)
            return false;
        for (size_t end = next + refs[i].count; next < end; next++)
            if (blocks[next].bucket != bucket || !lies_before(blocks[next], part->block_refs) ||
                (blocks[next].prefix_size > 0 &&
                 restored_size(&blocks[next]) > MR_MAX_STRIPPED_BLOCK))
                return false;
    }
    return true;
}

static mr_status read_indexed(map_reader *reader, const segment *part, const mr_bucket_ref *refs,
                              mr_error *err) {
    const mr_bucket_ref *last = &refs[reader->buckets - 1];
    const uint64_t end = (uint64_t)last->first + last->count;
    if (end > part->footer.blocks || refs->first > end) return damaged(reader, err);
    const size_t count = end - refs->first;
    mr_block_ref *blocks = mr_resize(NULL, count, sizeof *blocks);
    mr_status status = read_at(reader, part->block_refs + refs->first * sizeof *blocks, blocks,
                               count * sizeof *blocks, err);
    if (status == MR_OK && !index_is_sound(reader, part, refs, blocks, count))
        status = damaged(reader, err);
    if (status == MR_OK) status = reader->read_blocks(reader, blocks, count, err);
    free(blocks);
    return status;
}

static mr_status read_segment(map_reader *reader, const segment *part, mr_error *err) {
    mr_bucket_ref *refs = mr_resize(NULL, reader->buckets, sizeof *refs);
    mr_status status = read_at(reader, part->bucket_refs + reader->bucket * sizeof *refs, refs,
                               reader->buckets * sizeof *refs, err);
    if (status == MR_OK) status = read_indexed(reader, part, refs, err);
    free(refs);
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

static mr_status read_path(map_reader *reader, const char *path, uint64_t checksum, mr_error *err) {
    if (mr_file_open(&reader->file, path, O_RDONLY, err) != MR_OK) {
        bool our_fault = errno == EMFILE || errno == ENFILE || errno == ENOMEM;
        return err->code = our_fault ? MR_FAILED : MR_LOST_OUTPUT;
    }
    mr_status status = read_file(reader, checksum, err);
    mr_file_close(&reader->file);
    return status;
}

/* Makes room for a block at the start of the buffer, and returns where its stored bytes go. */
static char *make_room(map_reader *reader, const mr_block_ref *ref) {
    const size_t start = ref->prefix_size > 0 ? restored_size(ref) + MR_BLOCK_PADDING : 0;
    return mr_buffer_reserve(reader->buffer, start + ref->size + MR_BLOCK_PADDING) + start;
}

/* Leaves the whole block at the start of the buffer, or returns false if it is malformed. */
static bool restore(map_reader *reader, const mr_block_ref *ref, const char *stored) {
    const mr_block block = {{stored, ref->size}, ref->records};
    return ref->prefix_size == 0 || mr_block_restore(block, ref->prefix_size, reader->buffer->data);
}

static mr_status read_singly(map_reader *reader, mr_block_ref *blocks, size_t count,
                             mr_error *err) {
    for (const mr_block_ref *ref = blocks; ref < blocks + count; ref++) {
        char *data = make_room(reader, ref);
        MR_TRY(read_at(reader, ref->offset, data, ref->size, err));
        if (mr_crc(MR_CRC_START, data, ref->size) != ref->crc || !restore(reader, ref, data))
            return damaged(reader, err);
        MR_TRY(mr_block_hand_over(reader->buffer, restored_size(ref), ref->records, reader->sink,
                                  err));
    }
    return MR_OK;
}

static map_reader reader_of_bucket(uint32_t bucket, mr_buffer *buffer, mr_block_sink *sink) {
    return (map_reader){
        .bucket = bucket, .buckets = 1, .read_blocks = read_singly, .buffer = buffer, .sink = sink};
}

mr_status mr_map_output_read(const char *path, uint64_t checksum, uint32_t bucket,
                             mr_buffer *buffer, mr_block_sink *sink, mr_error *err) {
    map_reader reader = reader_of_bucket(bucket, buffer, sink);
    return read_path(&reader, path, checksum, err);
}

mr_status mr_map_file_read(const mr_file *file, uint64_t checksum, uint32_t bucket,
                           mr_buffer *buffer, mr_block_sink *sink, mr_error *err) {
    map_reader reader = reader_of_bucket(bucket, buffer, sink);
    reader.file = *file;
    return read_file(&reader, checksum, err);
}

static int compare_offsets(const void *a, const void *b) {
    return mr_numbers_compare(&((const mr_block_ref *)a)->offset,
                              &((const mr_block_ref *)b)->offset);
}

static mr_status put_in_bucket(map_reader *reader, const mr_block_ref *ref, const char *stored,
                               mr_error *err) {
    if (mr_crc(MR_CRC_START, stored, ref->size) != ref->crc) return damaged(reader, err);
    mr_block block = {{stored, restored_size(ref)}, ref->records};
    if (ref->prefix_size > 0) {
        const char *padded = memcpy(make_room(reader, ref), stored, ref->size);
        if (!restore(reader, ref, padded)) return damaged(reader, err);
        block.bytes.data = reader->buffer->data;
    }
    return reader->bucket_sink->put(reader->bucket_sink, ref->bucket, block, err);
}

/* Reads blocks that lie together, and take `size` bytes in all. */
static mr_status read_stretch(map_reader *reader, const mr_block_ref *blocks, size_t count,
                              size_t size, mr_error *err) {
    char *oversized = size > reader->window.size ? mr_resize(NULL, size, 1) : NULL;
    char *data = oversized ? oversized : reader->window.data;
    mr_status status = read_at(reader, blocks->offset, data, size, err);
    for (const mr_block_ref *ref = blocks; ref < blocks + count && status == MR_OK; ref++)
        status = put_in_bucket(reader, ref, data + (ref->offset - blocks->offset), err);
    free(oversized);
    return status;
}

static mr_status read_together(map_reader *reader, mr_block_ref *blocks, size_t count,
                               mr_error *err) {
    qsort(blocks, count, sizeof *blocks, compare_offsets);
    for (size_t first = 0, end; first < count; first = end) {
        size_t size = blocks[first].size;
        for (end = first + 1; end < count && blocks[end].offset == blocks[first].offset + size &&
                              size + blocks[end].size <= reader->window.size;
             end++)
            size += blocks[end].size;
        MR_TRY(read_stretch(reader, blocks + first, end - first, size, err));
    }
    return MR_OK;
}

mr_status mr_map_output_read_buckets(const char *path, uint64_t checksum, mr_arena window,
                                     mr_bucket_sink *sink, mr_error *err) {
    assert(sink->count > 0);
    mr_buffer buffer = {0};
    map_reader reader = {.bucket = sink->first,
                         .buckets = sink->count,
                         .read_blocks = read_together,
                         .buffer = &buffer,
                         .window = window,
                         .bucket_sink = sink};
    const mr_status status = read_path(&reader, path, checksum, err);
    mr_buffer_free(&buffer);
    return status;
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
    map_reader reader = {.bucket = last_bucket, .buckets = 1};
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
