/* Takes records off the chunks that a reader gives, and off other text. */
#pragma once

#include "format/format.h"

/* Whether text that starts at a record's place is a line that --comment passes over. */
static inline bool mr_starts_with_comment(const mr_format_spec *format, mr_bytes text) {
    return format->comment.len > 0 && mr_bytes_start_with(text, mr_from_binary(format->comment));
}

/* Takes the comments off the front of a chunk, and then the records up to the next comment, which
 * it returns. There may be none. */
mr_chunk mr_chunk_take_uncommented(const mr_format_spec *format, mr_chunk *chunk);

/* The size of the first record or comment, with whatever ends it; 0 if it is not all there. With
 * `is_last`, nothing follows the text, which may end a record too. */
size_t mr_record_extent(const mr_format_spec *format, mr_bytes text, bool is_last);
/* Likewise, but 0 too if the record is malformed. */
size_t mr_well_formed_extent(const mr_format_spec *format, mr_bytes text, bool is_last);
/* The size of the longest run of whole records at the front. */
size_t mr_whole_records(const mr_format_spec *format, mr_bytes text, bool is_last);

/* Takes a record off the front of whole records, less whatever ends it. Its `data` is NULL if it is
 * to be passed over, as an empty row of CSV is. Framed records are cut exactly only by
 * mr_chunk_take. */
mr_bytes mr_take_record(const mr_format_spec *format, mr_bytes *records);
/* Drops the CR of each CRLF inside a record of several lines. It may be copied to `room`. */
mr_bytes mr_clean_record(const mr_format_spec *format, mr_bytes record, mr_buffer *room);

/* Whether a chunk is just its records, each followed by mr_record_ending, or else a piece of a
 * whole file. A command can be given such a chunk as it is. */
bool mr_chunk_is_verbatim(const mr_format_spec *format, mr_bytes chunk);
/* How many records start in a verbatim chunk. */
uint64_t mr_chunk_count(const mr_format_spec *format, const mr_chunk *chunk);

/* Finds the first record of a framed chunk that a program would take for several, since it holds
 * the chunk's line end. Returns false if there is none, as in any chunk that is not framed.
 * `format` is the file's. */
bool mr_chunk_find_line_end(const mr_format_spec *format, mr_chunk chunk, mr_chunk *record);

/* Takes the next record off a framed chunk. Whatever its sizes say, it stays within the chunk. */
MR_HOT_INLINE bool mr_chunk_take_framed(mr_chunk *chunk, mr_chunk *record) {
    mr_record_sizes *sizes = &chunk->sizes;
    const char *at = sizes->table.data, *end = at + sizes->table.size;
    size_t key_size, tag;
    if (sizes->count == 0 || !(at = mr_get_varint(at, end, &key_size)) ||
        !(at = mr_get_varint(at, end, &tag)))
        return false;
    const char *text = chunk->bytes.data;
    const size_t size = tag ? key_size + sizes->separator_size + tag - 1 : key_size;
    const size_t extent = size + sizes->ending_size;
    if (MR_UNLIKELY(extent > chunk->bytes.size)) return false;

    record->bytes = (mr_bytes){text, size};
    record->offset = chunk->offset;
    record->pair.key = (mr_bytes){text, key_size};
    record->pair.value = tag ? (mr_bytes){text + size - (tag - 1), tag - 1} : MR_NO_VALUE;
    sizes->table = mr_bytes_between(at, end);
    sizes->count--;
    chunk->bytes = mr_bytes_after(chunk->bytes, extent);
    chunk->offset += extent;
    return true;
}

/* Takes the next record off a chunk, as an app is to see it, and sets the `bytes`, `offset` and
 * `pair` of *record. It may be copied to `room`. */
static inline bool mr_chunk_take(mr_chunk *chunk, const mr_format_spec *format, mr_buffer *room,
                                 mr_chunk *record) {
    if (chunk->sizes.table.data) return mr_chunk_take_framed(chunk, record);
    while (chunk->bytes.size > 0) {
        const size_t size = chunk->bytes.size;
        const mr_bytes bytes = mr_take_record(format, &chunk->bytes);
        record->offset = chunk->offset;
        chunk->offset += chunk->numbered ? 1 : size - chunk->bytes.size;
        if (!bytes.data) continue;
        record->bytes = mr_clean_record(format, bytes, room);
        record->pair = (mr_record){0};
        return true;
    }
    return false;
}
