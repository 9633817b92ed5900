/* Streams a byte range of a file's content as chunks of whole records.
 *
 * A record belongs to the range in which it starts: the reader skips the end of one that began
 * before the range, and reads past the range to finish its last. So however a file is cut, each
 * record is read exactly once. Where the format has no landmark, a range must start at a record;
 * content that is not plain is always read from its start.
 *
 * Set the first four fields and zero the rest.
 * Call order: (open, next until the last chunk) any number, free. */
#pragma once

#include "format/content.h"
#include "format/framing.h"
#include "format/locate.h"

/* This many bytes after a chunk may be read, though they mean nothing. */
enum { MR_CHUNK_PADDING = 32 };

typedef struct {
    mr_bytes bytes;  /* Lent until the next call. `data` is NULL after the last chunk. */
    uint64_t offset; /* In the content. */
} mr_chunk;

typedef struct {
    mr_format_spec format;
    uint64_t decoder_memory;
    bool in_pieces;     /* A whole-file record may come as several chunks, and be of any size. */
    const char *folder; /* For the local copy of an object; NULL for the temporary folder. */

    const mr_input_file *input;
    mr_input_file local_copy;
    size_t bom_size;  /* Of a byte order mark that was dropped from the range's start. */
    mr_buffer header; /* The file's, if the format has one. */
    mr_stream *stored, *content;
    bool content_ended, done;
    uint64_t end;
    mr_buffer buffer;
    uint64_t buffer_offset;
    size_t lent;
    uint64_t discarded_lines; /* Counted only where reading again would mean decoding again. */
    mr_line_counter counter;
} mr_reader;

/* Borrows `input`. The range may reach beyond the content's end. */
mr_status mr_reader_open(mr_reader *reader, const mr_input_file *input, uint64_t offset,
                         uint64_t length, mr_error *err);
mr_status mr_reader_next(mr_reader *reader, mr_chunk *out, mr_error *err);
/* Frees the memory under some bytes of the current chunk, which must not be read again. Bytes that
 * lie elsewhere are left alone. */
void mr_reader_give_up(mr_reader *reader, mr_bytes bytes);
/* As mr_input_locate, and quick for a record of the current chunk. */
char *mr_reader_locate(mr_reader *reader, uint64_t offset);
void mr_reader_free(mr_reader *reader);

/* Takes the next record off a chunk, as an app is to see it. It may be copied to `room`. */
static inline bool mr_chunk_take(mr_chunk *chunk, const mr_format_spec *format, mr_buffer *room,
                                 mr_chunk *record) {
    while (chunk->bytes.size > 0) {
        size_t size = chunk->bytes.size;
        *record = (mr_chunk){mr_take_record(format, &chunk->bytes), chunk->offset};
        chunk->offset += size - chunk->bytes.size;
        if (!record->bytes.data) continue;
        record->bytes = mr_clean_record(format, record->bytes, room);
        return true;
    }
    return false;
}
