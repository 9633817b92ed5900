#include "format/reader.h"

#include "base/folder.h"
#include "base/memory.h"
#include "base/pages.h"
#include "base/text.h"
#include "format/local_copy.h"
#include "format/pin.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    READ_SIZE = 128 * MR_KIB, /* Still in the second-level cache when map reaches it. */
    OVERREAD_SIZE = MR_KIB,   /* Usually finishes the range's last record. */
    BOM_SIZE = 3,
};

/* Other content is cheap to read again, or has no lines. */
static bool counts_lines(const mr_reader *reader) {
    const mr_format_spec *format = &reader->format;
    return !mr_input_is_plain(reader->input, format) && !mr_format_is_per_file(format) &&
           format->framing != MR__FRAMING__FIXED;
}

static uint64_t lines_before(const mr_reader *reader, size_t position) {
    return reader->discarded_lines + mr_count_lines(reader->input, &reader->format,
                                                    (mr_bytes){reader->buffer.data, position});
}

char *mr_reader_locate(mr_reader *reader, uint64_t offset) {
    uint64_t position = offset - reader->buffer_offset;
    if (!counts_lines(reader) || position > reader->buffer.size)
        return mr_input_locate(&reader->counter, reader->input, &reader->format, offset);
    return mr_format("%s:%" PRIu64, reader->input->name, lines_before(reader, position) + 1);
}

static void discard(mr_reader *reader, size_t size) {
    if (size > 0 && counts_lines(reader)) reader->discarded_lines = lines_before(reader, size);
    mr_buffer_consume(&reader->buffer, size);
    reader->buffer_offset += size;
}

void mr_reader_give_up(mr_reader *reader, mr_bytes bytes) {
    if (!mr_starts_in(bytes, (mr_bytes){reader->buffer.data, reader->lent})) return;
    const mr_bytes pages = mr_whole_pages(bytes);
    if (counts_lines(reader))
        reader->discarded_lines += mr_count_lines(reader->input, &reader->format, pages);
    mr_release_pages(pages);
}

/* Reads grow with the buffer, up to a limit on what may be held beyond a long record's end. */
static mr_status read_more(mr_reader *reader, mr_error *err) {
    mr_buffer *buffer = &reader->buffer;
    uint64_t position = reader->buffer_offset + buffer->size;
    uint64_t wanted = position < reader->end ? reader->end - position : buffer->size;
    size_t size = MR_MIN(wanted, MR_CLAMP(buffer->size / 8, READ_SIZE, 4 * MR_MIB)) + OVERREAD_SIZE;
    size_t goal = buffer->size + size, got = 0;
    mr_buffer_reserve(buffer, size + MR_CHUNK_PADDING);
    do {
        if (reader->content->read(reader->content, buffer->data + buffer->size, goal - buffer->size,
                                  &got, err) != MR_OK)
            return mr_input_is_plain(reader->input, &reader->format)
                       ? err->code
                       : mr_wrap(err, "%s", reader->input->name);
        buffer->size += got;
    } while (got > 0 && goal - buffer->size >= OVERREAD_SIZE);
    reader->content_ended = got == 0;
    memset(buffer->data + buffer->size, 0, MR_CHUNK_PADDING);
    return MR_OK;
}

static mr_status refuse(mr_reader *reader, mr_status code, const char *why, mr_error *err) {
    char *place = mr_reader_locate(reader, reader->buffer_offset);
    mr_error_set(err, code, "%s: %s", place, why);
    free(place);
    return code;
}

static mr_status too_large(mr_reader *reader, mr_error *err) {
    refuse(reader, MR_BAD_INPUT, "this record is larger than the limit of 1 GiB", err);
    if (reader->format.framing != MR__FRAMING__CSV) return err->code;
    return mr_error_append(err, "; is a quote in it never closed?");
}

/* Whether a record can end in `text` after its first `scanned` bytes, which ended none. */
static bool may_end_record(const mr_format_spec *format, mr_bytes text, size_t scanned) {
    mr_bytes ending = mr_record_ending(format);
    mr_bytes fresh = mr_bytes_after(text, scanned - MR_MIN(ending.size, scanned));
    bool cr_ends = format->cr_ends_line || format->framing == MR__FRAMING__CSV;
    return ending.size == 0 || mr_bytes_find(fresh, ending) ||
           (cr_ends && memchr(fresh.data, '\r', fresh.size));
}

/* Measuring starts at the record's first byte, so it must not follow every read of a long one. */
static mr_status read_to_likely_end(mr_reader *reader, const mr_format_spec *format,
                                    mr_error *err) {
    size_t scanned;
    do {
        scanned = reader->buffer.size;
        MR_TRY(read_more(reader, err));
    } while (!reader->content_ended && reader->buffer.size <= MR_MAX_RECORD_SIZE &&
             !may_end_record(format, mr_buffer_bytes(&reader->buffer), scanned));
    return MR_OK;
}

typedef size_t measure_fn(const mr_format_spec *format, mr_bytes text, bool is_last);

/* Reads until `measure` finds something. *size is 0 only if the content ends first. */
static mr_status read_until(mr_reader *reader, const mr_format_spec *format, measure_fn *measure,
                            size_t *size, mr_error *err) {
    for (;;) {
        mr_bytes text = mr_buffer_bytes(&reader->buffer);
        if (text.size > MR_MAX_RECORD_SIZE) {
            mr_bytes rest = text;
            if (mr_record_extent(format, text, reader->content_ended) == 0
                    ? text.size > MR_MAX_RECORD_SIZE + OVERREAD_SIZE
                    : mr_take_record(format, &rest).size > MR_MAX_RECORD_SIZE)
                return too_large(reader, err);
        }
        *size = measure(format, text, reader->content_ended);
        if (*size > 0 || reader->content_ended) return MR_OK;
        MR_TRY(read_to_likely_end(reader, format, err));
    }
}

/* The rows above the header are lines, whatever the records below it are. */
static mr_status skip_rows(mr_reader *reader, mr_error *err) {
    mr_format_spec rows = reader->format;
    if (rows.framing != MR__FRAMING__CSV) rows.framing = MR__FRAMING__LINES;
    size_t size = 1;
    for (uint64_t row = 0; row < rows.skip_rows && size > 0; row++) {
        MR_TRY(read_until(reader, &rows, mr_record_extent, &size, err));
        discard(reader, size);
    }
    return MR_OK;
}

static mr_status read_header(mr_reader *reader, mr_error *err) {
    for (size_t size = 1; reader->header.size == 0 && size > 0;) {
        MR_TRY(read_until(reader, &reader->format, mr_record_extent, &size, err));
        mr_bytes row = {reader->buffer.data, size};
        if (size > 0) mr_buffer_append(&reader->header, mr_take_record(&reader->format, &row));
        discard(reader, size);
    }
    return MR_OK;
}

/* Everything at the start of a file that is no record. */
static mr_status read_preamble(mr_reader *reader, mr_error *err) {
    if (mr_format_is_text(&reader->format) || *reader->format.encoding) {
        MR_TRY(read_more(reader, err));
        mr_bytes text = mr_buffer_bytes(&reader->buffer);
        reader->bom_size = text.size - mr_without_bom(text).size;
        discard(reader, reader->bom_size);
    }
    MR_TRY(skip_rows(reader, err));
    return reader->format.header ? read_header(reader, err) : MR_OK;
}

static mr_status start_at(mr_reader *reader, uint64_t offset, uint64_t likely_end, mr_error *err) {
    mr_stream_close(reader->content);
    reader->content = NULL;
    MR_TRY(mr_stored_open(reader->input, offset, likely_end, &reader->stored, err));
    reader->content =
        mr_content_over(reader->stored, reader->input, &reader->format, reader->decoder_memory);
    reader->content_ended = false;
    reader->buffer.size = reader->discarded_lines = 0;
    reader->buffer_offset = offset;
    return MR_OK;
}

/* Starts just far enough before `offset` to see a landmark that ends there, though not in
 * the preamble. */
static mr_status seek_record(mr_reader *reader, uint64_t offset, mr_error *err) {
    mr_bytes landmark = mr_format_landmark(&reader->format);
    uint64_t size = reader->format.framing == MR__FRAMING__FIXED ? reader->format.size : 1;
    uint64_t past_preamble = offset - reader->buffer_offset;
    uint64_t to_next_record = (size - past_preamble % size) % size;
    MR_TRY(start_at(reader, offset + to_next_record - MR_MIN(landmark.size, past_preamble),
                    reader->end, err));
    while (landmark.size > 0 && reader->buffer_offset < reader->end && !reader->content_ended) {
        MR_TRY(read_more(reader, err));
        mr_bytes text = mr_buffer_bytes(&reader->buffer);
        const char *found = mr_bytes_find(text, landmark);
        if (found) {
            discard(reader, (size_t)(found - text.data) + landmark.size);
            return MR_OK;
        }
        discard(reader, text.size - MR_MIN(landmark.size - 1, text.size));
    }
    reader->done = landmark.size > 0;
    return MR_OK;
}

static void leave_input(mr_reader *reader) {
    mr_stream_close(reader->content);
    reader->content = NULL;
    mr_local_copy_remove(&reader->local_copy);
}

static mr_status take_input(mr_reader *reader, const mr_input_file *input, mr_error *err) {
    leave_input(reader);
    reader->input = input;
    if (!mr_input_needs_local_copy(input, &reader->format)) return MR_OK;
    MR_TRY(mr_local_copy_make(input, reader->folder ? reader->folder : mr_temporary_folder(),
                              &reader->local_copy, err));
    reader->input = &reader->local_copy;
    return MR_OK;
}

mr_status mr_reader_open(mr_reader *reader, const mr_input_file *input, uint64_t offset,
                         uint64_t length, mr_error *err) {
    const mr_format_spec *format = &reader->format;
    bool plain = mr_input_is_plain(input, format), ranged = plain && !mr_format_is_per_file(format);
    MR_TRY(take_input(reader, input, err));
    reader->end = ranged  ? offset + MR_MIN(length, input->size)
                  : plain ? input->size + 1
                          : UINT64_MAX;
    reader->header.size = reader->lent = reader->bom_size = 0;
    reader->done = false;
    MR_TRY(start_at(reader, 0, ranged && offset > 0 ? 0 : reader->end, err));
    if (format->framing == MR__FRAMING__FILES && plain && !reader->in_pieces &&
        input->size > MR_MAX_RECORD_SIZE)
        return too_large(reader, err);
    if (mr_format_is_per_file(format)) return MR_OK;
    bool may_meet_bom = offset <= BOM_SIZE + mr_format_landmark(format).size;
    if (!ranged || may_meet_bom || format->header || format->skip_rows > 0 || *format->encoding)
        MR_TRY(read_preamble(reader, err));
    if (ranged && offset > reader->buffer_offset) MR_TRY(seek_record(reader, offset, err));
    reader->done = reader->done || reader->buffer_offset >= reader->end;
    return MR_OK;
}

/* Cuts whole records down to those that start in the range. Where the next range finds its first
 * record by a landmark, this one must end at that same landmark. */
static size_t within_range(const mr_reader *reader, size_t size) {
    mr_bytes text = {mr_buffer_bytes(&reader->buffer).data, size},
             landmark = mr_format_landmark(&reader->format);
    uint64_t left = reader->end - MR_MIN(reader->buffer_offset, reader->end);
    if (size <= left) return size;
    if (landmark.size > 0) {
        const char *found =
            mr_bytes_find(mr_bytes_after(text, left - MR_MIN(landmark.size, left)), landmark);
        return found ? (size_t)(found - text.data) + landmark.size : size;
    }
    size_t kept = 0;
    while (kept < left) kept += mr_record_extent(&reader->format, mr_bytes_after(text, kept), true);
    return kept;
}

static mr_status read_records(mr_reader *reader, mr_error *err) {
    size_t size = 0;
    MR_TRY(read_until(reader, &reader->format, mr_whole_records, &size, err));
    mr_bytes text = mr_buffer_bytes(&reader->buffer),
             landmark = mr_format_landmark(&reader->format);
    const char *fault =
        size == 0 && text.size > 0 ? mr_leftover_fault(&reader->format, text) : NULL;
    if (fault) return refuse(reader, MR_BAD_FILE, fault, err);
    reader->lent = within_range(reader, size);
    /* Only a line that ends in a lone CR can leave it unfinished. */
    bool at_landmark =
        reader->lent >= landmark.size &&
        mr_bytes_start_with(mr_bytes_after(text, reader->lent - landmark.size), landmark);
    reader->done =
        size == 0 || (reader->buffer_offset + reader->lent >= reader->end && at_landmark);
    return MR_OK;
}

static mr_status read_file_record(mr_reader *reader, mr_error *err) {
    if (reader->format.framing == MR__FRAMING__PATHS) {
        mr_buffer_append(&reader->buffer, mr_str(mr_input_path_on_disk(reader->input)));
        memset(mr_buffer_reserve(&reader->buffer, MR_CHUNK_PADDING), 0, MR_CHUNK_PADDING);
        reader->content_ended = true;
    }
    while (!reader->content_ended && (reader->buffer.size == 0 || !reader->in_pieces)) {
        MR_TRY(read_more(reader, err));
        if (reader->buffer.size > MR_MAX_RECORD_SIZE) return too_large(reader, err);
    }
    reader->lent = reader->buffer.size;
    reader->done = reader->content_ended;
    return MR_OK;
}

mr_status mr_reader_next(mr_reader *reader, mr_chunk *out, mr_error *err) {
    bool per_file = mr_format_is_per_file(&reader->format);
    discard(reader, reader->lent);
    reader->lent = 0;
    *out = (mr_chunk){0};
    if (!reader->done) {
        MR_TRY(per_file ? read_file_record(reader, err) : read_records(reader, err));
        if (per_file || reader->lent > 0)
            *out = (mr_chunk){{reader->buffer.data, reader->lent}, reader->buffer_offset};
    }
    return out->bytes.data ? MR_OK : mr_stored_verify(reader->stored, err);
}

void mr_reader_free(mr_reader *reader) {
    leave_input(reader);
    mr_buffer_free(&reader->buffer);
    mr_buffer_free(&reader->header);
}
