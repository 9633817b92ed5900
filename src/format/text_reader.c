#include "format/text_reader.h"

#include "base/text.h"
#include "format/buffered.h"
#include "format/layout.h"
#include "format/sniff.h"

enum {
    BOM_SIZE = 3,
    LONG_RECORD_SIZE = 64 * MR_KIB,
    HEAD_SIZE = 64 * MR_KIB,
    MAX_HEAD_SIZE = 4 * MR_MIB
};

/* Bytes that end a record wherever they occur, so that a reader can start anywhere. Empty if there
 * are none: a newline in CSV or FASTQ may be in the middle of a record. */
static mr_bytes landmark_of(const mr_format_spec *format) {
    const mr_format *kind = mr_format_of(format);
    return kind->division(format, 0) == MR_DIVIDE_BY_LANDMARK ? kind->ending(format) : mr_str("");
}

/* Whether a record can end in `text` after its first `scanned` bytes, which ended none. */
static bool may_end_record(const mr_format_spec *format, mr_bytes text, size_t scanned) {
    mr_bytes ending = mr_record_ending(format);
    mr_bytes fresh = mr_bytes_after(text, scanned - MR_MIN(ending.size, scanned));
    bool cr_ends = format->cr_ends_line || mr_format_quotes_fields(format);
    return ending.size == 0 || mr_format_of(format)->ends_anywhere ||
           mr_bytes_find(fresh, ending) || (cr_ends && memchr(fresh.data, '\r', fresh.size));
}

/* Reads until the record at the front has ended, looking at each byte once. */
static mr_status follow_record(mr_reader *reader, const mr_format_spec *format, mr_error *err) {
    const mr_format *kind = mr_format_of(format);
    int state = 0;
    size_t followed = 0;
    for (bool has_ended = false; !has_ended;) {
        MR_TRY(mr_buffered_read_more(reader, err));
        const mr_bytes text = mr_buffer_bytes(&reader->buffer);
        has_ended = reader->content_ended || text.size > MR_MAX_RECORD_SIZE ||
                    kind->follow(format, mr_bytes_after(text, followed), &state);
        followed = text.size;
    }
    return MR_OK;
}

/* Measuring starts at the record's first byte, so it must not follow every read of a long one. */
static mr_status read_to_likely_end(mr_reader *reader, const mr_format_spec *format,
                                    mr_error *err) {
    const mr_bytes front = mr_buffer_bytes(&reader->buffer);
    if (mr_format_of(format)->follow && front.size > LONG_RECORD_SIZE &&
        !mr_starts_with_comment(format, front))
        return follow_record(reader, format, err);
    size_t scanned;
    do {
        scanned = reader->buffer.size;
        MR_TRY(mr_buffered_read_more(reader, err));
    } while (!reader->content_ended && reader->buffer.size <= MR_MAX_RECORD_SIZE &&
             !may_end_record(format, mr_buffer_bytes(&reader->buffer), scanned));
    return MR_OK;
}

typedef size_t measure_fn(const mr_format_spec *format, mr_bytes text, bool is_last);

/* Fails if the text at the front, which could not be measured, can never be a record. */
static mr_status check_front(mr_reader *reader, const mr_format_spec *format, mr_error *err) {
    const mr_format *kind = mr_format_of(format);
    const mr_bytes text = mr_buffer_bytes(&reader->buffer);
    if (!kind->fault || text.size == 0 || mr_starts_with_comment(format, text)) return MR_OK;
    size_t at = 0;
    const char *fault = kind->fault(format, text, reader->content_ended, &at);
    if (!fault) return MR_OK;
    mr_buffered_discard(reader, at);
    return mr_buffered_refuse(reader, MR_BAD_FILE, fault, err);
}

/* Reads until `measure` finds something. *size is 0 only if the content ends first. */
static mr_status read_until(mr_reader *reader, const mr_format_spec *format, measure_fn *measure,
                            size_t *size, mr_error *err) {
    for (;;) {
        mr_bytes text = mr_buffer_bytes(&reader->buffer);
        if (text.size > MR_MAX_RECORD_SIZE) {
            mr_bytes rest = text;
            if (mr_record_extent(format, text, reader->content_ended) == 0
                    ? text.size > MR_MAX_RECORD_SIZE + MR_OVERREAD_SIZE
                    : mr_take_record(format, &rest).size > MR_MAX_RECORD_SIZE)
                return mr_buffered_too_large(reader, err);
        }
        *size = measure(format, text, reader->content_ended);
        if (*size > 0) return MR_OK;
        MR_TRY(check_front(reader, format, err));
        if (reader->content_ended) return MR_OK;
        MR_TRY(read_to_likely_end(reader, format, err));
    }
}

/* The rows above the header are lines, whatever the records below it are. */
static mr_status skip_rows(mr_reader *reader, mr_error *err) {
    mr_format_spec rows = reader->file_format;
    if (!mr_format_quotes_fields(&rows)) rows.framing = MR__FRAMING__LINES;
    size_t size = 1;
    for (uint64_t row = 0; row < rows.skip_rows && size > 0; row++) {
        MR_TRY(read_until(reader, &rows, mr_record_extent, &size, err));
        mr_buffered_discard(reader, size);
    }
    return MR_OK;
}

static mr_status read_header(mr_reader *reader, mr_error *err) {
    for (size_t size = 1; reader->header.size == 0 && size > 0;) {
        MR_TRY(read_until(reader, &reader->file_format, mr_well_formed_extent, &size, err));
        mr_bytes row = {reader->buffer.data, size};
        if (size > 0 && !mr_starts_with_comment(&reader->file_format, row))
            mr_buffer_append(&reader->header, mr_take_record(&reader->file_format, &row));
        mr_buffered_discard(reader, size);
    }
    return MR_OK;
}

/* What an earlier step printed is data from its first byte on. */
static bool drops_bom(const mr_reader *reader) {
    return !reader->input->from_step && (reader->kind->is_text || *reader->file_format.encoding);
}

/* Lends `size` bytes from the front, or all that are left. How many more a read happened to give
 * must not change what is made of them. */
static mr_status peek(mr_reader *reader, size_t size, mr_bytes *out, mr_error *err) {
    while (reader->buffer.size < size && !reader->content_ended)
        MR_TRY(mr_buffered_read_more(reader, err));
    *out = mr_buffer_bytes(&reader->buffer);
    out->size = MR_MIN(out->size, size);
    return MR_OK;
}

/* Whether the listing, which saw at most the first stored bytes, leaves a doubt about the content.
 */
static bool needs_look(const mr_reader *reader) {
    const mr_input_file *input = reader->input;
    return mr_content_decides(input, &reader->file_format) &&
           (input->content != MR__CONTENT__UNREMARKABLE || input->seeming_codec ||
            reader->file_format.delimiter.len > 0 ||
            !mr_input_is_plain(input, &reader->file_format));
}

/* Starts again if a file that the listing did not see turns out to need decoding. */
static mr_status sniff_unseen(mr_reader *reader, mr_error *err) {
    if (reader->input->content != MR__CONTENT__UNSEEN || reader->input->codec ||
        *reader->file_format.encoding)
        return MR_OK;
    mr_bytes head;
    MR_TRY(peek(reader, HEAD_SIZE, &head, err));
    reader->sniffed = *reader->input;
    mr_input_sniff(&reader->sniffed, head);
    mr_input_choose_codec(&reader->sniffed, &reader->file_format);
    if (mr_input_is_plain(&reader->sniffed, &reader->file_format)) return MR_OK;
    reader->input = &reader->sniffed;
    return mr_buffered_start_at(reader, 0, reader->end, err);
}

static mr_status look_at_content(mr_reader *reader, mr_error *err) {
    mr_format_spec *format = &reader->file_format;
    mr_bytes head;
    MR_TRY(sniff_unseen(reader, err));
    MR_TRY(peek(reader, HEAD_SIZE, &head, err));
    MR_TRY(mr_check_content(reader->input, format, head, err));
    if (!reader->kind->is_made_of_lines || !mr_has_cr_lines(head)) return MR_OK;
    if (reader->kind->is_lines) format->framing = MR__FRAMING__LINES;
    format->cr_ends_line = format->exact_cuts = true;
    reader->kind = mr_format_of(format);
    return MR_OK;
}

static mr_status skip_comments(mr_reader *reader, mr_error *err) {
    const mr_format_spec *format = &reader->file_format;
    for (;;) {
        mr_bytes front;
        size_t size;
        MR_TRY(peek(reader, format->comment.len, &front, err));
        if (!mr_starts_with_comment(format, front)) return MR_OK;
        MR_TRY(read_until(reader, format, mr_record_extent, &size, err));
        mr_buffered_discard(reader, size);
    }
}

/* A table may be so wide that its titles end far from its start. */
static mr_status peek_at_rows(mr_reader *reader, mr_bytes *head, mr_error *err) {
    for (size_t size = HEAD_SIZE;; size *= 2) {
        MR_TRY(peek(reader, size, head, err));
        const mr_bytes last_half = mr_bytes_after(*head, head->size / 2);
        if (head->size < size || size == MAX_HEAD_SIZE || reader->kind->holds_json ||
            memchr(last_half.data, '\n', last_half.size) ||
            memchr(last_half.data, '\r', last_half.size))
            return MR_OK;
    }
}

static mr_status look_at_rows(mr_reader *reader, mr_error *err) {
    mr_bytes head;
    mr_preamble above;
    MR_TRY(skip_comments(reader, err));
    MR_TRY(peek_at_rows(reader, &head, err));
    MR_TRY(mr_layout_by_rows(&reader->file_format, reader->input, head, &above, err));
    reader->kind = mr_format_of(&reader->file_format);
    reader->title_rows = above.rows;
    mr_buffered_discard(reader, above.size);
    return MR_OK;
}

/* Everything at the start of a file that is no record, and what it says of the rest. */
static mr_status read_preamble(mr_reader *reader, mr_error *err) {
    if (needs_look(reader)) MR_TRY(look_at_content(reader, err));
    if (drops_bom(reader)) {
        mr_bytes text;
        MR_TRY(peek(reader, BOM_SIZE, &text, err));
        reader->bom_size = text.size - mr_without_bom(text).size;
        mr_buffered_discard(reader, reader->bom_size);
    }
    MR_TRY(skip_rows(reader, err));
    if (mr_layout_needs_rows(&reader->file_format, reader->input))
        MR_TRY(look_at_rows(reader, err));
    return reader->file_format.header ? read_header(reader, err) : MR_OK;
}

/* Starts just far enough before `offset` to see a landmark that ends there, though not in
 * the preamble. */
static mr_status seek_record(mr_reader *reader, uint64_t offset, mr_error *err) {
    mr_bytes landmark = landmark_of(&reader->file_format);
    uint64_t size = reader->kind->has_fixed_size ? reader->file_format.size : 1;
    uint64_t past_preamble = offset - reader->buffer_offset;
    uint64_t to_next_record = (size - past_preamble % size) % size;
    MR_TRY(mr_buffered_start_at(
        reader, offset + to_next_record - MR_MIN(landmark.size, past_preamble), reader->end, err));
    while (landmark.size > 0 && reader->buffer_offset < reader->end && !reader->content_ended) {
        MR_TRY(mr_buffered_read_more(reader, err));
        mr_bytes text = mr_buffer_bytes(&reader->buffer);
        const char *found = mr_bytes_find(text, landmark);
        if (found) {
            mr_buffered_discard(reader, (size_t)(found - text.data) + landmark.size);
            return MR_OK;
        }
        mr_buffered_discard(reader, text.size - MR_MIN(landmark.size - 1, text.size));
    }
    reader->done = landmark.size > 0;
    return MR_OK;
}

static bool is_divisible(const mr_reader *reader) {
    const mr_format_spec *format = &reader->file_format;
    return mr_input_is_plain(reader->input, format) &&
           reader->kind->division(format, reader->input->size) != MR_DIVIDE_BY_SCAN;
}

mr_status mr_text_open(mr_reader *reader, uint64_t offset, uint64_t length, mr_error *err) {
    const mr_format_spec *format = &reader->file_format;
    const bool ranged = mr_input_is_plain(reader->input, format);
    reader->end = ranged ? offset + MR_MIN(length, reader->input->size) : UINT64_MAX;
    MR_TRY(mr_buffered_start_at(reader, 0, ranged && offset > 0 ? 0 : reader->end, err));
    const bool was_divisible = mr_input_is_divisible(reader->input, format);
    bool may_meet_bom = offset <= BOM_SIZE + landmark_of(format).size;
    if (!ranged || may_meet_bom || format->header || format->skip_rows > 0 || *format->encoding ||
        needs_look(reader) || mr_layout_needs_rows(format, reader->input))
        MR_TRY(read_preamble(reader, err));
    if (was_divisible && !is_divisible(reader)) {
        /* The planner did not see this head, and cut the file anywhere: one range reads it all. */
        reader->end = offset == 0 ? UINT64_MAX : 0;
    } else if (ranged && offset > reader->buffer_offset) {
        MR_TRY(seek_record(reader, offset, err));
    }
    reader->done = reader->done || reader->buffer_offset >= reader->end;
    return MR_OK;
}

/* Cuts whole records down to those that start in the range. Where the next range finds its first
 * record by a landmark, this one must end at that same landmark. */
static size_t within_range(const mr_reader *reader, size_t size) {
    mr_bytes text = {mr_buffer_bytes(&reader->buffer).data, size},
             landmark = landmark_of(&reader->file_format);
    uint64_t left = reader->end - MR_MIN(reader->buffer_offset, reader->end);
    if (size <= left) return size;
    if (landmark.size > 0) {
        const char *found =
            mr_bytes_find(mr_bytes_after(text, left - MR_MIN(landmark.size, left)), landmark);
        return found ? (size_t)(found - text.data) + landmark.size : size;
    }
    size_t kept = 0;
    while (kept < left)
        kept += mr_record_extent(&reader->file_format, mr_bytes_after(text, kept), true);
    return kept;
}

mr_status mr_text_next(mr_reader *reader, mr_chunk *out, mr_error *err) {
    size_t size = 0;
    MR_TRY(read_until(reader, &reader->file_format, mr_whole_records, &size, err));
    mr_bytes text = mr_buffer_bytes(&reader->buffer), landmark = landmark_of(&reader->file_format);
    reader->lent = within_range(reader, size);
    /* Only a line that ends in a lone CR can leave it unfinished. */
    bool at_landmark =
        reader->lent >= landmark.size &&
        mr_bytes_start_with(mr_bytes_after(text, reader->lent - landmark.size), landmark);
    reader->done =
        size == 0 || (reader->buffer_offset + reader->lent >= reader->end && at_landmark);
    if (reader->lent > 0)
        *out = (mr_chunk){.bytes = {text.data, reader->lent}, .offset = reader->buffer_offset};
    return MR_OK;
}
