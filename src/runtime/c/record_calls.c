#include "runtime/c/record_calls.h"

#include "base/numeral.h"
#include "base/units.h"
#include "format/titles.h"
#include "runtime/c/context.h"
#include "shuffle/order_key.h"

void mr_app_records_free(mr_app_records *records) {
    mr_buffer_free(&records->order_key);
    mr_buffer_free(&records->reference);
    mr_reference_reader_free(&records->fetched);
}

int mr_call_order_row(mr_task *task, size_t row, const mr_cell *cells, const int *orders,
                      size_t count, mr_bytes *key) {
    mr_context *context = mr_context_of(task);
    mr_buffer *code = &context->records.order_key;
    const char point = mr_format_point(&context->input.format);
    code->size = 0;
    for (size_t i = 0; i < count && context->err->code == MR_OK; i++) {
        if (mr_order_key_append(code, cells[i], orders[i], point, i + 1 == count)) continue;
        task->calls->blame_row(task, row);
        mr_numeral_refuse(cells[i].text, point, context->err);
    }
    *key = mr_buffer_bytes(code);
    return (int)context->err->code;
}

mr_bytes mr_call_reference(mr_task *task, mr_bytes record) {
    mr_context *context = mr_context_of(task);
    mr_buffer *reference = &context->records.reference;
    const bool is_made =
        *context->input.path && mr_reference_make(context->input.reader, record, reference);
    return is_made ? mr_buffer_bytes(reference) : MR_NO_VALUE;
}

int mr_call_dereference(mr_task *task, mr_bytes reference, mr_bytes *record) {
    mr_context *context = mr_context_of(task);
    *record = mr_str("");
    MR_TRY_AS_INT(context->err->code);
    return (int)mr_reference_read(&context->records.fetched, reference, record, context->err);
}

/* A title comes before a number, as a column may be called 2024. */
size_t mr_call_find_column(mr_task *task, uint32_t input, const char *name) {
    const mr_table table = mr_input_table(task, input);
    size_t column;
    if (table.titles && mr_match_title(table.titles, table.width, mr_str(name), &column) == 1) {
        const bool is_exact = mr_bytes_equal(table.titles[column], mr_str(name + (*name == '.')));
        if (!table.is_json || is_exact) return column;
    }
    uint64_t number;
    mr_error ignored;
    if (table.is_json || mr_parse_count(name, 1, UINT32_MAX, &number, &ignored) != MR_OK)
        return SIZE_MAX;
    return number - 1;
}
