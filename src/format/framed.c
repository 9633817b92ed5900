/* Reads the framed files that pass between steps. Their layout is in framed_layout.h.
 *
 * A chunk is the text of one block, less any records that start outside the range. The reader's
 * buffer starts at a block's header, so `buffer_offset` is that block's position in the file. */
#include "format/buffered.h"
#include "format/implementations.h"

#include <inttypes.h>

enum {
    MIN_READ_SIZE = 16, /* As a stream requires. */
    MAX_TAIL_SIZE = MR_FRAMED_MAX_INDEX * sizeof(mr_framed_entry) + sizeof(mr_framed_trailer),
    LIKELY_BLOCK_SIZE = 128 * MR_KIB,
};

/* A header or the trailer follows every block, and is read with it. */
_Static_assert(sizeof(mr_framed_header) >= MR_CHUNK_PADDING, "it pads the chunk before it");
_Static_assert(sizeof(mr_framed_trailer) >= sizeof(mr_framed_header), "it is read in place of one");

static mr_status damaged(const mr_reader *reader, const char *how, mr_error *err) {
    return mr_error_set(err, MR_BAD_INPUT, "%s is damaged: %s", reader->input->name, how);
}

/* Reads until the buffer has `size` bytes. */
static mr_status fill(mr_reader *reader, size_t size, mr_error *err) {
    mr_buffer *buffer = &reader->buffer;
    while (buffer->size < size) {
        size_t wanted = MR_MAX(size - buffer->size, (size_t)MIN_READ_SIZE), got;
        char *room = mr_buffer_reserve(buffer, wanted);
        MR_TRY(reader->content->read(reader->content, room, wanted, &got, err));
        if (got == 0) return damaged(reader, "it is cut short", err);
        buffer->size += got;
    }
    return MR_OK;
}

/* Checks the trailer and the index, and lends the index. */
static mr_status read_tail(mr_reader *reader, mr_bytes *index, mr_error *err) {
    const uint64_t file_size = reader->input->size;
    const size_t size = MR_MIN(file_size, (uint64_t)MAX_TAIL_SIZE);
    mr_framed_trailer trailer;
    MR_TRY(mr_buffered_start_at(reader, file_size - size, file_size, err));
    MR_TRY(fill(reader, MR_MAX(size, sizeof trailer), err));
    const size_t before_trailer = size - sizeof trailer;
    memcpy(&trailer, reader->buffer.data + before_trailer, sizeof trailer);
    if (memcmp(trailer.magic, MR_FRAMED_MAGIC, sizeof trailer.magic) != 0)
        return damaged(reader, "its end is missing", err);
    if (le32toh(trailer.version) != MR_FRAMED_VERSION)
        return mr_error_set(err, MR_BAD_INPUT,
                            "%s is in version %" PRIu32 " of the format between steps, which this "
                            "millrace cannot read",
                            reader->input->name, le32toh(trailer.version));

    index->size = le32toh(trailer.index_count) * sizeof(mr_framed_entry);
    if (index->size > before_trailer) return damaged(reader, "its index is too long", err);
    index->data = reader->buffer.data + before_trailer - index->size;
    if (mr_framed_trailer_crc(*index, &trailer) != le32toh(trailer.crc))
        return damaged(reader, "its index fails its checksum", err);
    /* The splits cover `decoded_size`, so records beyond that would be lost unseen. */
    if (le64toh(trailer.text_size) != reader->input->decoded_size)
        return damaged(reader, "it does not hold as much as its step wrote", err);
    reader->framed = (mr_framed_cursor){.text_size = le64toh(trailer.text_size),
                                        .blocks_end = file_size - sizeof trailer - index->size,
                                        .separator_size = le32toh(trailer.separator_size),
                                        .ending_size = le32toh(trailer.ending_size)};
    return MR_OK;
}

/* The last listed block that starts before `offset`, or else the file's first. */
static mr_framed_entry look_up(mr_bytes index, uint64_t offset) {
    mr_framed_entry found = {0}, entry;
    for (size_t low = 0, high = index.size / sizeof entry; low < high;) {
        size_t middle = low + (high - low) / 2;
        memcpy(&entry, index.data + middle * sizeof entry, sizeof entry);
        if (le64toh(entry.text_offset) < offset) {
            found = (mr_framed_entry){.text_offset = le64toh(entry.text_offset),
                                      .position = le64toh(entry.position)};
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return found;
}

static mr_status go_to(mr_reader *reader, uint64_t position, mr_error *err) {
    uint64_t left = MR_MIN(reader->end - reader->framed.start, reader->input->size);
    return mr_buffered_start_at(reader, position, position + left + LIKELY_BLOCK_SIZE, err);
}

/* Where records have no ending, empty ones can start at the very end of the text. They belong to
 * the range that reaches it. */
static mr_status open_range(mr_reader *reader, uint64_t offset, uint64_t length, mr_error *err) {
    mr_framed_cursor *cursor = &reader->framed;
    mr_bytes index = {0};
    MR_TRY(read_tail(reader, &index, err));
    mr_buffer_append(&reader->header, mr_from_binary(reader->input->shape->title_row));
    reader->done = offset > 0 && offset >= cursor->text_size;
    if (reader->done) return MR_OK;
    const mr_framed_entry entry = look_up(index, offset);
    cursor->start = offset;
    cursor->text_offset = entry.text_offset;
    reader->end = length >= cursor->text_size - offset ? UINT64_MAX : offset + length;
    return go_to(reader, entry.position, err);
}

static uint64_t block_size(const mr_framed_header *header) {
    return sizeof *header + (uint64_t)header->table_size + header->text_size;
}

/* Gives the header in the machine's byte order. */
static mr_status read_header(mr_reader *reader, mr_framed_header *out, mr_error *err) {
    mr_framed_header stored;
    MR_TRY(fill(reader, sizeof stored, err));
    memcpy(&stored, reader->buffer.data, sizeof stored);
    if (mr_framed_header_crc(&stored) != le32toh(stored.header_crc))
        return damaged(reader, "a block's header fails its checksum", err);
    *out = (mr_framed_header){.text_offset = le64toh(stored.text_offset),
                              .records_before = le64toh(stored.records_before),
                              .count = le32toh(stored.count),
                              .table_size = le32toh(stored.table_size),
                              .text_size = le32toh(stored.text_size),
                              .body_crc = le32toh(stored.body_crc)};
    if (out->text_offset != reader->framed.text_offset || block_size(out) > INT32_MAX ||
        reader->buffer_offset + block_size(out) > reader->framed.blocks_end)
        return damaged(reader, "a block is out of place", err);
    return MR_OK;
}

/* A long record has a block to itself, which only the range where it starts need read. */
static bool is_before(const mr_framed_header *header, uint64_t offset) {
    uint64_t last_start = header->text_offset + (header->count > 1 ? header->text_size : 0);
    return last_start < offset;
}

static mr_status read_body(mr_reader *reader, const mr_framed_header *header, mr_chunk *out,
                           mr_error *err) {
    const size_t size = block_size(header);
    MR_TRY(fill(reader, size + sizeof *header, err));
    const char *table = reader->buffer.data + sizeof *header;
    if (mr_crc(MR_CRC_START, table, size - sizeof *header) != header->body_crc)
        return damaged(reader, "a block fails its checksum", err);
    *out = (mr_chunk){.bytes = {table + header->table_size, header->text_size},
                      .offset = header->text_offset,
                      .sizes = {.table = {table, header->table_size},
                                .count = header->count,
                                .separator_size = reader->framed.separator_size,
                                .ending_size = reader->framed.ending_size}};
    return MR_OK;
}

/* What is left of a chunk without the records that start before `offset`. */
static mr_chunk chunk_from(mr_chunk chunk, uint64_t offset) {
    mr_chunk record;
    while (chunk.offset < offset && mr_chunk_take_framed(&chunk, &record)) continue;
    return chunk;
}

/* The records of a chunk that start before `end`. */
static mr_chunk chunk_before(mr_chunk chunk, uint64_t end) {
    if (chunk.offset + chunk.bytes.size < end) return chunk;
    const mr_chunk beyond = chunk_from(chunk, end);
    chunk.bytes.size -= beyond.bytes.size;
    chunk.sizes.count -= beyond.sizes.count;
    return chunk;
}

static mr_status next_chunk(mr_reader *reader, mr_chunk *out, mr_error *err) {
    mr_framed_cursor *cursor = &reader->framed;
    while (cursor->text_offset < reader->end && reader->buffer_offset != cursor->blocks_end) {
        mr_framed_header header = {0};
        MR_TRY(read_header(reader, &header, err));
        cursor->text_offset += header.text_size;
        if (is_before(&header, cursor->start)) {
            MR_TRY(go_to(reader, reader->buffer_offset + block_size(&header), err));
            continue;
        }
        mr_chunk chunk = {0};
        MR_TRY(read_body(reader, &header, &chunk, err));
        chunk = chunk_from(chunk, cursor->start);
        cursor->records_before = header.records_before + header.count - chunk.sizes.count;
        chunk = chunk_before(chunk, reader->end);
        if (chunk.sizes.count > 0) {
            reader->lent = block_size(&header);
            *out = chunk;
            return MR_OK;
        }
        mr_buffered_discard(reader, block_size(&header));
    }
    reader->done = true;
    if (reader->buffer_offset == cursor->blocks_end && cursor->text_offset != cursor->text_size)
        return damaged(reader, "a block is missing", err);
    return MR_OK;
}

static uint64_t number(mr_line_counter *counter, const mr_input_file *input,
                       const mr_format_spec *format, uint64_t offset) {
    mr_reader reader = {.input = input, .file_format = *format, .kind = &mr_framed_format};
    mr_chunk chunk = {0};
    mr_error ignored;
    if (open_range(&reader, offset, 1, &ignored) == MR_OK && !reader.done)
        next_chunk(&reader, &chunk, &ignored);
    mr_stream_close(reader.content);
    mr_buffer_free(&reader.buffer);
    mr_buffer_free(&reader.header);
    return chunk.bytes.data ? reader.framed.records_before + 1 : 0;
}

static mr_division divide(const mr_format_spec *format, uint64_t size) {
    return MR_DIVIDE_ANYWHERE;
}

/* Text that has been parted from its sizes can only be cut at its endings. */
static size_t extent(const mr_format_spec *format, mr_bytes text, bool is_last) {
    if (format->delimiter.len == 0) return is_last ? text.size : 0;
    return mr_extent_to(text, mr_delimiter_ending(format), is_last);
}

static uint64_t count(const mr_format_spec *format, const mr_chunk *chunk) {
    return chunk->sizes.count;
}

const mr_format mr_framed_format = {
    .can_be_marked = true,
    .division = divide,
    .ending = mr_delimiter_ending,
    .open = open_range,
    .next = next_chunk,
    .number = number,
    .extent = extent,
    .trim = mr_trim_delimiter,
    .is_verbatim = mr_always_verbatim,
    .count = count,
};
