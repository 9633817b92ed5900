#include "format/chunk.h"

#include "base/scan.h"
#include "base/text.h"

/* A comment is one line, whatever quotes it holds. */
static size_t comment_extent(const mr_format_spec *format, mr_bytes text, bool is_last) {
    const mr_format_spec lines = {.framing = MR__FRAMING__LINES,
                                  .cr_ends_line =
                                      format->cr_ends_line || mr_format_quotes_fields(format)};
    return mr_format_of(&lines)->extent(&lines, text, is_last);
}

size_t mr_record_extent(const mr_format_spec *format, mr_bytes text, bool is_last) {
    if (mr_starts_with_comment(format, text)) return comment_extent(format, text, is_last);
    return mr_format_of(format)->extent(format, text, is_last);
}

size_t mr_well_formed_extent(const mr_format_spec *format, mr_bytes text, bool is_last) {
    const mr_format *kind = mr_format_of(format);
    const mr_bytes record = {text.data, mr_record_extent(format, text, is_last)};
    if (!kind->measure || mr_starts_with_comment(format, text)) return record.size;
    return kind->measure(format, record, true) > 0 ? record.size : 0;
}

size_t mr_whole_records(const mr_format_spec *format, mr_bytes text, bool is_last) {
    const mr_format *kind = mr_format_of(format);
    if (kind->measure && format->comment.len == 0) return kind->measure(format, text, is_last);
    size_t size = 0;
    if (kind->ends_at_lf) {
        const char *newline = memrchr(text.data, '\n', text.size);
        if (newline) size = (size_t)(newline + 1 - text.data);
    }
    for (size_t extent;
         (extent = mr_well_formed_extent(format, mr_bytes_after(text, size), is_last));)
        size += extent;
    return size;
}

mr_chunk mr_chunk_take_uncommented(const mr_format_spec *format, mr_chunk *chunk) {
    mr_bytes rest = chunk->bytes;
    while (mr_starts_with_comment(format, rest))
        rest = mr_bytes_after(rest, comment_extent(format, rest, true));
    const char *start = rest.data;
    while (rest.size > 0 && !mr_starts_with_comment(format, rest)) mr_take_record(format, &rest);
    const mr_chunk taken = {.bytes = mr_bytes_between(start, rest.data),
                            .offset = chunk->offset + (uint64_t)(start - chunk->bytes.data)};
    *chunk = (mr_chunk){.bytes = rest, .offset = taken.offset + taken.bytes.size};
    return taken;
}

mr_bytes mr_take_record(const mr_format_spec *format, mr_bytes *records) {
    const mr_format *kind = mr_format_of(format);
    mr_bytes whole = {records->data, kind->extent(format, *records, true)};
    *records = mr_bytes_after(*records, whole.size);
    return kind->trim(format, whole);
}

mr_bytes mr_clean_record(const mr_format_spec *format, mr_bytes record, mr_buffer *room) {
    const mr_format *kind = mr_format_of(format);
    if (!kind->drops_cr || kind->is_lines || !memchr(record.data, '\r', record.size)) return record;
    room->size = 0;
    while (memchr(record.data, '\n', record.size)) {
        mr_buffer_append(room, mr_take_line(&record));
        mr_buffer_append(room, mr_str("\n"));
    }
    mr_buffer_append(room, record);
    return mr_buffer_bytes(room);
}

bool mr_chunk_is_verbatim(const mr_format_spec *format, mr_bytes chunk) {
    const mr_format *kind = mr_format_of(format);
    return kind->is_verbatim && kind->is_verbatim(chunk);
}

uint64_t mr_chunk_count(const mr_format_spec *format, const mr_chunk *chunk) {
    const mr_format *kind = mr_format_of(format);
    assert(kind->count);
    return kind->count(format, chunk);
}

bool mr_chunk_find_line_end(const mr_format_spec *format, mr_chunk chunk, mr_chunk *record) {
    const mr_bytes ending = mr_record_ending(format);
    if (!chunk.sizes.table.data || ending.size == 0) return false;
    if (mr_format_view(format)) return false; /* Such records are meant to have several lines. */
    if (ending.size == 1 && mr_count_byte(chunk.bytes, *ending.data) == chunk.sizes.count)
        return false;
    mr_format_spec as_text = *format;
    if (format->quotes_fields) as_text.framing = MR__FRAMING__CSV;
    while (mr_chunk_take_framed(&chunk, record)) {
        const mr_bytes whole = {record->bytes.data, record->bytes.size + ending.size};
        const size_t extent = mr_record_extent(&as_text, whole, true);
        if (extent > 0 && extent < whole.size) return true;
    }
    return false;
}
