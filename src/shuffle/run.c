#include "shuffle/run.h"

#include "base/hash.h"
#include "base/memory.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    uint32_t size, crc;
} block_header;

static mr_status write_block(mr_writer *out, const mr_bytes *pieces, size_t count, mr_error *err) {
    block_header header = {0, MR_CRC_START};
    for (size_t i = 0; i < count; i++) {
        header.size += (uint32_t)pieces[i].size;
        header.crc = mr_crc(header.crc, pieces[i].data, pieces[i].size);
    }
    if (header.size == 0) return MR_OK;
    MR_TRY(mr_writer_put(out, (mr_bytes){(const char *)&header, sizeof header}, err));
    for (size_t i = 0; i < count; i++) MR_TRY(mr_writer_put(out, pieces[i], err));
    return MR_OK;
}

static mr_status end_block(mr_run_writer *writer, mr_error *err) {
    mr_bytes block = {writer->block, writer->used};
    writer->used = 0;
    return write_block(writer->out, &block, 1, err);
}

static mr_status put_record(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    mr_run_writer *writer = (mr_run_writer *)sink;
    size_t size = mr_record_size_bound(key, value);
    if (writer->used + size > MR_RUN_BLOCK_SIZE) MR_TRY(end_block(writer, err));
    if (size > MR_RUN_BLOCK_SIZE) {
        mr_record_pieces record;
        mr_record_split(key, value, &record);
        return write_block(writer->out, record.pieces, MR_COUNT(record.pieces), err);
    }
    char *end = mr_record_encode(writer->block + writer->used, key, value);
    writer->used = (size_t)(end - writer->block);
    return MR_OK;
}

mr_run_writer mr_run_writer_start(mr_writer *out, mr_arena *memory) {
    return (mr_run_writer){{put_record}, out, mr_arena_take(memory, MR_RUN_BLOCK_SIZE).data, 0};
}

mr_status mr_run_writer_flush(mr_run_writer *writer, mr_error *err) {
    MR_TRY(end_block(writer, err));
    return mr_writer_finish(writer->out, err);
}

typedef struct {
    mr_iter iter;
    mr_file *file;
    uint64_t position, end;
    char *buffer;
    mr_arena mapping;
    mr_bytes unread; /* Of the current block. */
    mr_record batch[MR_BATCH_SIZE];
} run_reader;

static mr_status damaged(const mr_file *file, mr_error *err) {
    return mr_error_set(err, MR_FAILED, "%s is damaged", file->path);
}

static void unmap(run_reader *reader) {
    mr_arena_unmap(reader->mapping);
    reader->mapping = (mr_arena){0};
}

/* A merge holds one record of every run. Mapped, a large one takes memory only as far as it is
 * compared, until its turn comes. */
static mr_status map_large_block(run_reader *reader, size_t size, mr_error *err) {
    size_t slack = reader->position % (size_t)sysconf(_SC_PAGESIZE);
    char *data = mmap(NULL, slack + size, PROT_READ, MAP_PRIVATE, reader->file->fd,
                      (off_t)(reader->position - slack));
    if (data == MAP_FAILED) return mr_error_errno(err, "map %s", reader->file->path);
    reader->mapping = (mr_arena){data, slack + size};
    reader->unread = (mr_bytes){data + slack, size};
    return MR_OK;
}

static mr_status read_block(run_reader *reader, mr_error *err) {
    block_header header;
    MR_TRY(mr_file_read_at(reader->file, reader->position, &header, sizeof header, err));
    reader->position += sizeof header;
    if (header.size == 0 || reader->position + header.size > reader->end)
        return damaged(reader->file, err);
    uint32_t crc = MR_CRC_START;
    for (size_t done = 0; done < header.size; done += MR_RUN_BLOCK_SIZE) {
        size_t size = MR_MIN(header.size - done, (size_t)MR_RUN_BLOCK_SIZE);
        MR_TRY(mr_file_read_at(reader->file, reader->position + done, reader->buffer, size, err));
        crc = mr_crc(crc, reader->buffer, size);
    }
    if (crc != header.crc) return damaged(reader->file, err);
    reader->unread = (mr_bytes){reader->buffer, header.size};
    if (header.size > MR_RUN_BLOCK_SIZE) MR_TRY(map_large_block(reader, header.size, err));
    reader->position += header.size;
    return MR_OK;
}

static mr_status next_batch(mr_iter *iter, mr_batch *out, mr_error *err) {
    run_reader *reader = (run_reader *)iter;
    *out = (mr_batch){reader->batch, 0};
    if (reader->unread.size == 0) {
        unmap(reader);
        if (reader->position == reader->end) return MR_OK;
        MR_TRY(read_block(reader, err));
    }
    const char *at = reader->unread.data, *end = at + reader->unread.size;
    while (at < end && out->count < MR_BATCH_SIZE)
        if (!(at = mr_record_decode(at, end, &reader->batch[out->count++])))
            return damaged(reader->file, err);
    reader->unread = mr_bytes_between(at, end);
    return MR_OK;
}

static void close_reader(mr_iter *iter) {
    unmap((run_reader *)iter);
    free(iter);
}

mr_iter *mr_run_reader_open(mr_file *file, uint64_t offset, uint64_t size, mr_arena *memory) {
    run_reader *reader = MR_NEW(run_reader);
    reader->iter = (mr_iter){next_batch, close_reader};
    reader->file = file;
    reader->position = offset;
    reader->end = offset + size;
    reader->buffer = mr_arena_take(memory, MR_RUN_BLOCK_SIZE).data;
    return &reader->iter;
}

mr_status mr_run_peek(mr_file *file, uint64_t end, uint64_t *offset, mr_block_start *out,
                      mr_error *err) {
    struct {
        block_header header;
        char records[MR_VARINT_SIZE + sizeof out->key];
    } start = {0};
    MR_TRY(mr_file_read_at(file, *offset, &start, MR_MIN(sizeof start, end - *offset), err));
    size_t key_size;
    const char *key = mr_get_varint(start.records, start.records + MR_VARINT_SIZE, &key_size);
    const uint64_t next = *offset + sizeof start.header + start.header.size;
    if (!key || key_size >= start.header.size || next > end) return damaged(file, err);
    out->offset = *offset;
    out->key_size = (uint8_t)MR_MIN(key_size, sizeof out->key);
    memcpy(out->key, key, out->key_size);
    *offset = next;
    return MR_OK;
}
