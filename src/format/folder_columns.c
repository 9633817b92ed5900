#include "format/folder_columns.h"

#include "base/scan.h"
#include "base/text.h"
#include "format/content.h"
#include "format/fields.h"
#include "format/folder_names.h"
#include "format/json_writer.h"
#include "format/row_writers.h"
#include "format/titles.h"

/* Short records with long columns could otherwise make a chunk of any size. */
enum { FULL_SIZE = 128 * MR_KIB };

/* A column of JSON. */
typedef struct {
    mr_bytes name;
    mr_buffer text;  /* As in ,"lang":"en" */
    mr_bytes quoted; /* Within that, the name in its quotes; empty if it has other spellings. */
} member;

/* Where a record starts, in the new chunk and in the file. */
typedef struct {
    uint64_t offset, file_offset;
} origin;

struct mr_folder_columns {
    const mr_format_spec *format;
    mr_cell_list columns;

    member *members; /* For JSON. */
    size_t member_count;
    mr_json_finder json;
    mr_cell_list found; /* A record's own members. */

    mr_buffer cells; /* For a table: the new ones, each after a separator. */
    size_t width;    /* How many titles the file has. */

    mr_chunk rest;
    mr_buffer text, origins;
    size_t last_origin; /* The one that was last asked for. */
};

static bool has_one_spelling(mr_bytes name) {
    for (size_t i = 0; i < name.size; i++)
        if (!isalnum((unsigned char)name.data[i]) && !strchr("_-. ", name.data[i])) return false;
    return true;
}

static mr_status add_member(mr_folder_columns *self, mr_bytes name, mr_cell cell, mr_error *err) {
    MR_PUSH(self->members, self->member_count, (member){.name = name});
    member *added = &self->members[self->member_count - 1];
    const mr_row_style style = {self->format, &name, 1};
    MR_TRY(mr_write_json_row(&style, &cell, 1, &added->text, err));
    added->text.data[0] = ',';
    added->text.size--;
    if (has_one_spelling(name)) added->quoted = (mr_bytes){added->text.data + 1, name.size + 2};
    return MR_OK;
}

/* Appends a separator and a cell. Alone, a cell may be written as no later one is. */
static mr_status append_cell(const mr_format_spec *format, mr_cell cell, mr_buffer *out,
                             mr_error *err) {
    const mr_cell cells[] = {{mr_str("x"), MR_CELL_TEXT}, cell};
    mr_buffer row = {0};
    const mr_status status = mr_write_row(&(mr_row_style){format}, cells, 2, &row, err);
    if (status == MR_OK) mr_buffer_append(out, mr_bytes_after(mr_buffer_bytes(&row), 1));
    mr_buffer_free(&row);
    return status;
}

/* Raw lines keep the CR of a CRLF, which stays their last byte. */
static mr_status plan_cells(mr_folder_columns *self, mr_buffer *header, mr_error *err) {
    const mr_bytes own = mr_without_cr(mr_buffer_bytes(header));
    mr_field_finder finder = {.format = self->format, .path = "", .header = own};
    const mr_cell_list *titles = mr_header_titles(&finder);
    mr_buffer row = {0};
    mr_buffer_append(&row, own);
    self->width = titles->count;
    mr_status status = MR_OK;
    for (size_t i = 0, column; i < self->columns.count && status == MR_OK; i++) {
        const mr_bytes name = self->columns.titles[i];
        if (mr_match_title(titles->titles, titles->count, name, &column) > 0) continue;
        status = append_cell(self->format, self->columns.cells[i], &self->cells, err);
        if (status == MR_OK && own.size > 0)
            status = append_cell(self->format, mr_text_cell(name), &row, err);
    }
    mr_buffer_append(&row, mr_bytes_after(mr_buffer_bytes(header), own.size));
    mr_field_finder_free(&finder);
    mr_buffer_free(header);
    *header = row;
    return status;
}

/* Without titles, nothing shows whether a row has the column, so only --no-header adds it. */
static bool takes_cells(const mr_input_file *file, const mr_format_spec *format) {
    if (!mr_format_of(format)->has_rows || format->blanks) return false;
    return format->header || (format->no_header && !mr_input_is_output(file));
}

mr_status mr_folder_columns_open(const mr_input_file *file, const mr_format_spec *format,
                                 mr_buffer *header, mr_folder_columns **out, mr_error *err) {
    *out = NULL;
    if (file->named_folders == 0 || !format->reads_fields || mr_format_view(format)) return MR_OK;
    mr_folder_columns *self = MR_NEW(mr_folder_columns);
    self->format = format;
    mr_list_folder_columns(file, &self->columns);
    mr_status status = MR_OK;
    if (mr_format_holds_json(format)) {
        for (size_t i = 0; i < self->columns.count && status == MR_OK; i++)
            status = add_member(self, self->columns.titles[i], self->columns.cells[i], err);
    } else if (takes_cells(file, format)) {
        status = plan_cells(self, header, err);
    }
    if (status == MR_OK && (self->member_count > 0 || self->cells.size > 0))
        *out = self;
    else
        mr_folder_columns_free(self);
    return status == MR_OK ? MR_OK : mr_wrap(err, "the folders of %s", file->name);
}

/* Only a record that holds the name somewhere need be parsed. A malformed one is taken to have
 * every member, so that its error shows it as it is. */
static bool has_member(mr_folder_columns *self, mr_bytes record, const member *wanted) {
    if (wanted->quoted.size > 0 && !mr_bytes_find(record, wanted->quoted)) return false;
    mr_error ignored;
    if (self->found.count == 0 &&
        mr_json_list(&self->json, record, &self->found, &ignored) != MR_OK) {
        self->found.count = 0;
        return true;
    }
    for (size_t i = 0; i < self->found.count; i++)
        if (mr_bytes_equal(self->found.titles[i], wanted->name)) return true;
    return false;
}

/* These append a record as far as its new columns go, and those. They return where they stopped. */

static const char *extend_object(mr_folder_columns *self, mr_bytes record) {
    const mr_bytes object = mr_trimmed(record);
    if (object.size < 2 || *object.data != '{' || object.data[object.size - 1] != '}')
        return record.data;
    const mr_bytes open = mr_trimmed((mr_bytes){object.data, object.size - 1});
    mr_buffer_append(&self->text, mr_bytes_between(record.data, open.data + open.size));
    bool is_empty = open.size == 1;
    self->found.count = 0;
    for (const member *next = self->members; next < self->members + self->member_count; next++) {
        if (has_member(self, record, next)) continue;
        mr_buffer_append(&self->text, mr_bytes_after(mr_buffer_bytes(&next->text), is_empty));
        is_empty = false;
    }
    return open.data + open.size;
}

/* The new cells go under their titles, even in a row that has too few or too many. */
static const char *extend_row(mr_folder_columns *self, mr_bytes record) {
    const mr_row_syntax syntax = mr_row_syntax_of(self->format);
    mr_bytes row = mr_without_cr(record);
    if (row.size == 0 && !self->format->keeps_blank_rows) return record.data;
    size_t width = 1 + mr_count_byte(row, syntax.separator);
    if (self->width > 0 && (width > self->width || memchr(row.data, '"', row.size))) {
        mr_bytes rest = row;
        for (width = 0; rest.data && width < self->width; width++)
            mr_take_written_field(&rest, syntax);
        if (rest.data) row = mr_bytes_between(row.data, rest.data - 1);
    }
    mr_buffer_append(&self->text, row);
    for (; width < self->width; width++) mr_buffer_append_byte(&self->text, syntax.separator);
    mr_buffer_append(&self->text, mr_buffer_bytes(&self->cells));
    return row.data + row.size;
}

void mr_folder_columns_give(mr_folder_columns *columns, mr_chunk chunk) {
    columns->rest = chunk;
    mr_json_expect(&columns->json, chunk.bytes);
}

bool mr_folder_columns_have_more(const mr_folder_columns *columns) {
    return columns->rest.bytes.size > 0;
}

static void note_origin(mr_folder_columns *self, uint64_t chunk_offset) {
    const origin here = {chunk_offset + self->text.size, self->rest.offset};
    mr_buffer_append(&self->origins, (mr_bytes){(const char *)&here, sizeof here});
}

static void extend_record(mr_folder_columns *self) {
    const mr_bytes before = self->rest.bytes;
    const mr_bytes record = mr_take_record(self->format, &self->rest.bytes);
    const char *copied = before.data;
    if (record.data) {
        mr_buffer_append(&self->text, mr_bytes_between(before.data, record.data));
        copied = self->members ? extend_object(self, record) : extend_row(self, record);
    }
    mr_buffer_append(&self->text, mr_bytes_between(copied, self->rest.bytes.data));
    self->rest.offset += before.size - self->rest.bytes.size;
}

mr_chunk mr_folder_columns_next(mr_folder_columns *columns) {
    const uint64_t offset = columns->rest.offset;
    columns->text.size = columns->origins.size = columns->last_origin = 0;
    note_origin(columns, offset);
    while (mr_folder_columns_have_more(columns) && columns->text.size < FULL_SIZE) {
        extend_record(columns);
        note_origin(columns, offset);
    }
    memset(mr_buffer_reserve(&columns->text, MR_CHUNK_PADDING), 0, MR_CHUNK_PADDING);
    return (mr_chunk){.bytes = mr_buffer_bytes(&columns->text), .offset = offset};
}

/* Offsets are mostly asked for in order, so the search starts where the last one ended. */
uint64_t mr_folder_columns_file_offset(mr_folder_columns *columns, uint64_t offset) {
    const origin *origins = (const origin *)columns->origins.data;
    const size_t count = columns->origins.size / sizeof *origins;
    size_t at = columns->last_origin;
    while (at > 0 && origins[at].offset > offset) at--;
    while (at + 1 < count && origins[at + 1].offset <= offset) at++;
    columns->last_origin = at;
    return origins[at].file_offset + (offset - origins[at].offset);
}

void mr_folder_columns_free(mr_folder_columns *columns) {
    if (!columns) return;
    for (size_t i = 0; i < columns->member_count; i++) mr_buffer_free(&columns->members[i].text);
    free(columns->members);
    mr_json_finder_free(&columns->json);
    mr_cell_list_free(&columns->found);
    mr_cell_list_free(&columns->columns);
    mr_buffer_free(&columns->cells);
    mr_buffer_free(&columns->text);
    mr_buffer_free(&columns->origins);
    free(columns);
}
