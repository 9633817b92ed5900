#include "runtime/c/row_calls.h"

#include "base/memory.h"
#include "format/row_writers.h"
#include "runtime/c/context.h"

#include <stdlib.h>

void mr_app_rows_free(mr_app_rows *rows) {
    for (size_t i = 0; i < rows->input_count; i++) free(rows->input_titles[i]);
    free(rows->input_titles);
    free(rows->titles);
    mr_buffer_free(&rows->text);
    mr_buffer_free(&rows->row);
}

static mr_bytes *list_titles(const mr_shape *shape) {
    mr_bytes *titles = mr_alloc(shape->n_titles, sizeof *titles);
    for (size_t i = 0; i < shape->n_titles; i++) titles[i] = mr_from_binary(shape->titles[i]);
    return titles;
}

mr_table mr_call_input_table(mr_task *task, uint32_t input) {
    mr_context *context = mr_context_of(task);
    const mr_job *job = context->account->job;
    mr_app_rows *rows = &context->rows;
    if (input >= job->n_input_shapes) return (mr_table){0};
    while (rows->input_count <= input)
        MR_PUSH(rows->input_titles, rows->input_count,
                list_titles(job->input_shapes[rows->input_count]));
    const mr_shape *shape = job->input_shapes[input];
    return (mr_table){.is_json = shape->format && mr_format_holds_json(shape->format),
                      .titles = shape->n_titles > 0 ? rows->input_titles[input] : NULL,
                      .width = shape->n_titles > 0 ? shape->n_titles : shape->width};
}

int mr_call_set_titles(mr_task *task, const mr_bytes *titles, size_t count) {
    mr_context *context = mr_context_of(task);
    mr_app_rows *rows = &context->rows;
    if (!titles) count = 0;
    rows->is_declared = true;
    rows->titles = mr_resize(rows->titles, count + 1, sizeof *rows->titles);
    rows->title_count = count;
    rows->text.size = 0;
    for (size_t i = 0; i < count; i++) mr_buffer_append(&rows->text, titles[i]);
    const char *at = mr_buffer_bytes(&rows->text).data;
    for (size_t i = 0; i < count; at += titles[i++].size)
        rows->titles[i] = (mr_bytes){at, titles[i].size};
    return (int)context->err->code;
}

int mr_call_emit_cells(mr_task *task, const mr_cell *cells, size_t count) {
    mr_context *context = mr_context_of(task);
    const mr_shape *shape = context->account->job->shape;
    mr_app_rows *rows = &context->rows;
    MR_TRY(context->err->code);
    if (!rows->is_declared)
        return (int)mr_error_set(context->err, MR_BAD_INPUT,
                                 "mr_emit_cells needs a call of mr_set_titles in setup");
    const mr_row_style style = {.format = shape && shape->format ? shape->format
                                                                 : &context->input.format,
                                .titles = rows->titles,
                                .title_count = rows->title_count};
    rows->row.size = 0;
    MR_TRY(mr_write_row(&style, cells, count, &rows->row, context->err));
    return mr_emit(task, mr_buffer_bytes(&rows->row), MR_NO_VALUE);
}
