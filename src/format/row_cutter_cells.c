/* Fills a batch from rows that their reader has already cut into columns, as Parquet's does. */
#include "format/row_cutter_parts.h"

#include "base/decimal.h"
#include "format/cell_key.h"

void mr_row_cutter_forget_sources(mr_row_cutter *cutter) {
    for (size_t i = 0; i < cutter->names.count; i++) {
        mr_used_field *field = &cutter->fields[i];
        field->source = (mr_cell_column){0};
        field->is_plain = false;
        cutter->columns[field->column].texts = field->room->texts;
    }
}

uint64_t mr_rows_of_cells(const mr_chunk *chunk) {
    const mr_numbered_rows *rows = chunk->numbered;
    return rows && rows->columns ? rows->first + rows->count - chunk->offset : 0;
}

MR_HOT_INLINE mr_bytes text_of(const mr_cell_column *from, size_t cell) {
    return (mr_bytes){from->text + from->ends[cell], from->ends[cell + 1] - from->ends[cell]};
}

MR_HOT_INLINE void take_cell(const mr_cell_column *from, size_t cell, mr_column_room *to,
                             size_t row) {
    to->texts[row] = text_of(from, cell);
    to->kinds[row] = from->kinds[cell];
}

static void take_texts(mr_cell_column from, size_t first, size_t count, mr_column_room *to) {
    if (from.codes) {
        for (size_t row = 0; row < count; row++) take_cell(&from, from.codes[row], to, row);
        return;
    }
    for (size_t row = 0; row < count; row++)
        take_cell(&from, from.is_constant ? 0 : first + row, to, row);
}

static void take_number_kinds(const uint8_t *scales, size_t count, uint8_t *kinds) {
    memset(kinds, MR_CELL_NUMBER, count);
    const uint8_t *null = memchr(scales, MR_MISSING_SCALE, count);
    for (size_t row = null ? (size_t)(null - scales) : count; row < count; row++)
        kinds[row] = scales[row] == MR_MISSING_SCALE ? MR_CELL_NULL : MR_CELL_NUMBER;
}

static bool has_plain_cells(const mr_cell_column *coded) {
    for (size_t cell = 0; cell < coded->count; cell++)
        if (!mr_key_text_is_plain(text_of(coded, cell))) return false;
    return true;
}

/* Returns the field's texts, if it has any. */
static const mr_bytes *take_column(mr_cell_column from, size_t first, size_t count,
                                   mr_used_field *field) {
    if (first == 0) field->is_plain = from.codes && has_plain_cells(&from);
    if (from.units) {
        field->source =
            (mr_cell_column){.units = from.units + first, .scales = from.scales + first};
        take_number_kinds(field->source.scales, count, field->room->kinds);
        return NULL;
    }
    if (from.codes) from.codes += first;
    field->source = from;
    take_texts(from, first, count, field->room);
    return field->room->texts;
}

void mr_row_cutter_take_cells(mr_row_cutter *cutter, size_t most) {
    static const char NO_FIELDS[2 + MR_CHUNK_PADDING] = "{}";
    const mr_format_spec *format = cutter->finder.format;
    mr_chunk *chunk = &cutter->chunk;
    const size_t count = cutter->rows.count = MR_MIN(mr_rows_of_cells(chunk), most);
    for (size_t field = 0; field < cutter->names.count; field++) {
        mr_used_field *used = &cutter->fields[field];
        mr_column_room *room = used->room;
        cutter->columns[used->column].texts = take_column(
            chunk->numbered->columns[field], chunk->offset - chunk->numbered->first, count, used);
        for (size_t row = 0; row < count && format->n_nulls > 0; row++)
            if (room->kinds[row] < MR_CELL_EMPTY && mr_is_null_text(format, room->texts[row]))
                room->kinds[row] = MR_CELL_EMPTY;
    }
    for (size_t row = 0; row < MR_MAX_ROWS && chunk->offset == chunk->numbered->first; row++)
        cutter->records[row] = (mr_bytes){NO_FIELDS, 2}; /* They last for the whole chunk. */
    for (uint64_t row = 0, first = chunk->offset; row < count; row++)
        cutter->offsets[row] = first + row;
    chunk->offset += count;
}
