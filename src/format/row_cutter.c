/* Any record can be cut by the finder, one at a time. Where the format can mark many rows at once,
 * the usual row's cells are read straight off the marks instead: one that is neither blank nor of
 * the wrong width. */
#include "format/row_cutter.h"

#include "base/scan.h"
#include "base/text.h"
#include "format/implementations.h"
#include "format/row_cutter_parts.h"

enum { ROOM_SIZE = 256 * MR_KIB };
_Static_assert(MR_CELL_PADDING <= MR_CHUNK_PADDING, "cells lie in chunks");

static mr_column_room *add_column(mr_row_cutter *cutter) {
    mr_column_room *room = MR_NEW(mr_column_room);
    MR_PUSH(cutter->columns, cutter->column_count, (mr_column){room->texts, room->kinds});
    return room;
}

size_t mr_row_cutter_add_field(mr_row_cutter *cutter, const char *name, int flags) {
    if (flags & MR_SKIP_BLANK_LINES) cutter->skips_blank_lines = true;
    size_t count = cutter->names.count;
    for (size_t i = 0; i < count; i++) {
        if (strcmp(cutter->names.items[i], name) != 0) continue;
        cutter->fields[i].flags |= flags;
        return cutter->fields[i].column;
    }
    const size_t column = cutter->column_count;
    MR_PUSH(cutter->fields, count, (mr_used_field){column, flags, add_column(cutter)});
    MR_PUSH(cutter->names.items, cutter->names.count, mr_strdup(name));
    return column;
}

void mr_row_cutter_add_key(mr_row_cutter *cutter, const char *const *names, size_t count, int flags,
                           mr_key *out) {
    assert(count > 0);
    mr_used_key key = {.is_typed = flags & MR_TYPED_KEY};
    for (size_t i = 0; i < count; i++)
        MR_PUSH(key.parts, key.part_count, mr_row_cutter_add_field(cutter, names[i], flags));
    *out = (mr_key){
        .count = count, .names = names, .columns = key.parts, .column = cutter->column_count};
    key.column = out->column;
    key.room = add_column(cutter);
    MR_PUSH(cutter->keys, cutter->key_count, key);
}

const char *mr_row_cutter_name(const mr_row_cutter *cutter, size_t column) {
    for (size_t i = 0; i < cutter->names.count; i++)
        if (cutter->fields[i].column == column) return cutter->names.items[i];
    return "";
}

const mr_used_field *mr_row_cutter_field(const mr_row_cutter *cutter, size_t column) {
    for (size_t i = 0; i < cutter->names.count; i++)
        if (cutter->fields[i].column == column) return &cutter->fields[i];
    return NULL;
}

bool mr_row_cutter_is_in_key(const mr_row_cutter *cutter, size_t column) {
    for (const mr_used_key *key = cutter->keys; key < cutter->keys + cutter->key_count; key++)
        for (size_t i = 0; i < key->part_count; i++)
            if (key->parts[i] == column) return true;
    return false;
}

mr_status mr_row_cutter_start(mr_row_cutter *cutter, mr_chunk chunk, mr_error *err) {
    mr_field_finder *finder = &cutter->finder;
    if (!cutter->marks) {
        cutter->marks = MR_NEW(mr_row_marks);
        cutter->records = mr_alloc(MR_MAX_ROWS, sizeof *cutter->records);
        cutter->offsets = mr_alloc(MR_MAX_ROWS, sizeof *cutter->offsets);
        cutter->pairs = mr_alloc(MR_MAX_ROWS, sizeof *cutter->pairs);
        cutter->cells = mr_alloc(cutter->names.count + 1, sizeof *cutter->cells);
        cutter->rows = (mr_rows){.records = cutter->records, .columns = cutter->columns};
        mr_buffer_reserve(&finder->room, ROOM_SIZE);
    }
    cutter->chunk = chunk;
    cutter->chunk_number++;
    mr_row_cutter_forget_sources(cutter);
    mr_json_expect(&finder->json, chunk.bytes);
    if (finder->count > 0) return MR_OK;
    mr_chunk example = {0};
    if (cutter->names.count > 0) mr_chunk_take(&chunk, finder->format, &cutter->cleaned, &example);
    return mr_resolve_fields(finder, (const char *const *)cutter->names.items, cutter->names.count,
                             example.bytes, err);
}

/* The room must not move while cells point into it, so it grows only for a batch's first row. */
static bool make_room(mr_row_cutter *cutter, size_t text_size) {
    mr_buffer *room = &cutter->finder.room;
    const size_t size = (cutter->names.count + 1) * text_size + MR_CELL_PADDING;
    if (size <= room->capacity - room->size) return true;
    if (cutter->rows.count > 0) return false;
    mr_buffer_reserve(room, size);
    return true;
}

/* Raw lines keep the CR of a CRLF, which is no part of a cell. */
static bool keeps_cr(const mr_format_spec *format) {
    return mr_format_is_lines(format) && !mr_format_of(format)->drops_cr;
}

MR_HOT_INLINE mr_status store_cells(mr_row_cutter *cutter, mr_bytes record, mr_error *err) {
    mr_field_finder *finder = &cutter->finder;
    if (cutter->names.count == 0) return MR_OK;
    if (!finder->in_json && keeps_cr(finder->format)) record = mr_without_cr(record);
    MR_TRY(mr_cut_fields(finder, record, cutter->cells, err));
    const int requiring = finder->in_json ? MR_REQUIRED : MR_REQUIRED | MR_REQUIRED_IN_ROWS;
    for (size_t i = 0; i < cutter->names.count; i++) {
        const mr_used_field *field = &cutter->fields[i];
        const mr_cell cell = cutter->cells[i];
        if (cell.kind == MR_CELL_ABSENT && field->flags & requiring &&
            !mr_holds_only(record, " \t"))
            return mr_refuse_absent(finder, record, cutter->names.items[i], err);
        field->room->texts[cutter->rows.count] = cell.text;
        field->room->kinds[cutter->rows.count] = (uint8_t)cell.kind;
    }
    return MR_OK;
}

/* Lends a copy that lasts as long as the batch. The room must have been made. */
static mr_bytes keep_in_room(mr_row_cutter *cutter, mr_bytes text) {
    mr_buffer *room = &cutter->finder.room;
    mr_buffer_append(room, text);
    return mr_bytes_after(mr_buffer_bytes(room), room->size - text.size);
}

/* As add_record, for a record whose cells are cut from its view, which may be far larger. */
static bool add_viewed(mr_row_cutter *cutter, mr_bytes record, uint64_t offset, mr_status *status,
                       mr_error *err) {
    const size_t row = cutter->rows.count;
    mr_error ignored, *why = row == 0 ? err : &ignored;
    mr_bytes view;
    mr_status cut = mr_view_fields(&cutter->finder, record, &view, why);
    if (cut == MR_OK && !make_room(cutter, view.size)) return false;
    if (cut == MR_OK) cut = store_cells(cutter, keep_in_room(cutter, view), why);
    if (cut != MR_OK && row > 0) return false;
    *status = cut;
    cutter->records[row] = record;
    cutter->offsets[row] = offset;
    cutter->rows.count++;
    return true;
}

/* Returns false if the record must wait for the next batch. A bad one is added only if it is the
 * first, and sets *status. */
static bool add_record(mr_row_cutter *cutter, mr_bytes record, uint64_t offset, mr_status *status,
                       mr_error *err) {
    if (cutter->skips_blank_lines && !cutter->finder.format->keeps_blank_rows &&
        mr_holds_only(record, " \t\r")) {
        cutter->left_out++;
        return true;
    }
    if (cutter->finder.view) return add_viewed(cutter, record, offset, status, err);
    if (!make_room(cutter, record.size)) return false;
    if (record.data == cutter->cleaned.data) record = keep_in_room(cutter, record);
    const size_t row = cutter->rows.count;
    mr_error ignored;
    if (row == 0)
        *status = store_cells(cutter, record, err);
    else if (store_cells(cutter, record, &ignored) != MR_OK)
        return false;
    cutter->records[row] = record;
    cutter->offsets[row] = offset;
    cutter->rows.count++;
    return true;
}

static mr_status cut_records(mr_row_cutter *cutter, size_t most, mr_error *err) {
    mr_status status = MR_OK;
    while (cutter->rows.count < most && status == MR_OK) {
        const mr_chunk before = cutter->chunk;
        mr_chunk record;
        if (!mr_chunk_take(&cutter->chunk, cutter->finder.format, &cutter->cleaned, &record)) {
            cutter->chunk.bytes.size = cutter->chunk.sizes.count = 0;
            break;
        }
        cutter->pairs[cutter->rows.count] = record.pair;
        if (add_record(cutter, record.bytes, record.offset, &status, err)) continue;
        cutter->chunk = before;
        break;
    }
    return status;
}

/* Whether a field surely stands for itself: it has no quote, space or CR at either end. */
MR_HOT_INLINE bool is_bare(mr_bytes field) {
    return field.size == 0 ||
           (((unsigned char)*field.data > '"') & ((unsigned char)field.data[field.size - 1] > ' '));
}

/* A row of nothing but these is no record in some formats. */
MR_HOT_INLINE bool may_be_filler(char byte, char separator) {
    return (unsigned char)byte <= ' ' || byte == separator;
}

/* Lists the marked rows from `row` on, as far as they are usual, and the first field of each in
 * `firsts`. Returns the row at which it stopped. */
__attribute__((noinline)) static size_t list_usual_rows(mr_row_cutter *cutter, size_t row,
                                                        uint32_t *firsts, size_t *count,
                                                        const bool is_csv) {
    const mr_field_finder *finder = &cutter->finder;
    const mr_row_marks *marks = cutter->marks;
    const char *text = cutter->chunk.bytes.data, separator = finder->syntax.separator;
    const size_t least = finder->needed, rows = marks->rows;
    const size_t most = finder->header_width > 0 ? finder->header_width : SIZE_MAX;
    const uint64_t offset = cutter->chunk.offset;
    const bool drops_cr = !keeps_cr(finder->format);
    mr_bytes *records = cutter->records + cutter->rows.count;
    uint64_t *offsets = cutter->offsets + cutter->rows.count;
    size_t listed = 0;
    for (; row < rows; row++) {
        const uint32_t first = marks->firsts[row], width = marks->firsts[row + 1] - first;
        const uint32_t start = marks->starts[first], end = marks->starts[first + width] - 1;
        if (MR_UNLIKELY(may_be_filler(text[start], separator))) {
            if (is_csv && start == end) continue; /* Most often, between a CR and its LF. */
            if (start == end || may_be_filler(text[end - 1], separator)) break;
        }
        if (MR_UNLIKELY(width < least || width > most)) break;
        const mr_bytes record = {text + start, end - start};
        records[listed] = !is_csv && drops_cr ? mr_without_cr(record) : record;
        offsets[listed] = offset + start;
        firsts[listed++] = first;
    }
    *count = listed;
    return row;
}

/* Fills in one field of the listed rows. */
__attribute__((noinline)) static void fill_column(mr_row_cutter *cutter, size_t field,
                                                  const uint32_t *firsts, size_t count,
                                                  const bool is_csv) {
    mr_field_finder *finder = &cutter->finder;
    const uint32_t *starts = cutter->marks->starts + finder->columns[field];
    const char *text = cutter->chunk.bytes.data;
    mr_bytes *texts = cutter->fields[field].room->texts + cutter->rows.count;
    uint8_t *kinds = cutter->fields[field].room->kinds + cutter->rows.count;
    bool are_bare = true;
    for (size_t i = 0; i < count; i++) {
        const uint32_t *field_start = starts + firsts[i];
        const mr_bytes cell = {text + field_start[0], field_start[1] - field_start[0] - 1};
        are_bare &= is_bare(cell);
        texts[i] = cell;
        kinds[i] = (uint8_t)mr_text_cell(cell).kind;
    }
    for (size_t i = 0; i < count && !are_bare; i++) {
        if (is_bare(texts[i])) continue;
        if (is_csv)
            texts[i] = mr_field_value(texts[i], finder->syntax, &finder->room);
        else if (texts[i].data[texts[i].size] == '\n')
            texts[i] = mr_without_cr(texts[i]);
        kinds[i] = (uint8_t)mr_text_cell(texts[i]).kind;
    }
    for (size_t i = 0; i < count && finder->format->n_nulls > 0; i++)
        if (mr_is_null_text(finder->format, texts[i])) kinds[i] = MR_CELL_EMPTY;
}

static size_t cut_usual_rows(mr_row_cutter *cutter, size_t row) {
    const bool is_csv = cutter->finder.syntax.quotes;
    uint32_t firsts[MR_MAX_ROWS];
    size_t count;
    row = list_usual_rows(cutter, row, firsts, &count, is_csv);
    if (count == 0) return row; /* A field's number may then lie beyond all marks. */
    for (size_t field = 0; field < cutter->names.count; field++)
        fill_column(cutter, field, firsts, count, is_csv);
    cutter->rows.count += count;
    return row;
}

static size_t row_start(const mr_row_marks *marks, size_t row) {
    return marks->starts[marks->firsts[row]];
}

static mr_status cut_marked_rows(mr_row_cutter *cutter, mr_error *err) {
    const mr_row_marks *marks = cutter->marks;
    const mr_format_spec *format = cutter->finder.format;
    mr_chunk *chunk = &cutter->chunk;
    mr_status status = MR_OK;
    size_t row = 0;
    make_room(cutter, row_start(marks, marks->rows));
    while (status == MR_OK) {
        row = cut_usual_rows(cutter, row);
        if (row == marks->rows) break;
        const size_t start = row_start(marks, row);
        const mr_bytes whole = {chunk->bytes.data + start, row_start(marks, row + 1) - start};
        const mr_bytes record = mr_format_of(format)->trim(format, whole);
        if (record.data && !add_record(cutter, record, chunk->offset + start, &status, err)) break;
        row++;
    }
    chunk->bytes = mr_bytes_after(chunk->bytes, row_start(marks, row));
    chunk->offset += row_start(marks, row);
    return status;
}

/* Cuts lines of JSON for as long as each is an object with every field that it needs. */
static void cut_usual_objects(mr_row_cutter *cutter, size_t most) {
    mr_field_finder *finder = &cutter->finder;
    mr_chunk *chunk = &cutter->chunk;
    uint32_t *ends = cutter->marks->starts;
    const size_t found = mr_find_bytes(chunk->bytes, '\n', ends, MR_MAX(most, 64));
    const size_t count = MR_MIN(found, most);
    const bool drops_cr = !keeps_cr(finder->format);
    if (count > 0) make_room(cutter, ends[count - 1]);
    size_t start = 0;
    for (size_t row = 0; row < count && chunk->bytes.data[start] == '{'; start = ends[row++] + 1) {
        const mr_bytes line = {chunk->bytes.data + start, ends[row] - start};
        mr_error ignored;
        if (store_cells(cutter, line, &ignored) != MR_OK) break;
        cutter->records[row] = drops_cr ? mr_without_cr(line) : line;
        cutter->offsets[row] = chunk->offset + (chunk->numbered ? row : start);
        cutter->rows.count++;
    }
    chunk->bytes = mr_bytes_after(chunk->bytes, start);
    chunk->offset += chunk->numbered ? cutter->rows.count : start;
}

/* An earlier step's records have a table of sizes, which overrules their text. They are cut by the
 * marks for as long as each is just one row that no format would trim. */
static mr_status cut_framed_rows(mr_row_cutter *cutter, size_t most, mr_error *err) {
    mr_row_marks *marks = cutter->marks;
    const mr_chunk before = cutter->chunk;
    mr_chunk rest = before, record;
    size_t rows = 0;
    for (; rows < marks->rows && mr_chunk_take_framed(&rest, &record); rows++) {
        const mr_bytes text = record.bytes;
        const char *next = before.bytes.data + row_start(marks, rows + 1);
        if (rest.bytes.data != next || text.data + text.size + 1 != next || next[-1] != '\n' ||
            may_be_filler(*text.data, cutter->finder.syntax.separator) || next[-2] == '\r')
            break;
        cutter->pairs[rows] = record.pair;
    }
    if (rows == 0) return cut_records(cutter, most, err);
    const bool all_agree = rows == marks->rows;
    marks->rows = rows;
    const mr_status status = cut_marked_rows(cutter, err);
    if (!all_agree || cutter->rows.count < rows) {
        rest = before;
        for (size_t row = 0; row < cutter->rows.count; row++) mr_chunk_take_framed(&rest, &record);
    }
    cutter->chunk = rest;
    return status;
}

static mr_status cut(mr_row_cutter *cutter, size_t most, mr_error *err) {
    const mr_field_finder *finder = &cutter->finder;
    const mr_format *kind = mr_format_of(finder->format);
    if (mr_format_view(finder->format)) return cut_records(cutter, most, err);
    const bool cr_ends_line = finder->format->cr_ends_line && !finder->syntax.quotes;
    if (finder->in_json && kind->ends_at_lf && !cr_ends_line) {
        cut_usual_objects(cutter, most);
        if (cutter->rows.count > 0 && *cutter->chunk.bytes.data == '{') return MR_OK;
    }
    if (!kind->can_be_marked || finder->in_json || finder->syntax.blanks ||
        finder->syntax.quotes_breaks || cr_ends_line)
        return cut_records(cutter, most, err);
    mr_mark_rows(cutter->chunk.bytes, finder->syntax, most, cutter->marks);
    if (cutter->chunk.sizes.table.data) return cut_framed_rows(cutter, most, err);
    return cutter->marks->rows > 0 ? cut_marked_rows(cutter, err) : cut_records(cutter, 1, err);
}

/* Framed records may take no bytes. */
static bool has_records(const mr_chunk *chunk) {
    return chunk->bytes.size > 0 || chunk->sizes.count > 0;
}

mr_status mr_row_cutter_next(mr_row_cutter *cutter, size_t most, mr_error *err) {
    cutter->rows.count = cutter->left_out = cutter->finder.room.size = 0;
    if (mr_rows_of_cells(&cutter->chunk) > 0) mr_row_cutter_take_cells(cutter, most);
    while (cutter->rows.count == 0 && has_records(&cutter->chunk)) MR_TRY(cut(cutter, most, err));
    mr_row_cutter_make_keys(cutter);
    return MR_OK;
}

mr_record mr_row_cutter_pair(const mr_row_cutter *cutter, mr_bytes record) {
    size_t low = 0, high = cutter->chunk.sizes.table.data ? cutter->rows.count : 0;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (cutter->records[middle].data == record.data) return cutter->pairs[middle];
        if ((uintptr_t)cutter->records[middle].data < (uintptr_t)record.data)
            low = middle + 1;
        else
            high = middle;
    }
    return (mr_record){0};
}

void mr_row_cutter_free(mr_row_cutter *cutter) {
    for (size_t i = 0; i < cutter->names.count; i++) free(cutter->fields[i].room);
    for (size_t i = 0; i < cutter->key_count; i++) {
        free(cutter->keys[i].parts);
        free(cutter->keys[i].room);
        mr_buffer_free(&cutter->keys[i].made);
    }
    mr_strings_free(cutter->names.items, cutter->names.count);
    free(cutter->fields);
    free(cutter->keys);
    free(cutter->columns);
    free(cutter->records);
    free(cutter->offsets);
    free(cutter->pairs);
    free(cutter->marks);
    free(cutter->cells);
    mr_buffer_free(&cutter->cleaned);
    mr_field_finder_free(&cutter->finder);
}
