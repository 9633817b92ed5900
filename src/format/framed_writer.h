/* Writes records as a framed file: see framed_layout.h. It never allocates.
 * Call order: start, put (any number), finish. */
#pragma once

#include "codec/writer.h"
#include "format/framed_layout.h"
#include "format/line_style.h"

typedef struct {
    mr_writer *out;
    mr_line_style style;
    uint64_t text_size, records, blocks; /* Of the blocks that have been written. */

    /* The block that is being filled. */
    mr_arena table, text;
    size_t table_used, text_used;
    uint32_t count;

    mr_framed_entry *index;
    uint32_t index_count;
    uint64_t index_step; /* The index lists the blocks whose number is a multiple of this. */
} mr_framed_writer;

/* Borrows `out`, which must be empty and uncompressed, and the style's bytes. Takes 112 KiB from
 * `memory`. */
mr_framed_writer mr_framed_writer_start(mr_writer *out, mr_line_style style, mr_arena *memory);
/* Ends the block that a record does not fit, and adds the record. Only put calls this. */
mr_status mr_framed_writer_overflow(mr_framed_writer *writer, mr_bytes key, mr_bytes value,
                                    mr_error *err);
/* Writes the last block, the index and the trailer. The caller then finishes `out`. */
mr_status mr_framed_writer_finish(mr_framed_writer *writer, mr_error *err);

/* Adds a record to the block that is being filled, if it fits. */
MR_HOT_INLINE bool mr_framed_writer_try(mr_framed_writer *writer, mr_bytes key, mr_bytes value) {
    const size_t size = mr_line_size(&writer->style, key, value);
    if (MR_UNLIKELY(size > writer->text.size - writer->text_used ||
                    writer->table.size - writer->table_used < (size_t)2 * MR_VARINT_SIZE))
        return false;
    char *text = writer->text.data + writer->text_used;
    char *entry = writer->table.data + writer->table_used;
    entry = mr_put_varint(mr_put_varint(entry, key.size), mr_value_tag(value));
    writer->table_used = (size_t)(entry - writer->table.data);
    writer->text_used += size;
    writer->count++;
    mr_line_write(&writer->style, text, key, value);
    return true;
}

/* Copies a record of up to MR_MAX_RECORD_SIZE bytes. */
MR_HOT_INLINE mr_status mr_framed_writer_put(mr_framed_writer *writer, mr_bytes key, mr_bytes value,
                                             mr_error *err) {
    if (mr_framed_writer_try(writer, key, value)) return MR_OK;
    return mr_framed_writer_overflow(writer, key, value, err);
}
