/* Writes records as a framed file, perhaps damages it, and reads it in ranges.
 *
 *     byte 1   the size of a range, less 1
 *     byte 2   the size of a block's text, less 1
 *     line 1   the separator
 *     line 2   the ending
 *     line 3   the damage: for each change, two bytes of a position and one to XOR there; with a
 *              further f at the end, checksums are then forged
 *     rest     a record on each line: a key, or a key, = and a value
 *
 * Reading must give the records that were written, at their offsets in the text, or else refuse a
 * damaged file. A forged one may give anything that lies within its chunks. */
#include "support.h"

#include "format/framed_writer.h"
#include "format/reader.h"
#include "format/snapshot.h"

enum { MAX_RANGES = 12, MEMORY_SIZE = 128 * MR_KIB, BUFFER_SIZE = 4 * MR_KIB };

typedef struct {
    mr_line_style style;
    mr_record *records;
    size_t count;
    uint64_t text_size;
} part;

static void take_records(mr_bytes input, part *out) {
    while (input.size > 0) {
        mr_bytes line = take_until(&input, "\n");
        const char *equals = memchr(line.data, '=', line.size);
        mr_record record = {.key = line};
        if (equals) {
            record.key = mr_bytes_between(line.data, equals);
            record.value = mr_bytes_after(line, record.key.size + 1);
        }
        MR_PUSH(out->records, out->count, record);
        out->text_size += mr_line_size(&out->style, record.key, record.value);
    }
}

/* Small blocks let a short input fill many. */
static mr_buffer write_part(const part *written, size_t block_size) {
    mr_file file;
    require_ok(mr_file_open(&file, temp_path("framed"), MR_CREATE, &fuzz_error));
    mr_arena memory = {temp_own(mr_resize(NULL, MEMORY_SIZE, 1)), MEMORY_SIZE};
    mr_writer out = mr_writer_start(&file, mr_arena_take(&memory, BUFFER_SIZE));
    mr_framed_writer writer = mr_framed_writer_start(&out, written->style, &memory);
    writer.text.size = block_size;
    for (size_t i = 0; i < written->count; i++)
        require_ok(mr_framed_writer_put(&writer, written->records[i].key, written->records[i].value,
                                        &fuzz_error));
    require_ok(mr_framed_writer_finish(&writer, &fuzz_error));
    require_ok(mr_writer_finish(&out, &fuzz_error));
    mr_buffer content = {0};
    require_ok(mr_read_file(file.path, &content, &fuzz_error));
    mr_file_close(&file);
    return content;
}

static void forge_checksums(mr_buffer *content) {
    mr_framed_trailer trailer;
    const size_t trailer_at = content->size - sizeof trailer;
    memcpy(&trailer, content->data + trailer_at, sizeof trailer);
    const size_t index_size =
        MR_MIN(le32toh(trailer.index_count) * sizeof(mr_framed_entry), trailer_at);
    const size_t blocks_end = trailer_at - index_size;
    trailer.crc = htole32(
        mr_framed_trailer_crc((mr_bytes){content->data + blocks_end, index_size}, &trailer));
    memcpy(content->data + trailer_at, &trailer, sizeof trailer);

    mr_framed_header header;
    for (size_t at = 0; at + sizeof header <= blocks_end;) {
        memcpy(&header, content->data + at, sizeof header);
        const size_t body_at = at + sizeof header;
        const size_t size = (size_t)le32toh(header.table_size) + le32toh(header.text_size);
        header.body_crc = htole32(
            mr_crc(MR_CRC_START, content->data + body_at, MR_MIN(size, blocks_end - body_at)));
        header.header_crc = htole32(mr_framed_header_crc(&header));
        memcpy(content->data + at, &header, sizeof header);
        at = body_at + size;
    }
}

typedef struct {
    const part *written; /* NULL if any records will do. */
    size_t count;
    uint64_t offset;
} reading;

static void check_chunk(reading *self, mr_chunk chunk) {
    const mr_bytes text = chunk.bytes;
    temp_copy((mr_bytes){text.data + text.size, MR_CHUNK_PADDING});
    for (mr_chunk record; mr_chunk_take_framed(&chunk, &record); self->count++) {
        require(record.bytes.data + record.bytes.size <= text.data + text.size);
        if (!self->written) continue;
        require(self->count < self->written->count && record.offset == self->offset);
        const mr_record expected = self->written->records[self->count];
        require(mr_bytes_equal(record.pair.key, expected.key));
        require(same_value(record.pair.value, expected.value));
        self->offset += mr_line_size(&self->written->style, expected.key, expected.value);
    }
}

static mr_status read_in_ranges(reading *self, const mr_input_file *file, uint64_t size) {
    mr_reader reader = {.format = mr_format_spec_for(NULL, MR_INPUT_LINES)};
    mr_status status = MR_OK;
    for (uint64_t offset = 0; offset <= file->decoded_size && status == MR_OK; offset += size) {
        mr_chunk chunk;
        status = mr_reader_open(&reader, file, offset, size, &fuzz_error);
        while (status == MR_OK &&
               (status = mr_reader_next(&reader, &chunk, &fuzz_error)) == MR_OK && chunk.bytes.data)
            check_chunk(self, chunk);
    }
    mr_reader_free(&reader);
    return status;
}

void fuzz_one(mr_bytes input) {
    const uint64_t range_size = 1U + take_byte(&input);
    const size_t block_size = 1U + take_byte(&input);
    part written = {0};
    written.style.separator = take_until(&input, "\n");
    written.style.ending = take_until(&input, "\n");
    mr_bytes damage = take_until(&input, "\n");
    take_records(input, &written);

    mr_buffer content = write_part(&written, block_size);
    const bool is_damaged = damage.size > 0;
    while (damage.size >= 3) {
        size_t position = (size_t)take_byte(&damage) << 8;
        position = (position | take_byte(&damage)) % content.size;
        content.data[position] = (char)(content.data[position] ^ take_byte(&damage));
    }
    const bool is_forged = take_byte(&damage) == 'f';
    if (is_forged) forge_checksums(&content);

    Mr__Shape shape = MR__SHAPE__INIT;
    shape.line_end = mr_to_binary(written.style.ending);
    mr_input_file file = MR__INPUT_FILE__INIT;
    file.name = temp_file("framed", mr_buffer_bytes(&content));
    bool is_regular;
    require_ok(mr_input_take_snapshot(&file, &is_regular, &fuzz_error));
    file.shape = &shape;
    file.decoded_size = written.text_size;

    reading read = {.written = is_forged ? NULL : &written};
    mr_status status =
        read_in_ranges(&read, &file, MR_MAX(range_size, written.text_size / MAX_RANGES));
    require(status == MR_OK || (status == MR_BAD_INPUT && is_damaged));
    require(status != MR_OK || is_forged || read.count == written.count);
    mr_buffer_free(&content);
    free(written.records);
}
