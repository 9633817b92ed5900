/* The format parquet. The companion decodes the file, and each row comes back as a line of JSON:
 * see parquet/values.h. Where the app wants only some fields, it reads only their columns, and
 * gives them as cells unless a path goes into one.
 *
 * A range stands for the row groups whose middles lie in it, and a row's offset is its number. */
#include "base/hash.h"
#include "base/memory.h"
#include "format/folder_names.h"
#include "format/implementations.h"
#include "format/json_writer.h"
#include "format/parquet/companion.h"
#include "format/parquet/source.h"
#include "format/schema.h"
#include "format/snapshot.h"
#include "format/sniff.h"
#include "parquet/read_messages.h"
#include "parquet/values.h"

#include <stdlib.h>

/* A column that one of the file's folders stands for. */
typedef struct {
    mr_buffer json, text;
    uint32_t ends[2];
    uint8_t kind;
} constant;

typedef struct {
    mr_reader_state state;
    /* The last file stays open, since a sample takes many ranges of it. */
    uint64_t identity;
    mr_parquet_bytes source;
    mr_companion_handle handle;
    mr_schema *schema; /* Its own columns, and then the constants. */
    size_t own_count;
    uint64_t row_count;
    constant *constants;
    size_t constant_count;
    uint64_t *glanced; /* A hash for each row group that has been sampled. */
    size_t glanced_count;

    mr_parquet_range range;
    bool has_selected;
    mr_buffer request, reply;
    mr_numbered_rows rows;
    mr_parquet_column *selected; /* Columns of the schema. */
    mr_cell_column *columns;
} parquet_reader;

static void close_file(parquet_reader *self) {
    mr_companion_close(&self->handle);
    mr_parquet_bytes_close(&self->source);
    mr_message_free(self->schema);
    self->schema = NULL;
    for (size_t i = 0; i < self->constant_count; i++) {
        mr_buffer_free(&self->constants[i].json);
        mr_buffer_free(&self->constants[i].text);
    }
    self->constant_count = 0;
}

static void free_state(mr_reader_state *state) {
    parquet_reader *self = (parquet_reader *)state;
    close_file(self);
    mr_buffer_free(&self->request);
    mr_buffer_free(&self->reply);
    free(self->glanced);
    free(self->constants);
    free(self->selected);
    free(self->columns);
    free(self);
}

static mr_status ask(parquet_reader *self, mr_parquet_kind kind, mr_bytes payload, mr_error *err) {
    const mr_companion_request request = {.kind = kind,
                                          .payload = payload,
                                          .reply = &self->reply,
                                          .serve = mr_parquet_bytes_serve,
                                          .owner = &self->source};
    const mr_status status = mr_companion_call(&self->handle, &request, err);
    if (status == MR_OK) return MR_OK;
    const char *name = mr_input_shown_name(self->source.input);
    self->identity = 0;
    if (status != MR_CLOSED && status != MR_BAD_FILE)
        return strstr(err->message, name) ? status : mr_wrap(err, "%s", name);
    err->code = MR_BAD_FILE;
    return mr_wrap(err, "%s is %s", name,
                   kind == MR_PARQUET_OPEN ? "cut short, damaged or not Parquet" : "damaged");
}

static constant make_constant(mr_cell cell) {
    constant made = {.ends = {0, (uint32_t)cell.text.size}, .kind = (uint8_t)cell.kind};
    mr_buffer_append(&made.text, cell.text);
    memset(mr_buffer_reserve(&made.text, MR_CELL_PADDING), 0, MR_CELL_PADDING);
    if (cell.kind == MR_CELL_NULL || cell.kind == MR_CELL_NUMBER)
        mr_buffer_append(&made.json, cell.kind == MR_CELL_NULL ? mr_str("null") : cell.text);
    else
        mr_write_json_string(cell.text, &made.json);
    return made;
}

/* A column that the file has already is left as it is. */
static void add_folder_columns(parquet_reader *self, const mr_input_file *input) {
    mr_schema *schema = self->schema;
    mr_cell_list folders = {0};
    mr_list_folder_columns(input, &folders);
    schema->children =
        mr_resize(schema->children, schema->n_children + folders.count, sizeof(mr_schema *));
    for (size_t i = 0, match; i < folders.count; i++) {
        if (mr_schema_match(schema, folders.titles[i], &match) > 0) continue;
        const bool is_number =
            i < 8 * sizeof input->number_folders && input->number_folders >> i & 1;
        mr_schema column = MR__COLUMN__INIT;
        column.name = mr_strndup(folders.titles[i].data, folders.titles[i].size);
        column.format = is_number ? "l" : "u";
        column.flags = ARROW_FLAG_NULLABLE;
        schema->children[schema->n_children++] = mr_message_copy(&column);
        free(column.name);
        MR_PUSH(self->constants, self->constant_count, make_constant(folders.cells[i]));
    }
    mr_cell_list_free(&folders);
}

static mr_status open_file(parquet_reader *self, const mr_reader *reader, mr_error *err) {
    const char *name = mr_input_shown_name(reader->input);
    close_file(self);
    if (mr_parquet_bytes_open(&self->source, reader, err) != MR_OK ||
        mr_companion_open(&self->handle, err) != MR_OK)
        return mr_wrap(err, "%s", name);
    const uint64_t size = self->source.size;
    if (size == 0)
        return mr_error_set(err, MR_BAD_FILE,
                            "%s is empty, and even a Parquet file of no rows has a footer", name);
    MR_TRY(ask(self, MR_PARQUET_OPEN, (mr_bytes){(const char *)&size, sizeof size}, err));
    self->row_count = mr_load64(self->reply.data);
    self->schema =
        mr_message_unpack(&mr__column__descriptor,
                          mr_bytes_after(mr_buffer_bytes(&self->reply), sizeof self->row_count));
    if (!self->schema) return mr_error_set(err, MR_BAD_FILE, "%s has a damaged schema", name);
    self->own_count = self->schema->n_children;
    /* An empty result whose fields were never seen has one column, only because it must. */
    self->schema->is_open = self->row_count == 0 && self->own_count <= 1;
    if (reader->is_for_code && reader->input->named_folders > 0)
        add_folder_columns(self, reader->input);
    return MR_OK;
}

static mr_status open_range(mr_reader *reader, uint64_t offset, uint64_t length, mr_error *err) {
    if (!reader->state) {
        reader->state = &MR_NEW(parquet_reader)->state;
        reader->state->free = free_state;
    }
    parquet_reader *self = (parquet_reader *)reader->state;
    const mr_input_file *input = reader->input;
    const uint64_t identity =
        mr_hash_named_folders(mr_hash_text(mr_input_identity(input), input->name), input);
    self->source.input = input;
    if (!self->schema || identity != self->identity) MR_TRY(open_file(self, reader, err));
    self->identity = identity;
    self->has_selected = false;
    self->range = (mr_parquet_range){
        .end = UINT64_MAX, .glances = reader->glances, .page_memory = reader->page_memory};
    if (mr_input_is_plain(input, &reader->file_format)) {
        self->range.offset = offset;
        self->range.end = offset + MR_MIN(length, input->size);
    }
    reader->file_format.schema = self->schema;
    reader->done = self->row_count == 0;
    return MR_OK;
}

/* Lists the columns of `shown` that the reader's fields lead into. Returns false if they take more.
 */
static bool list_wanted(const mr_reader *reader, const mr_schema *shown, size_t *columns,
                        bool *are_whole) {
    const mr_strings *fields = reader->only_fields;
    *are_whole = true;
    for (size_t i = 0; i < fields->count; i++) {
        mr_json_path path;
        mr_error ignored;
        if (mr_schema_resolve(shown, "", fields->items[i], &path, &columns[i], &ignored) != MR_OK ||
            path.length == 0)
            return false;
        *are_whole &= path.length == 1;
    }
    return true;
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than the type.
static uint32_t count_leaves(const mr_schema *type) {
    uint32_t count = *type->format != '+';
    for (size_t i = 0; i < type->n_children; i++) count += count_leaves(type->children[i]);
    return count;
}

/* Leaves out the members of plain structs that a field's path passes by. */
static void narrow(mr_parquet_column *wanted, const mr_schema *type, const mr_schema *shown,
                   const char *field) {
    mr_json_path path;
    mr_error ignored;
    size_t match;
    static const char EXTENSION[] =
        "ARROW:extension:name"; /* The library reads those only whole. */
    if (mr_schema_resolve(shown, "", field, &path, &match, &ignored) != MR_OK) return;
    for (const mr_json_step *step = path.steps + 1; step < path.steps + path.length; step++) {
        const bool is_extension =
            type->metadata.len > 0 &&
            memmem(type->metadata.data, type->metadata.len, EXTENSION, sizeof EXTENSION - 1);
        if (strcmp(type->format, "+s") != 0 || is_extension || !step->name.data ||
            mr_schema_match(type, step->name, &match) != 1 ||
            !mr_bytes_equal(mr_str(type->children[match]->name), step->name))
            return;
        for (size_t i = 0; i < match; i++) wanted->first_leaf += count_leaves(type->children[i]);
        type = type->children[match];
        wanted->end_leaf = wanted->first_leaf + count_leaves(type);
    }
}

/* NULL if that column of the selection is the file's own. */
static const constant *constant_at(const parquet_reader *self, size_t place) {
    const size_t column = self->selected[place].number;
    return column < self->own_count ? NULL : &self->constants[column - self->own_count];
}

/* The file is shown with the columns of the format's schema, which may be another file's. */
static void write_selection(parquet_reader *self, const mr_reader *reader) {
    const mr_schema *shown = reader->file_format.schema;
    size_t count = reader->only_fields ? reader->only_fields->count : 0;
    size_t *columns = mr_alloc(MR_MAX(count, shown->n_children), sizeof *columns);
    bool are_whole = false;
    const bool is_by_field = reader->only_fields && list_wanted(reader, shown, columns, &are_whole);
    if (!is_by_field) {
        are_whole = false;
        for (count = 0; count < shown->n_children; count++) columns[count] = count;
    }
    if (reader->wants_records) are_whole = false;
    self->range.column_count = (uint32_t)count;
    self->range.as_cells = are_whole;
    self->range.number_columns = are_whole ? reader->number_fields : 0;
    self->request.size = 0;
    mr_buffer_append(&self->request, (mr_bytes){(const char *)&self->range, sizeof self->range});
    self->selected = mr_resize(self->selected, count, sizeof *self->selected);
    for (size_t i = 0; i < count; i++) {
        size_t own = columns[i];
        const char *name = shown->children[own]->name;
        if (strcmp(self->schema->children[own]->name, name) != 0)
            mr_schema_match(self->schema, mr_str(name), &own);
        self->selected[i] = (mr_parquet_column){.number = (uint32_t)own, .end_leaf = INT32_MAX};
        if (is_by_field)
            narrow(&self->selected[i], self->schema->children[own], shown,
                   reader->only_fields->items[i]);
    }
    mr_buffer_append(&self->request,
                     (mr_bytes){(const char *)self->selected, count * sizeof *self->selected});
    for (size_t i = 0; i < count; i++) {
        mr_write_json_string(mr_str(shown->children[columns[i]]->name), &self->request);
        mr_buffer_append(&self->request, mr_str(":"));
        const constant *value = constant_at(self, i);
        if (value) mr_buffer_append(&self->request, mr_buffer_bytes(&value->json));
        mr_buffer_append(&self->request, (mr_bytes){"", 1});
    }
    free(columns);
}

/* Many windows of a sample may fall in one row group, whose first rows are worth having once. */
static bool has_glanced(parquet_reader *self, uint64_t first_row) {
    const uint64_t group = self->identity + first_row;
    for (size_t i = 0; i < self->glanced_count; i++)
        if (self->glanced[i] == group) return true;
    MR_PUSH(self->glanced, self->glanced_count, group);
    return false;
}

/* Whether the cells' texts lie in order between `start` and the reply's end. */
static bool are_sound(const mr_cell_column *column, uint64_t rows, uint64_t start, size_t size) {
    bool is_wrong = column->ends[0] < start || column->ends[column->count] > size;
    for (size_t i = 0; i < column->count; i++)
        is_wrong |= (column->ends[i] > column->ends[i + 1]) | (column->kinds[i] > MR_CELL_ABSENT);
    for (size_t i = 0; column->codes && i < rows; i++)
        is_wrong |= column->codes[i] >= column->count;
    return !is_wrong;
}

/* Finds the column that follows *at, and moves that past it. Returns false if it is malformed. */
static bool take_column(mr_bytes reply, uint64_t rows, uint64_t *at, mr_cell_column *out) {
    const uint64_t start = mr_parquet_cells_start(*at) + sizeof(mr_parquet_cells);
    if (start > reply.size || rows > UINT32_MAX) return false;
    const mr_parquet_cells *head = (const mr_parquet_cells *)(reply.data + start) - 1;
    const uint64_t count = head->count;
    const bool is_coded = head->form == MR_PARQUET_CODES;
    if (!is_coded && count != rows) return false;
    if (head->form == MR_PARQUET_NUMBERS) {
        *at = start + count * (sizeof(int64_t) + 1);
        if (*at > reply.size) return false;
        const int64_t *units = (const int64_t *)(head + 1);
        *out = (mr_cell_column){.units = units, .scales = (const uint8_t *)(units + count)};
        return true;
    }
    const uint64_t code_count = is_coded ? rows : 0;
    const uint64_t texts = start + (code_count + count + 1) * sizeof(uint32_t) + count;
    if (texts > reply.size) return false;
    const uint32_t *codes = (const uint32_t *)(head + 1), *ends = codes + code_count;
    *out = (mr_cell_column){.text = reply.data,
                            .ends = ends,
                            .kinds = (const uint8_t *)(ends + count + 1),
                            .codes = is_coded ? codes : NULL,
                            .count = head->count};
    *at = ends[count];
    return are_sound(out, rows, texts, reply.size);
}

static mr_status find_cells(parquet_reader *self, mr_error *err) {
    uint64_t at = sizeof(mr_parquet_rows);
    self->columns = mr_resize(self->columns, self->range.column_count, sizeof *self->columns);
    for (size_t i = 0; i < self->range.column_count; i++) {
        const constant *value = constant_at(self, i);
        if (value)
            self->columns[i] = (mr_cell_column){.text = value->text.data,
                                                .ends = value->ends,
                                                .kinds = &value->kind,
                                                .is_constant = true};
        else if (!take_column(mr_buffer_bytes(&self->reply), self->rows.count, &at,
                              &self->columns[i]))
            return mr_error_set(err, MR_BAD_FILE, "%s: millrace-parquet gave malformed cells",
                                mr_input_shown_name(self->source.input));
    }
    self->rows.columns = self->columns;
    return MR_OK;
}

static mr_status next_chunk(mr_reader *reader, mr_chunk *out, mr_error *err) {
    parquet_reader *self = (parquet_reader *)reader->state;
    if (!self->has_selected) {
        write_selection(self, reader);
        MR_TRY(ask(self, MR_PARQUET_SELECT, mr_buffer_bytes(&self->request), err));
        self->has_selected = true;
        reader->done = reader->glances && has_glanced(self, mr_load64(self->reply.data));
        if (reader->done) return MR_OK;
    }
    MR_TRY(ask(self, MR_PARQUET_NEXT, mr_str(""), err));
    memset(mr_buffer_reserve(&self->reply, MR_CHUNK_PADDING), 0, MR_CHUNK_PADDING);
    const mr_parquet_rows *head = (const mr_parquet_rows *)self->reply.data;
    reader->done = head->count == 0;
    if (reader->done) return MR_OK;
    self->rows =
        (mr_numbered_rows){.first = head->first, .count = head->count, .weight = head->weight};
    *out = (mr_chunk){.bytes = mr_bytes_after(mr_buffer_bytes(&self->reply), sizeof *head),
                      .offset = head->first,
                      .numbered = &self->rows};
    if (!self->range.as_cells) return MR_OK;
    out->bytes.size = 0;
    return find_cells(self, err);
}

static uint64_t measure_memory(mr_reader *reader) {
    parquet_reader *self = (parquet_reader *)reader->state;
    mr_error ignored;
    write_selection(self, reader);
    if (ask(self, MR_PARQUET_SELECT, mr_buffer_bytes(&self->request), &ignored) != MR_OK ||
        ask(self, MR_PARQUET_MEASURE, mr_str(""), &ignored) != MR_OK)
        return 0;
    return mr_load64(self->reply.data);
}

static mr_division divide(const mr_format_spec *format, uint64_t size) {
    return MR_DIVIDE_BY_BLOCKS;
}

static uint64_t row_number(mr_line_counter *counter, const mr_input_file *input,
                           const mr_format_spec *format, uint64_t offset) {
    return offset + 1;
}

static size_t line_extent(const mr_format_spec *format, mr_bytes text, bool is_last) {
    return mr_extent_to(text, mr_str("\n"), is_last);
}

static uint64_t count_rows(const mr_format_spec *format, const mr_chunk *chunk) {
    return chunk->numbered->count;
}

const mr_format mr_parquet_format = {
    .name = "parquet",
    .suffixes = {{".parquet"}},
    .is_text = true,
    .is_made_of_lines = true,
    .ends_at_lf = true,
    .holds_json = true,
    .has_rows = true,
    .has_schema = true,
    .compresses_itself = true,
    .check = mr_companion_check,
    .memory = measure_memory,
    .division = divide,
    .ending = mr_newline_ending,
    .open = open_range,
    .next = next_chunk,
    .number = row_number,
    .extent = line_extent,
    .trim = mr_trim_lf,
    .is_verbatim = mr_always_verbatim,
    .count = count_rows,
    .write_row = mr_write_json_row,
    .part_suffix = ".parquet",
};
