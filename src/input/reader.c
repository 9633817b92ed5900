#include "input/reader.h"

#include "base/memory.h"
#include "base/scan.h"
#include "base/units.h"
#include "input/pin.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    READ_SIZE = 128 * MR_KIB, /* Still in the second-level cache when map reaches it. */
    OVERREAD_SIZE = MR_KIB,   /* Usually finishes the range's last line. */
};

static uint64_t read_position(const mr_reader *reader) {
    return reader->buffer_offset + reader->buffer.size;
}

static void discard(mr_reader *reader, size_t size) {
    mr_buffer_consume(&reader->buffer, size);
    reader->buffer_offset += size;
}

/* Appends to the buffer, and returns the new bytes. */
static mr_status read_more(mr_reader *reader, mr_bytes *fresh, mr_error *err) {
    uint64_t position = read_position(reader);
    uint64_t wanted = position < reader->end ? reader->end - position : reader->buffer.size;
    size_t size = MR_MIN(MR_MIN(wanted + OVERREAD_SIZE, READ_SIZE), reader->input->size - position);
    char *room = mr_buffer_reserve(&reader->buffer, size + MR_CHUNK_PADDING);
    if (mr_file_read_at(&reader->file, position, room, size, err) != MR_OK) {
        mr_input_verify(reader->input, &reader->file, err); /* It may know the cause better. */
        return err->code;
    }
    memset(room + size, 0, MR_CHUNK_PADDING);
    reader->buffer.size += size;
    *fresh = (mr_bytes){room, size};
    return MR_OK;
}

/* The buffer starts one byte before the range, so that a record at its very start is kept. */
static mr_status skip_to_first_record(mr_reader *reader, mr_error *err) {
    while (read_position(reader) < reader->end) {
        mr_bytes fresh;
        MR_TRY(read_more(reader, &fresh, err));
        const char *newline = memchr(fresh.data, '\n', fresh.size);
        discard(reader, newline ? (size_t)(newline + 1 - fresh.data) : fresh.size);
        if (newline) break;
    }
    return MR_OK;
}

static mr_status too_large(const mr_reader *reader, mr_error *err) {
    char *place = reader->whole_file ? mr_strdup(reader->input->name)
                                     : mr_input_locate(&(mr_line_counter){0}, reader->input,
                                                       reader->buffer_offset);
    mr_error_set(err, MR_BAD_INPUT, "%s: this %s is larger than the limit of 1 GiB on one record",
                 place, reader->whole_file ? "file" : "line");
    free(place);
    return err->code;
}

mr_status mr_reader_open(mr_reader *reader, const mr_input_file *input, uint64_t offset,
                         uint64_t length, bool whole_file, mr_error *err) {
    mr_file_close(&reader->file);
    *reader = (mr_reader){
        .input = input,
        .whole_file = whole_file,
        .end = whole_file ? input->size : MR_MIN(offset + length, input->size),
        .buffer = {reader->buffer.data, 0, reader->buffer.capacity},
        .buffer_offset = offset - (offset > 0),
    };
    if (whole_file && input->size > MR_MAX_RECORD_SIZE) return too_large(reader, err);
    MR_TRY(mr_input_open(input, &reader->file, err));
    return offset > 0 ? skip_to_first_record(reader, err) : MR_OK;
}

/* The last newline that the next chunk may end with, among the `fresh` bytes of the buffer. */
static const char *last_line_end(const mr_reader *reader, mr_bytes fresh) {
    if (read_position(reader) >= reader->end) {
        const char *last = reader->buffer.data + (reader->end - 1 - reader->buffer_offset);
        const char *from = MR_MAX(last, fresh.data);
        const char *newline = memchr(from, '\n', (size_t)(fresh.data + fresh.size - from));
        if (newline) return newline;
    }
    return memrchr(fresh.data, '\n', fresh.size);
}

static mr_status read_lines(mr_reader *reader, mr_error *err) {
    for (mr_bytes fresh = mr_buffer_bytes(&reader->buffer);;) {
        if (reader->buffer.size > MR_MAX_RECORD_SIZE &&
            !memchr(reader->buffer.data, '\n', MR_MAX_RECORD_SIZE + 1))
            return too_large(reader, err);
        const char *newline = fresh.size > 0 ? last_line_end(reader, fresh) : NULL;
        if (newline || read_position(reader) == reader->input->size) {
            reader->lent =
                newline ? (size_t)(newline + 1 - reader->buffer.data) : reader->buffer.size;
            return MR_OK;
        }
        MR_TRY(read_more(reader, &fresh, err));
    }
}

static mr_status read_whole_file(mr_reader *reader, mr_error *err) {
    mr_bytes fresh;
    do MR_TRY(read_more(reader, &fresh, err));
    while (read_position(reader) < reader->end);
    reader->lent = reader->buffer.size;
    reader->done = true;
    return MR_OK;
}

mr_status mr_reader_next(mr_reader *reader, mr_chunk *out, mr_error *err) {
    *out = (mr_chunk){0};
    discard(reader, reader->lent);
    reader->lent = 0;
    if (reader->whole_file ? reader->done : reader->buffer_offset >= reader->end)
        return mr_input_verify(reader->input, &reader->file, err);
    MR_TRY(reader->whole_file ? read_whole_file(reader, err) : read_lines(reader, err));
    *out = (mr_chunk){{reader->buffer.data, reader->lent}, reader->buffer_offset};
    return MR_OK;
}

void mr_reader_free(mr_reader *reader) {
    mr_file_close(&reader->file);
    mr_buffer_free(&reader->buffer);
}

char *mr_input_locate(mr_line_counter *counter, const mr_input_file *input, uint64_t offset) {
    if (counter->input != input || counter->offset > offset) *counter = (mr_line_counter){input};
    mr_error ignored;
    mr_file file;
    char *block = mr_resize(NULL, READ_SIZE, 1);
    mr_status status = mr_input_open(input, &file, &ignored);
    while (status == MR_OK && counter->offset < offset) {
        size_t size = MR_MIN(offset - counter->offset, READ_SIZE);
        status = mr_file_read_at(&file, counter->offset, block, size, &ignored);
        if (status != MR_OK) break;
        counter->lines += mr_count_byte((mr_bytes){block, size}, '\n');
        counter->offset += size;
    }
    mr_file_close(&file);
    free(block);
    assert(input);
    return status == MR_OK ? mr_format("%s:%" PRIu64, input->name, counter->lines + 1)
                           : mr_strdup(input->name);
}
