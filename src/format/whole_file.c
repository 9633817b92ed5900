/* The formats files and paths, in which each file is one record. */
#include "format/buffered.h"
#include "format/implementations.h"
#include "format/snapshot.h"

static mr_division divide(const mr_format_spec *format, uint64_t size) {
    return MR_DIVIDE_NEVER;
}

static uint64_t number(mr_line_counter *counter, const mr_input_file *input,
                       const mr_format_spec *format, uint64_t offset) {
    return 0;
}

static size_t extent(const mr_format_spec *format, mr_bytes text, bool is_last) {
    return is_last ? text.size : 0;
}

static mr_status open_file(mr_reader *reader, uint64_t offset, uint64_t length, mr_error *err) {
    const bool plain = mr_input_is_plain(reader->input, &reader->file_format);
    reader->end = plain ? reader->input->size + 1 : UINT64_MAX;
    return mr_buffered_start_at(reader, 0, reader->end, err);
}

static mr_status open_content(mr_reader *reader, uint64_t offset, uint64_t length, mr_error *err) {
    MR_TRY(open_file(reader, offset, length, err));
    if (mr_input_is_plain(reader->input, &reader->file_format) && !reader->in_pieces &&
        reader->input->size > MR_MAX_RECORD_SIZE)
        return mr_buffered_too_large(reader, err);
    return MR_OK;
}

static mr_chunk lend_buffer(mr_reader *reader) {
    reader->lent = reader->buffer.size;
    return (mr_chunk){.bytes = mr_buffer_bytes(&reader->buffer), .offset = reader->buffer_offset};
}

static mr_status next_content(mr_reader *reader, mr_chunk *out, mr_error *err) {
    while (!reader->content_ended && (reader->buffer.size == 0 || !reader->in_pieces)) {
        MR_TRY(mr_buffered_read_more(reader, err));
        if (reader->buffer.size > MR_MAX_RECORD_SIZE) return mr_buffered_too_large(reader, err);
    }
    reader->done = reader->content_ended;
    *out = lend_buffer(reader);
    return MR_OK;
}

static uint64_t count_first_piece(const mr_format_spec *format, const mr_chunk *chunk) {
    return chunk->offset == 0 && chunk->bytes.size > 0;
}

const mr_format mr_files_format = {
    .name = "files",
    .is_per_file = true,
    .allows_chunks = true,
    .allows_pieces = true,
    .division = divide,
    .ending = mr_newline_ending,
    .open = open_content,
    .next = next_content,
    .number = number,
    .extent = extent,
    .trim = mr_trim_nothing,
    .is_verbatim = mr_always_verbatim,
    .count = count_first_piece,
};

static mr_status next_path(mr_reader *reader, mr_chunk *out, mr_error *err) {
    mr_buffer_append(&reader->buffer, mr_str(mr_input_path_on_disk(reader->input)));
    memset(mr_buffer_reserve(&reader->buffer, MR_CHUNK_PADDING), 0, MR_CHUNK_PADDING);
    reader->done = true;
    *out = lend_buffer(reader);
    return MR_OK;
}

const mr_format mr_paths_format = {
    .name = "paths",
    .is_per_file = true,
    .ignores_content = true,
    .division = divide,
    .ending = mr_newline_ending,
    .open = open_file,
    .next = next_path,
    .number = number,
    .extent = extent,
    .trim = mr_trim_nothing,
};
