#include "format/chunk.h"

#include "base/scan.h"
#include "base/text.h"

size_t mr_record_extent(const mr_format_spec *format, mr_bytes text, bool is_last) {
    return mr_format_of(format)->extent(format, text, is_last);
}

size_t mr_whole_records(const mr_format_spec *format, mr_bytes text, bool is_last) {
    const mr_format *kind = mr_format_of(format);
    size_t size = 0;
    if (kind->is_made_of_lines && !kind->parse) {
        const char *newline = memrchr(text.data, '\n', text.size);
        if (newline) size = (size_t)(newline + 1 - text.data);
    }
    for (size_t extent; (extent = kind->extent(format, mr_bytes_after(text, size), is_last)) > 0;)
        size += extent;
    return size;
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
