#include "format/framed_writer.h"

/* A reader checks a whole block to get at any record of it, as sampling does for a few. */
enum { TEXT_SIZE = 64 * MR_KIB, TABLE_SIZE = 16 * MR_KIB };

mr_framed_writer mr_framed_writer_start(mr_writer *out, mr_line_style style, mr_arena *memory) {
    assert(mr_writer_size(out) == 0 && !out->compressor);
    mr_framed_writer writer = {.out = out, .style = style, .index_step = 1};
    writer.index = (void *)mr_arena_take(memory, MR_FRAMED_MAX_INDEX * sizeof *writer.index).data;
    writer.table = mr_arena_take(memory, TABLE_SIZE);
    writer.text = mr_arena_take(memory, TEXT_SIZE);
    return writer;
}

/* Lists the block that is about to be written, if it is due. A full index drops every other entry.
 */
static void index_block(mr_framed_writer *writer) {
    if (writer->blocks % writer->index_step != 0) return;
    if (writer->index_count == MR_FRAMED_MAX_INDEX) {
        writer->index_count /= 2;
        writer->index_step *= 2;
        for (size_t i = 0; i < writer->index_count; i++) writer->index[i] = writer->index[2 * i];
    }
    writer->index[writer->index_count++] =
        (mr_framed_entry){.text_offset = htole64(writer->text_size),
                          .position = htole64(mr_writer_size(writer->out))};
}

static mr_status write_block(mr_framed_writer *writer, uint32_t count, mr_bytes table,
                             const mr_line_pieces *text, mr_error *err) {
    uint32_t crc = mr_crc(MR_CRC_START, table.data, table.size);
    size_t text_size = 0;
    for (size_t i = 0; i < MR_COUNT(text->pieces); i++) {
        crc = mr_crc(crc, text->pieces[i].data, text->pieces[i].size);
        text_size += text->pieces[i].size;
    }
    mr_framed_header header = {.text_offset = htole64(writer->text_size),
                               .records_before = htole64(writer->records),
                               .count = htole32(count),
                               .table_size = htole32((uint32_t)table.size),
                               .text_size = htole32((uint32_t)text_size),
                               .body_crc = htole32(crc)};
    header.header_crc = htole32(mr_framed_header_crc(&header));

    index_block(writer);
    writer->blocks++;
    writer->records += count;
    writer->text_size += text_size;
    MR_TRY(mr_writer_put(writer->out, (mr_bytes){(const char *)&header, sizeof header}, err));
    MR_TRY(mr_writer_put(writer->out, table, err));
    for (size_t i = 0; i < MR_COUNT(text->pieces); i++)
        MR_TRY(mr_writer_put(writer->out, text->pieces[i], err));
    return MR_OK;
}

static mr_status end_block(mr_framed_writer *writer, mr_error *err) {
    if (writer->count == 0) return MR_OK;
    const mr_line_pieces text = {{{writer->text.data, writer->text_used}}};
    MR_TRY(write_block(writer, writer->count, (mr_bytes){writer->table.data, writer->table_used},
                       &text, err));
    writer->table_used = writer->text_used = writer->count = 0;
    return MR_OK;
}

/* A record that no block can hold is written from where it lies, as a block of its own. */
mr_status mr_framed_writer_overflow(mr_framed_writer *writer, mr_bytes key, mr_bytes value,
                                    mr_error *err) {
    MR_TRY(end_block(writer, err));
    if (mr_framed_writer_try(writer, key, value)) return MR_OK;
    char table[2 * MR_VARINT_SIZE];
    const char *end = mr_put_varint(mr_put_varint(table, key.size), mr_value_tag(value));
    const mr_line_pieces text = mr_line_split(&writer->style, key, value);
    return write_block(writer, 1, mr_bytes_between(table, end), &text, err);
}

mr_status mr_framed_writer_finish(mr_framed_writer *writer, mr_error *err) {
    MR_TRY(end_block(writer, err));
    const mr_bytes index = {(const char *)writer->index,
                            writer->index_count * sizeof *writer->index};
    mr_framed_trailer trailer = {.text_size = htole64(writer->text_size),
                                 .index_count = htole32(writer->index_count),
                                 .separator_size = htole32((uint32_t)writer->style.separator.size),
                                 .ending_size = htole32((uint32_t)writer->style.ending.size),
                                 .version = htole32(MR_FRAMED_VERSION)};
    trailer.crc = htole32(mr_framed_trailer_crc(index, &trailer));
    memcpy(trailer.magic, MR_FRAMED_MAGIC, sizeof trailer.magic);
    MR_TRY(mr_writer_put(writer->out, index, err));
    return mr_writer_put(writer->out, (mr_bytes){(const char *)&trailer, sizeof trailer}, err);
}
