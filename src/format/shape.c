#include "format/shape.h"

#include "base/memory.h"
#include "format/fields.h"
#include "format/row_writers.h"

#include <stdlib.h>

enum { MAX_JSON_NAMES = 1000 };

const mr_shape mr_plain_shape = MR__SHAPE__INIT;

/* The framing of the text that a framed file's records would make. */
static Mr__Framing framing_as_text(const mr_format_spec *format) {
    return format->framing == MR__FRAMING__FRAMED ? format->text_framing : format->framing;
}

/* Keeps of a file's format only what is true of its records wherever they go. */
static mr_format_spec lasting_format(const mr_format_spec *format, bool has_titles) {
    mr_format_spec kept = MR__FORMAT__INIT;
    kept.framing = framing_as_text(format);
    kept.size = format->size;
    if (kept.framing == MR__FRAMING__DELIMITED) kept.delimiter = format->delimiter;
    kept.separator = format->separator;
    kept.quotes_fields = format->quotes_fields;
    kept.escape = format->escape;
    kept.blanks = format->blanks;
    kept.decimal_comma = format->decimal_comma;
    kept.nulls = format->nulls;
    kept.n_nulls = format->n_nulls;
    kept.number_columns = format->number_columns;
    kept.n_number_columns = format->n_number_columns;
    kept.quotes_breaks = format->quotes_breaks;
    kept.byte_fields = format->byte_fields;
    kept.n_byte_fields = format->n_byte_fields;
    kept.is_typed = format->is_typed;
    kept.type_hints = format->type_hints;
    kept.header = has_titles;
    return kept;
}

/* Whether a reader that knew nothing would cut the records rightly. */
static bool says_nothing(const mr_format_spec *format) {
    const mr_format *kind = mr_format_of(format);
    return kind->is_per_file ||
           (kind->is_lines && !format->header && format->separator.len == 0 && !format->blanks &&
            !format->quotes_fields && !format->decimal_comma && format->n_nulls == 0 &&
            format->n_number_columns == 0);
}

static void add_title(mr_shape *shape, mr_bytes title) {
    MR_PUSH(shape->titles, shape->n_titles,
            (ProtobufCBinaryData){title.size, mr_alloc(title.size + 1, 1)});
    mr_put_bytes((char *)shape->titles[shape->n_titles - 1].data, title);
}

static bool has_title(const mr_shape *shape, mr_bytes title) {
    for (size_t i = 0; i < shape->n_titles; i++)
        if (mr_bytes_equal(mr_from_binary(shape->titles[i]), title)) return true;
    return false;
}

/* A record that cannot be cut is passed over: its task will report it. */
static void survey(mr_shape *shape, const mr_format_spec *format, mr_chunk records) {
    const bool is_json = mr_format_holds_json(format);
    mr_field_finder finder = {.format = format, .path = "", .header = mr_shape_title_row(shape)};
    mr_cell_list row = {0};
    mr_buffer room = {0};
    mr_error ignored;
    if (shape->title_row.len > 0) {
        const mr_cell_list *header = mr_header_titles(&finder);
        for (size_t i = 0; i < header->count; i++) add_title(shape, header->titles[i]);
        records = (mr_chunk){0};
    }
    for (mr_chunk record; shape->width == 0 && mr_chunk_take(&records, format, &room, &record);) {
        if (record.bytes.size == 0 ||
            mr_list_cells(&finder, record.bytes, is_json, &row, &ignored) != MR_OK)
            continue;
        if (!is_json) shape->width = (uint32_t)row.count;
        for (size_t i = 0; is_json && i < row.count && shape->n_titles < MAX_JSON_NAMES; i++)
            if (row.titles[i].data && !has_title(shape, row.titles[i]))
                add_title(shape, row.titles[i]);
    }
    mr_field_finder_free(&finder);
    mr_cell_list_free(&row);
    mr_buffer_free(&room);
}

/* Frees the titles that add_title made. */
static mr_shape *finish(mr_shape *shape) {
    mr_shape *copy = mr_message_copy(shape);
    for (size_t i = 0; i < shape->n_titles; i++) free(shape->titles[i].data);
    free(shape->titles);
    return copy;
}

/* An empty result of JSON has this one column, only because a Parquet file must have some. */
static bool is_placeholder(const mr_schema *schema) {
    return schema->is_open && schema->n_children == 1 &&
           strcmp(schema->children[0]->name, "value") == 0;
}

mr_shape *mr_shape_new(const mr_format_spec *format, mr_bytes title_row, mr_chunk records) {
    mr_shape shape = MR__SHAPE__INIT;
    mr_format_spec kept = lasting_format(format, title_row.size > 0);
    if (mr_format_of(&kept)->has_schema) kept.framing = MR__FRAMING__JSONL;
    if (!says_nothing(&kept)) shape.format = &kept;
    shape.schema = format->schema;
    for (size_t i = 0;
         shape.schema && !is_placeholder(shape.schema) && i < shape.schema->n_children; i++)
        add_title(&shape, mr_str(shape.schema->children[i]->name));
    shape.title_row = mr_to_binary(title_row);
    const mr_json_view *view = mr_format_view(&kept);
    for (size_t i = 0; view && i < view->field_count; i++)
        add_title(&shape, mr_str(view->fields[i]));
    if (!view && !shape.schema && mr_format_of(&kept)->has_rows) survey(&shape, format, records);
    return finish(&shape);
}

bool mr_code_gets_views(const mr_job *job, const mr_format_spec *format) {
    return (mr_format_is_shown_as_json(format) || format->is_typed) && !job->has_typed_code &&
           (job->commands || !*job->builtin);
}

mr_shape *mr_shape_for_code(const mr_job *job, const mr_format_spec *format, mr_bytes title_row,
                            mr_chunk records) {
    if (format->is_typed && mr_code_gets_views(job, format))
        return mr_message_copy(&mr_plain_shape);
    mr_shape *shape = mr_shape_new(format, title_row, records);
    if (mr_code_gets_views(job, format)) shape->format->framing = MR__FRAMING__JSONL;
    return shape;
}

mr_shape *mr_shape_of_typed(const mr_shape *input) {
    mr_format_spec format = MR__FORMAT__INIT;
    format.framing = MR__FRAMING__JSONL;
    format.is_typed = true;
    format.type_hints = input->schema ? input->schema : mr_shape_format(input)->type_hints;
    mr_shape shape = MR__SHAPE__INIT;
    shape.format = &format;
    return mr_message_copy(&shape);
}

mr_status mr_shape_of_rows(const mr_row_style *style, mr_shape **out, mr_error *err) {
    const bool has_title_row = style->title_count > 0 && !mr_format_holds_json(style->format);
    mr_format_spec kept = lasting_format(style->format, has_title_row);
    const mr_row_style kept_style = {&kept, style->titles, style->title_count};
    mr_buffer row = {0};
    mr_status status = has_title_row ? mr_write_titles(&kept_style, &row, err) : MR_OK;
    mr_shape shape = MR__SHAPE__INIT;
    shape.format = &kept;
    shape.title_row = mr_to_binary(mr_buffer_bytes(&row));
    for (size_t i = 0; i < style->title_count; i++) add_title(&shape, style->titles[i]);
    *out = finish(&shape);
    mr_buffer_free(&row);
    return status;
}

const mr_format_spec *mr_shape_format(const mr_shape *shape) {
    static const mr_format_spec lines = MR__FORMAT__INIT;
    return shape && shape->format ? shape->format : &lines;
}

mr_bytes *mr_shape_titles(const mr_shape *shape) {
    mr_bytes *titles = mr_alloc(shape->n_titles, sizeof *titles);
    for (size_t i = 0; i < shape->n_titles; i++) titles[i] = mr_from_binary(shape->titles[i]);
    return titles;
}

bool mr_inputs_have_quoted_keys(const mr_inputs *inputs) {
    for (size_t i = 0; i < inputs->count; i++) {
        const mr_shape *shape = mr_input_shape(&inputs->files[i]);
        if (shape && (shape->quotes_breaks || mr_shape_format(shape)->quotes_breaks)) return true;
    }
    return false;
}

const mr_format *mr_inputs_schema_format(const mr_inputs *inputs, const mr_format_spec *format) {
    for (size_t i = 0; i < inputs->count; i++) {
        const mr_format_spec own = mr_format_spec_of_file(format, &inputs->files[i]);
        if (mr_format_of(&own)->has_schema) return mr_format_of(&own);
    }
    return NULL;
}
