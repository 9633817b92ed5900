#include "format/typed/input.h"

#include "base/log.h"
#include "base/text.h"
#include "base/typed_marks.h"
#include "format/json_writer.h"
#include "format/number_columns.h"
#include "format/parquet/schemas.h"
#include "format/shape.h"
#include "format/typed/columns.h"
#include "format/typed/output.h"

#include <stdio.h>

static bool has_cells(const mr_format_spec *format) {
    return mr_text_format_of(format)->part_suffix || format->header || format->quotes_fields ||
           format->separator.len > 0 || format->blanks || format->n_number_columns > 0;
}

/* The fields whose types are known. The caller frees it. */
static mr_schema *list_types(const mr_format_spec *format) {
    const mr_json_view *view = mr_format_view(format);
    mr_schema *types = mr_schema_new(), bytes = MR__COLUMN__INIT;
    bytes.format = "z";
    bytes.has_escaped_bytes = true;
    for (size_t i = 0; view && i < view->field_count; i++)
        if (view->bytes >> i & 1) mr_schema_add(types, mr_str(view->fields[i]), &bytes);
    for (size_t i = 0; i < format->n_byte_fields; i++)
        mr_schema_add(types, mr_from_binary(format->byte_fields[i]), &bytes);
    for (size_t i = 0; format->schema && i < format->schema->n_children; i++)
        mr_schema_add(types, mr_str(format->schema->children[i]->name),
                      format->schema->children[i]);
    return types;
}

/* Leaves `types` NULL unless some values must be changed for them. */
static void find_types(mr_typed_input *self) {
    mr_schema *all = list_types(&self->format);
    if (self->columns) {
        self->types = mr_schema_new();
        for (size_t i = 0; i < self->columns->count; i++)
            mr_schema_add(self->types, mr_str(self->columns->items[i]),
                          mr_schema_at(all, self->columns->items[i]));
        mr_message_free(all);
    } else {
        self->types = all;
    }
    if (mr_typed_changes_column(self->types)) return;
    mr_message_free(self->types);
    self->types = NULL;
}

static void start(mr_typed_input *self, const char *path, mr_bytes header) {
    const mr_format *kind = mr_text_format_of(&self->format);
    self->finder.format = &self->format;
    mr_field_finder_show(&self->finder, path, header);
    mr_message_free(self->types);
    self->types = NULL;
    if (kind->holds_json) {
        find_types(self);
        self->form = self->format.is_typed || self->types ? MR_TYPED_AS_MARKED : MR_TYPED_AS_JSON;
        self->is_verbatim = !self->types && !self->columns && !kind->view;
        return;
    }
    const bool is_binary = kind->has_fixed_size || (kind->is_per_file && !kind->ignores_content);
    self->is_verbatim = !self->columns && !self->has_totals && !has_cells(&self->format);
    self->form = is_binary ? MR_TYPED_AS_BYTES : MR_TYPED_AS_LINE;
    if (!self->is_verbatim) self->form = MR_TYPED_AS_MARKED;
}

/* A cell that has no title goes by its number, which must not be another's title. */
static mr_status check_number(const mr_typed_input *self, const mr_cell_list *header, size_t column,
                              mr_error *err) {
    char number[24];
    snprintf(number, sizeof number, "%zu", column + 1);
    for (size_t i = 0; i < header->count; i++)
        if (mr_bytes_equal(header->titles[i], mr_str(number)))
            return mr_error_set(err, MR_BAD_INPUT,
                                "column %s of %s has no title, and column %zu is called \"%s\", so "
                                "a dict would keep only one; give header=False, skip_rows=1 to "
                                "have them all by number",
                                number, self->finder.path, i + 1, number);
    return MR_OK;
}

static mr_status check_titles(mr_typed_input *self, mr_error *err) {
    const mr_cell_list *header = mr_header_titles(&self->finder);
    for (size_t i = 0; i < header->count; i++)
        if (header->titles[i].size == 0) MR_TRY(check_number(self, header, i, err));
    for (size_t i = 0; i < header->count; i++)
        for (size_t earlier = 0; earlier < i; earlier++)
            if (header->titles[i].size > 0 &&
                mr_bytes_equal(header->titles[i], header->titles[earlier]))
                return mr_error_set(err, MR_BAD_INPUT,
                                    "%s has two columns called %s, and a dict would keep only one; "
                                    "choose them by number, as in columns=[\"%zu\", \"%zu\"]",
                                    self->finder.path, mr_quote(header->titles[i]).text,
                                    earlier + 1, i + 1);
    return MR_OK;
}

mr_status mr_typed_input_start(mr_typed_input *input, mr_reader *reader, const mr_strings *columns,
                               mr_error *err) {
    const mr_shape *shape = mr_input_shape(reader->input);
    input->format = reader->file_format;
    input->columns = columns;
    input->has_totals = shape && shape->has_totals;
    start(input, reader->input->name, mr_buffer_bytes(&reader->header));
    if (!columns) return check_titles(input, err);
    reader->only_fields = columns;
    reader->wants_records = true;
    if (reader->done && reader->header.size == 0) return MR_OK;
    return mr_resolve_fields(&input->finder, (const char *const *)columns->items, columns->count,
                             MR_NO_VALUE, err);
}

void mr_typed_input_start_shape(mr_typed_input *input, const mr_shape *shape, bool has_totals) {
    input->format = *mr_shape_format(shape);
    input->format.schema = shape ? shape->schema : NULL;
    input->columns = NULL;
    input->has_totals = has_totals;
    start(input, "", mr_shape_title_row(shape));
}

static void append_string(mr_bytes text, mr_buffer *out) {
    mr_buffer_append(out, mr_str("\""));
    mr_write_json_bytes(text, out);
    mr_buffer_append(out, mr_str("\""));
}

/* Text that --null names, and a cell that a short row lacks, are null. */
static void append_cell(mr_cell cell, mr_buffer *out) {
    if (cell.kind == MR_CELL_NUMBER)
        mr_write_json_number(out, cell.text);
    else if (cell.kind == MR_CELL_ABSENT || (cell.kind == MR_CELL_EMPTY && cell.text.size > 0))
        mr_buffer_append(out, mr_str("null"));
    else
        append_string(cell.text, out);
}

/* A cell that has no title goes by its number. */
static void write_row(const mr_cell_list *row, mr_buffer *out) {
    mr_buffer_append(out, mr_str("{"));
    for (size_t i = 0; i < row->count; i++) {
        char number[24];
        if (row->titles[i].size == 0) snprintf(number, sizeof number, "%zu", i + 1);
        mr_write_json_name(row->titles[i].size > 0 ? row->titles[i] : mr_str(number), out);
        append_cell(row->cells[i], out);
    }
    mr_buffer_append(out, mr_str("}"));
}

static void write_total(mr_bytes record, mr_buffer *out) {
    const char *tab = memrchr(record.data, '\t', record.size), *end = record.data + record.size;
    const mr_bytes total = mr_bytes_between(tab ? tab + 1 : record.data, end);
    const bool is_number = total.size == 0 || mr_is_printed_number(total, '.');
    mr_buffer_append(out, mr_str(MR_TYPED_WRAPPER));
    if (tab) {
        mr_buffer_append(out, mr_str("\"key\":"));
        append_string(mr_bytes_between(record.data, tab), out);
        mr_buffer_append(out, mr_str(","));
    }
    mr_buffer_append(out, mr_str("\"value\":"));
    append_cell((mr_cell){total, is_number ? MR_CELL_NUMBER : MR_CELL_TEXT}, out);
    mr_buffer_append(out, mr_str("}"));
}

static mr_status write_columns(mr_typed_input *self, mr_bytes record, mr_error *err) {
    const mr_strings *names = self->columns;
    mr_cell_list *row = &self->row;
    row->count = 0;
    for (size_t i = 0; i < names->count; i++)
        mr_cell_list_add(row, mr_str(names->items[i]), (mr_cell){0});
    MR_TRY(mr_find_cells(&self->finder, record, (const char *const *)names->items, row->cells,
                         row->count, err));
    if (self->finder.in_json) {
        const mr_format_spec typed = {.is_typed = true};
        const mr_row_style style = {&typed, row->titles, row->count};
        return mr_write_json_row(&style, row->cells, row->count, &self->text, err);
    }
    for (size_t i = 0; i < row->count; i++)
        mr_mark_number(&self->format, self->finder.columns[i], &row->cells[i]);
    write_row(row, &self->text);
    return MR_OK;
}

/* Lends a record as an object, whose values may yet have to be changed for their types. */
static mr_status make_object(mr_typed_input *self, mr_bytes record, mr_bytes *out, mr_error *err) {
    const mr_json_view *view = mr_format_view(&self->format);
    self->text.size = 0;
    *out = record;
    if (self->columns) {
        MR_TRY(write_columns(self, record, err));
    } else if (view) {
        MR_TRY(view->write(record, UINT32_MAX, &self->text, err));
    } else if (mr_format_holds_json(&self->format)) {
        return MR_OK;
    } else if (self->has_totals) {
        write_total(record, &self->text);
    } else {
        MR_TRY(mr_list_cells(&self->finder, mr_without_cr(record), false, &self->row, err));
        write_row(&self->row, &self->text);
    }
    *out = mr_buffer_bytes(&self->text);
    return MR_OK;
}

mr_status mr_typed_input_convert(mr_typed_input *input, mr_bytes record, mr_bytes *out,
                                 mr_error *err) {
    *out = record;
    if (input->is_verbatim) return MR_OK;
    MR_TRY(make_object(input, record, out, err));
    if (!input->types) return MR_OK;
    input->changed.size = 0;
    mr_typed_append_column(*out, input->types, &input->decoded, &input->changed);
    *out = mr_buffer_bytes(&input->changed);
    return MR_OK;
}

mr_status mr_typed_input_append(mr_typed_input *input, mr_bytes record, mr_buffer *out,
                                mr_error *err) {
    MR_TRY(mr_typed_input_convert(input, record, &record, err));
    if (input->form == MR_TYPED_AS_JSON && mr_typed_is_wrapped(record))
        mr_buffer_append(out, mr_str(" ")); /* Its blanks are only layout. */
    if (input->form >= MR_TYPED_AS_JSON) {
        mr_write_json_on_one_line(record, out);
        return MR_OK;
    }
    const bool is_line = input->form == MR_TYPED_AS_LINE;
    mr_buffer_append(out, mr_str(is_line ? MR_TYPED_LINE : MR_TYPED_WRAPPER "\"value\":"));
    (is_line ? append_string : mr_typed_append_bytes)(record, out);
    mr_buffer_append(out, mr_str("}"));
    return MR_OK;
}

void mr_typed_input_free(mr_typed_input *input) {
    mr_field_finder_free(&input->finder);
    mr_cell_list_free(&input->row);
    mr_message_free(input->types);
    mr_buffer_free(&input->text);
    mr_buffer_free(&input->changed);
    mr_buffer_free(&input->decoded);
    *input = (mr_typed_input){0};
}
