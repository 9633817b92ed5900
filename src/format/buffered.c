#include "format/buffered.h"

#include "base/pages.h"
#include "format/locate.h"

#include <stdlib.h>

enum { READ_SIZE = 128 * MR_KIB }; /* Still in the second-level cache when map reaches it. */

/* Other content is cheap to read again, or has no lines. */
static bool counts_lines(const mr_reader *reader) {
    return reader->kind->has_rows && !reader->kind->has_schema &&
           !mr_input_is_plain(reader->input, &reader->file_format);
}

static uint64_t lines_before(const mr_reader *reader, size_t position) {
    const mr_bytes text = {reader->buffer.data, position};
    if (reader->kind->is_numbered_by_record)
        return reader->discarded_lines + mr_count_records(&reader->file_format, text);
    return reader->discarded_lines + mr_count_lines(reader->input, &reader->file_format, text);
}

char *mr_buffered_locate(mr_reader *reader, uint64_t offset) {
    uint64_t position = offset - reader->buffer_offset;
    if (!counts_lines(reader) || position > reader->buffer.size)
        return mr_input_locate(&reader->counter, reader->input, &reader->file_format, offset);
    uint64_t first = 1;
    if (reader->counted_from > 0)
        first = reader->kind->number(&reader->counter, reader->input, &reader->file_format,
                                     reader->counted_from);
    return mr_place_name(reader->input, first > 0 ? first + lines_before(reader, position) : 0);
}

uint64_t mr_buffered_line_at(const mr_reader *reader, uint64_t offset) {
    const uint64_t position = offset - reader->buffer_offset;
    if (!counts_lines(reader) || reader->kind->is_numbered_by_record ||
        position > reader->buffer.size)
        return 0;
    return lines_before(reader, position) + 1;
}

void mr_buffered_discard(mr_reader *reader, size_t size) {
    if (size > 0 && counts_lines(reader)) reader->discarded_lines = lines_before(reader, size);
    mr_buffer_consume(&reader->buffer, size);
    reader->buffer_offset += size;
}

void mr_buffered_give_up(mr_reader *reader, mr_bytes bytes) {
    if (!mr_starts_in(bytes, (mr_bytes){reader->buffer.data, reader->lent})) return;
    if (counts_lines(reader) && reader->kind->is_numbered_by_record) return;
    const mr_bytes pages = mr_whole_pages(bytes);
    if (counts_lines(reader))
        reader->discarded_lines += mr_count_lines(reader->input, &reader->file_format, pages);
    mr_release_pages(pages);
}

/* Reads grow with the buffer, up to a limit on what may be held beyond a long record's end. */
mr_status mr_buffered_read_more(mr_reader *reader, mr_error *err) {
    mr_buffer *buffer = &reader->buffer;
    uint64_t position = reader->buffer_offset + buffer->size;
    uint64_t wanted = position < reader->end ? reader->end - position : buffer->size;
    size_t size =
        MR_MIN(wanted, MR_CLAMP(buffer->size / 8, READ_SIZE, 4 * MR_MIB)) + MR_OVERREAD_SIZE;
    size_t goal = buffer->size + size, got = 0;
    mr_buffer_reserve(buffer, size + MR_CHUNK_PADDING);
    do {
        if (reader->content->read(reader->content, buffer->data + buffer->size, goal - buffer->size,
                                  &got, err) != MR_OK)
            return mr_input_is_plain(reader->input, &reader->file_format)
                       ? err->code
                       : mr_wrap(err, "%s", reader->input->name);
        buffer->size += got;
    } while (got > 0 && goal - buffer->size >= MR_OVERREAD_SIZE);
    reader->content_ended = got == 0;
    memset(buffer->data + buffer->size, 0, MR_CHUNK_PADDING);
    return MR_OK;
}

mr_status mr_buffered_start_at(mr_reader *reader, uint64_t offset, uint64_t likely_end,
                               mr_error *err) {
    mr_stream_close(reader->content);
    reader->content = NULL;
    MR_TRY(mr_content_open(reader->input, &reader->file_format, offset, likely_end,
                           reader->decoder_memory, &reader->stored, &reader->content, err));
    reader->content_ended = false;
    reader->buffer.size = reader->discarded_lines = 0;
    reader->buffer_offset = reader->counted_from = offset;
    return MR_OK;
}

mr_status mr_buffered_refuse(mr_reader *reader, mr_status code, const char *why, mr_error *err) {
    char *place = mr_buffered_locate(reader, reader->buffer_offset);
    mr_error_set(err, code, "%s: %s", place, why);
    free(place);
    return code;
}

mr_status mr_buffered_too_large(mr_reader *reader, mr_error *err) {
    mr_buffered_refuse(reader, MR_BAD_INPUT, "this record is larger than the limit of 1 GiB", err);
    if (!mr_format_quotes_fields(&reader->file_format)) return err->code;
    return mr_error_append(err, "; is a quote in it never closed?");
}
