#include "format/text_reader.h"

#include "format/buffered.h"
#include "format/preamble.h"

enum { LONG_RECORD_SIZE = 64 * MR_KIB };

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

/* Reads until the size of the damaged record at the front is known. It is 0 if that cannot be. */
static mr_status measure_damage(mr_reader *reader, size_t *size, mr_error *err) {
    for (;;) {
        bool needs_more = false;
        const mr_bytes text = mr_buffer_bytes(&reader->buffer);
        *size = reader->kind->damaged_extent(text, reader->content_ended, &needs_more);
        if (!needs_more || text.size > MR_MAX_RECORD_SIZE) return MR_OK;
        MR_TRY(mr_buffered_read_more(reader, err));
    }
}

/* Deals with text at the front that could not be measured. Fails if it can never be a record,
 * unless it is a damaged one that can be dropped, which sets *is_dropped. */
static mr_status check_front(mr_reader *reader, const mr_format_spec *format, bool *is_dropped,
                             mr_error *err) {
    const mr_format *kind = mr_format_of(format);
    const mr_bytes text = mr_buffer_bytes(&reader->buffer);
    if (!kind->fault || text.size == 0 || mr_starts_with_comment(format, text)) return MR_OK;
    size_t at = 0, size = 0;
    const char *fault = kind->fault(format, text, reader->content_ended, &at);
    if (!fault) return MR_OK;
    if (kind->damaged_extent && reader->on_damage) MR_TRY(measure_damage(reader, &size, err));
    if (size == 0) {
        mr_buffered_discard(reader, at);
        return mr_buffered_refuse(reader, MR_BAD_FILE, fault, err);
    }
    const mr_chunk record = {.bytes = {reader->buffer.data, size}, .offset = reader->buffer_offset};
    MR_TRY(reader->on_damage(reader, record, fault, err));
    mr_buffered_discard(reader, size);
    *is_dropped = true;
    return MR_OK;
}

mr_status mr_text_read_until(mr_reader *reader, const mr_format_spec *format,
                             mr_measure_fn *measure, size_t *size, mr_error *err) {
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
        bool is_dropped = false;
        MR_TRY(check_front(reader, format, &is_dropped, err));
        if (is_dropped && reader->buffer_offset >= reader->end) return MR_OK;
        if (is_dropped) continue;
        if (reader->content_ended) return MR_OK;
        MR_TRY(read_to_likely_end(reader, format, err));
    }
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

/* The last range of compressed content reads on to its end, where the last checksum is. */
static uint64_t end_of_range(const mr_input_file *input, uint64_t offset, uint64_t length) {
    const mr_content_index *index = input->content_index;
    if (!index) return offset + MR_MIN(length, input->size);
    return length >= index->size - MR_MIN(offset, index->size) ? UINT64_MAX : offset + length;
}

mr_status mr_text_open(mr_reader *reader, uint64_t offset, uint64_t length, mr_error *err) {
    const mr_format_spec *format = &reader->file_format;
    const bool ranged = mr_input_has_ranges(reader->input, format);
    reader->end = ranged ? end_of_range(reader->input, offset, length) : UINT64_MAX;
    MR_TRY(mr_buffered_start_at(reader, 0, ranged && offset > 0 ? 0 : reader->end, err));
    const bool was_divisible = mr_input_is_divisible(reader->input, format);
    bool may_meet_bom = offset <= MR_BOM_SIZE + landmark_of(format).size;
    if (!ranged || may_meet_bom || mr_preamble_matters(reader))
        MR_TRY(mr_read_preamble(reader, err));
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

static bool ends_at_guess(const mr_reader *reader) {
    const mr_content_index *index = reader->input->content_index;
    return index && mr_entry_of_cut(index, reader->end);
}

/* A guessed cut is proved by the range before it: that one's last record ends there, and the cut's
 * entry has been met. */
static mr_status check_guessed_end(mr_reader *reader, mr_error *err) {
    if (!ends_at_guess(reader)) return MR_OK;
    if (reader->buffer_offset + reader->lent != reader->end)
        return mr_error_set(err, MR_BAD_FILE, "%s: a record does not start where it seemed to",
                            reader->input->name);
    return reader->buffer.size > reader->lent ? MR_OK : mr_buffered_read_more(reader, err);
}

mr_status mr_text_next(mr_reader *reader, mr_chunk *out, mr_error *err) {
    size_t size = 0;
    MR_TRY(mr_text_read_until(reader, &reader->file_format, mr_whole_records, &size, err));
    mr_bytes text = mr_buffer_bytes(&reader->buffer), landmark = landmark_of(&reader->file_format);
    reader->lent = within_range(reader, size);
    /* Only a line that ends in a lone CR can leave it unfinished. */
    bool at_landmark =
        reader->lent >= landmark.size &&
        mr_bytes_start_with(mr_bytes_after(text, reader->lent - landmark.size), landmark);
    reader->done =
        size == 0 || (reader->buffer_offset + reader->lent >= reader->end && at_landmark);
    if (reader->done) MR_TRY(check_guessed_end(reader, err));
    if (reader->lent > 0)
        *out = (mr_chunk){.bytes = {reader->buffer.data, reader->lent},
                          .offset = reader->buffer_offset};
    return MR_OK;
}
