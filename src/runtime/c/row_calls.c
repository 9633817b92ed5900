#include "runtime/c/row_calls.h"

#include "base/memory.h"
#include "format/fields.h"
#include "format/number_columns.h"
#include "format/parquet/schemas.h"
#include "format/row_writers.h"
#include "format/shape.h"
#include "format/typed/columns.h"
#include "runtime/c/context.h"

#include <stdlib.h>

void mr_app_rows_free(mr_app_rows *rows) {
    for (size_t i = 0; i < rows->input_count; i++) free(rows->input_titles[i]);
    free(rows->input_titles);
    free(rows->titles);
    free(rows->number_columns);
    free(rows->types);
    free(rows->byte_places);
    mr_buffer_free(&rows->cells);
    mr_buffer_free(&rows->text);
    mr_buffer_free(&rows->row);
}

/* New rows are like the first input's, if that is a table. */
static mr_format_spec format_for_rows(const mr_job *job) {
    const mr_format_spec *first = mr_shape_format(job->input_shapes[0]);
    const mr_format *kind = mr_format_of(first);
    const bool is_table =
        kind->write_row || kind->part_suffix || (kind->is_lines && !first->blanks);
    mr_format_spec format = is_table ? *first : (mr_format_spec)MR__FORMAT__INIT;
    if (format.framing == MR__FRAMING__AS_APP) format.framing = MR__FRAMING__LINES;
    if (kind->holds_json) format.framing = MR__FRAMING__JSONL;
    for (size_t i = 1; kind->holds_json && i < job->n_input_shapes; i++)
        format.is_typed |= mr_shape_format(job->input_shapes[i])->is_typed;
    format.quotes_breaks |= job->reads_quoted_keys && !mr_format_quotes_fields(&format) &&
                            !mr_format_holds_json(&format);
    return format;
}

/* All the inputs' hints, the first for each name; or NULL. Free it with mr_message_free. */
static mr_schema *merge_hints(const mr_job *job) {
    mr_schema *all = NULL;
    for (size_t i = 0; i < job->n_input_shapes; i++) {
        const mr_schema *hints = mr_shape_format(job->input_shapes[i])->type_hints;
        if (hints && !all) all = mr_message_copy(hints);
        for (size_t place = 0; hints && place < hints->n_children; place++) {
            const mr_schema *column = hints->children[place];
            if (!mr_schema_child(all, mr_str(column->name)))
                mr_schema_add(all, mr_str(column->name), column);
        }
    }
    return all;
}

/* NULL unless some input has types. The caller frees it with mr_message_free. */
static mr_schema *draft_types(const mr_app_rows *rows, const mr_job *job) {
    size_t typed = 0;
    bool has_open_input = false;
    for (size_t i = 0; i < job->n_input_shapes; i++) {
        const mr_schema *given = job->input_shapes[i]->schema;
        typed += given && !given->is_among_text;
        has_open_input |= given ? given->is_open : true;
    }
    if (rows->type_count == 0 && typed == 0) return NULL;
    const mr_schema *first = job->input_shapes[0]->schema;
    mr_schema *draft = mr_schema_new();
    draft->is_among_text = !first || first->is_among_text;
    draft->is_open =
        !*job->builtin || (has_open_input && (job->n_input_shapes > 1 || job->app_stage > 0));
    for (size_t i = 0; i < rows->title_count; i++)
        mr_schema_add(draft, rows->titles[i], i < rows->type_count ? rows->types[i] : NULL)
            ->is_among_text |= typed < job->n_input_shapes;
    for (size_t i = 0; i < rows->number_column_count; i++)
        if (rows->number_columns[i] < draft->n_children)
            draft->children[rows->number_columns[i]]->is_number = true;
    if (job->n_input_shapes > 1) { /* A side may have no row, and the other then gives the key. */
        mr_schema_unfix_lists(draft);
        mr_schema_widen_codes(draft);
    }
    return draft;
}

mr_status mr_app_rows_declare(mr_task *task) {
    mr_context *context = mr_context_of(task);
    mr_account *account = context->account;
    const mr_app_rows *rows = &context->rows;
    if (!rows->is_declared || account->job->n_input_shapes == 0) return MR_OK;
    mr_format_spec format = format_for_rows(account->job);
    format.number_columns = rows->number_columns;
    format.n_number_columns = mr_format_holds_json(&format) ? 0 : rows->number_column_count;
    const mr_row_style style = {&format, rows->titles, rows->title_count};
    format.byte_fields = NULL;
    format.n_byte_fields = 0;
    for (size_t i = 0; mr_format_holds_json(&format) && i < rows->byte_place_count; i++)
        if (rows->byte_places[i] < rows->title_count)
            MR_PUSH(format.byte_fields, format.n_byte_fields,
                    mr_to_binary(rows->titles[rows->byte_places[i]]));
    format.type_hints = format.is_typed ? merge_hints(account->job) : NULL;
    const mr_status status = mr_shape_of_rows(&style, &account->declared_shape, context->err);
    mr_message_free(format.type_hints);
    free(format.byte_fields);
    MR_TRY(status);
    mr_message_free(account->declared_shape->schema);
    account->declared_shape->schema = draft_types(rows, account->job);
    return MR_OK;
}

static char plain_separator(const mr_job *job, const mr_format_spec *format) {
    if (job->reads_quoted_keys || !mr_format_of(format)->ends_at_lf ||
        mr_format_quotes_fields(format) || mr_format_holds_json(format) || format->blanks)
        return 0;
    return mr_format_separator(format);
}

mr_table mr_call_input_table(mr_task *task, uint32_t input) {
    mr_context *context = mr_context_of(task);
    const mr_job *job = context->account->job;
    mr_app_rows *rows = &context->rows;
    if (input >= job->n_input_shapes) return (mr_table){0};
    while (rows->input_count <= input)
        MR_PUSH(rows->input_titles, rows->input_count,
                mr_shape_titles(job->input_shapes[rows->input_count]));
    const mr_shape *shape = job->input_shapes[input];
    return (mr_table){.is_json = shape->format && mr_format_holds_json(shape->format),
                      .is_viewed = shape->format && mr_format_view(shape->format),
                      .has_quotes = shape->format && mr_format_quotes_fields(shape->format),
                      .plain_separator = plain_separator(job, mr_shape_format(shape)),
                      .number_columns = mr_shape_format(shape)->number_columns,
                      .number_column_count = mr_shape_format(shape)->n_number_columns,
                      .titles = shape->n_titles > 0 ? rows->input_titles[input] : NULL,
                      .width = shape->n_titles > 0 ? shape->n_titles : shape->width};
}

static void keep_titles(mr_app_rows *rows, const mr_bytes *titles, size_t count) {
    rows->is_declared = true;
    rows->titles = mr_resize(rows->titles, count + 1, sizeof *rows->titles);
    rows->title_count = count;
    rows->text.size = 0;
    for (size_t i = 0; i < count; i++) mr_buffer_append(&rows->text, titles[i]);
    const char *at = mr_buffer_bytes(&rows->text).data;
    for (size_t i = 0; i < count; at += titles[i++].size)
        rows->titles[i] = (mr_bytes){at, titles[i].size};
}

/* Only the setup that precedes the job has seen the input, so a task's takes its titles. */
int mr_call_set_titles(mr_task *task, const mr_bytes *titles, size_t count) {
    mr_context *context = mr_context_of(task);
    const mr_shape *planned = context->account->job->shape;
    const bool is_planned = planned && context->progress->callback == MR_IN_SETUP;
    mr_bytes *planned_titles = is_planned ? mr_shape_titles(planned) : NULL;
    if (is_planned)
        keep_titles(&context->rows, planned_titles, planned->n_titles);
    else
        keep_titles(&context->rows, titles, titles ? count : 0);
    context->rows.is_renamed = !is_planned;
    free(planned_titles);
    return (int)context->err->code;
}

int mr_call_declare_numbers(mr_task *task, size_t place) {
    mr_context *context = mr_context_of(task);
    MR_PUSH(context->rows.number_columns, context->rows.number_column_count, (uint32_t)place);
    return (int)context->err->code;
}

int mr_call_declare_copy(mr_task *task, size_t place, uint32_t input, mr_bytes field) {
    mr_context *context = mr_context_of(task);
    const mr_job *job = context->account->job;
    mr_app_rows *rows = &context->rows;
    const mr_shape *shape = input < job->n_input_shapes ? job->input_shapes[input] : NULL;
    if (mr_is_byte_field(mr_shape_format(shape), field))
        MR_PUSH(rows->byte_places, rows->byte_place_count, place);
    if (!shape || !shape->schema) return (int)context->err->code;
    char *name = mr_strndup(field.data, field.size);
    const mr_schema *type = mr_schema_at(shape->schema, name);
    free(name);
    while (rows->type_count <= place) MR_PUSH(rows->types, rows->type_count, NULL);
    rows->types[place] = type;
    return (int)context->err->code;
}

/* Lends a copy of the cells, in which those of the job's computed columns are numbers. */
static const mr_cell *with_numbers(mr_app_rows *rows, const mr_job *job, const mr_cell *cells,
                                   size_t count) {
    rows->cells.size = 0;
    mr_buffer_append(&rows->cells, (mr_bytes){(const char *)cells, count * sizeof *cells});
    mr_cell *copy = (mr_cell *)rows->cells.data;
    mr_mark_numbers(mr_shape_format(job->shape), copy, count);
    return copy;
}

/* Leaves the row in context->rows.row. */
static mr_status write_row(mr_context *context, const mr_shape *shape, const mr_cell *cells,
                           size_t count) {
    mr_app_rows *rows = &context->rows;
    if (!rows->is_declared)
        return mr_error_set(context->err, MR_BAD_INPUT,
                            "mr_emit_cells needs a call of mr_set_titles in setup");
    const mr_row_style style = {mr_shape_format(shape), rows->titles, rows->title_count};
    rows->row.size = 0;
    return mr_write_row(&style, cells, count, &rows->row, context->err);
}

int mr_call_emit_cells(mr_task *task, const mr_cell *cells, size_t count) {
    mr_context *context = mr_context_of(task);
    const mr_job *job = context->account->job;
    mr_app_rows *rows = &context->rows;
    MR_TRY_AS_INT(context->err->code);
    /* Written straight in the result's format, a number stays one. But cells that have other titles
     * than the planned must find their columns by way of JSON. */
    mr_sink *converted = rows->is_renamed ? NULL : context->to.converted;
    if (converted) cells = with_numbers(rows, job, cells, count);
    MR_TRY_AS_INT(write_row(context, converted ? job->result_shape : job->shape, cells, count));
    const mr_bytes row = mr_buffer_bytes(&rows->row);
    if (!converted) return mr_emit(task, row, MR_NO_VALUE);
    context->emitted++;
    return (int)converted->put(converted, row, MR_NO_VALUE, context->err);
}

int mr_call_format_cells(mr_task *task, const mr_cell *cells, size_t count, mr_bytes *row) {
    mr_context *context = mr_context_of(task);
    const mr_job *job = context->account->job;
    *row = MR_NO_VALUE;
    MR_TRY_AS_INT(context->err->code);
    if (job->result_shape && !mr_shape_is_typed(job->shape)) return 0;
    MR_TRY_AS_INT(write_row(context, job->shape, cells, count));
    *row = mr_buffer_bytes(&context->rows.row);
    return 0;
}
