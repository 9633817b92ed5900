#include "runtime/c/aggregate_calls.h"

#include "runtime/c/context.h"

#include <math.h>

_Static_assert(MR_NUMBER_SIZE >= MR_DOUBLE_TEXT_SIZE, "an app's room holds any double");

/* It is MR_BAD_INPUT, so that no record is skipped for it. */
static int refuse_call(const mr_context *context, const char *rule) {
    return (int)mr_error_set(context->err, MR_BAD_INPUT, "%s", rule);
}

int mr_call_read_number(mr_task *task, mr_cell cell, double *number) {
    const mr_context *context = mr_context_of(task);
    const char point = mr_cell_point(cell.kind, mr_format_point(&context->input.format));
    mr_decimal narrow;
    mr_numeral numeral;
    *number = NAN;
    MR_TRY_AS_INT(context->err->code);
    if (mr_cell_is_missing_number(cell)) return 0;
    if (mr_decimal_parse(cell.text, point, &narrow))
        *number = mr_decimal_divide(narrow, 1);
    else if (mr_numeral_read(cell.text, point, &numeral))
        *number = mr_numeral_to_double(&numeral);
    else
        return (int)mr_numeral_refuse(cell.text, point, context->err);
    return 0;
}

mr_bytes mr_call_format_number(mr_task *task, double number, char *room) {
    return mr_double_format(number, room);
}

mr_aggregation *mr_task_aggregation(mr_task *task) {
    mr_context *context = mr_context_of(task);
    if (!context->aggregates.all) context->aggregates.all = mr_aggregation_new();
    return context->aggregates.all;
}

static int check_use(const mr_context *context) {
    MR_TRY_AS_INT(context->err->code);
    if (context->app->flags & MR_AGGREGATES && context->progress->callback == MR_IN_SETUP) return 0;
    return refuse_call(context, "mr_use_statistic and mr_use_aggregate are for the setup of an app "
                                "that has the flag MR_AGGREGATES");
}

int mr_call_use_statistic(mr_task *task, const char *name, size_t column, const char *place) {
    const mr_context *context = mr_context_of(task);
    mr_statistic statistic;
    if (check_use(context)) return 1;
    if (mr_statistic_find(mr_str(name), column != MR_NO_COLUMN, &statistic, context->err) != MR_OK)
        return (int)(place ? mr_wrap(context->err, "%s", place) : context->err->code);
    return (int)mr_aggregation_want(mr_task_aggregation(task), statistic, column, context->err);
}

int mr_call_use_aggregate(mr_task *task, const mr_aggregate *aggregate, size_t column) {
    const mr_context *context = mr_context_of(task);
    if (check_use(context)) return 1;
    if (!aggregate->size || !aggregate->add || !aggregate->merge || !aggregate->finish ||
        column == MR_NO_COLUMN)
        return refuse_call(context, "an mr_aggregate needs a size, add, merge, finish and column");
    return (int)mr_aggregation_want_custom(mr_task_aggregation(task), aggregate, task, column,
                                           context->err);
}

/* For a sample, and for a task whose output is printed. */
static int emit_keys(mr_task *task, const mr_bytes *keys, size_t count) {
    for (size_t i = 0; i < count; i++) mr_emit(task, keys[i], MR_NO_VALUE);
    return (int)mr_context_of(task)->err->code;
}

static int blame(mr_task *task, size_t row) {
    mr_context_blame_row(mr_context_of(task), row);
    return (int)mr_context_of(task)->err->code;
}

/* A built-in that aggregates passes its columns on unread, while a user's app may look at them.
 * --null is compared with texts. */
uint64_t mr_task_number_fields(mr_task *task) {
    const mr_context *context = mr_context_of(task);
    const mr_row_cutter *cutter = &context->input.cutter;
    const mr_aggregation *all = context->aggregates.all;
    if (!*context->account->job->builtin || !(all || context->app->fold) ||
        cutter->finder.format->n_nulls > 0)
        return 0;
    uint64_t fields = 0;
    for (size_t i = 0; i < MR_MIN(cutter->names.count, 8 * sizeof fields); i++) {
        const size_t column = cutter->fields[i].column;
        if (!mr_row_cutter_is_in_key(cutter, column) &&
            !(all && mr_aggregation_needs_texts(all, column)))
            fields |= (uint64_t)1 << i;
    }
    return fields;
}

static void copy_numbers(const mr_used_field *field, size_t count, mr_numbers *to) {
    memcpy(to->units, field->source.units, count * sizeof *to->units);
    memcpy(to->scales, field->source.scales, count);
}

/* Keys have codes if they are the batch's first key, and that is one field from a dictionary. */
static mr_key_codes codes_of(const mr_app_input *input, const mr_bytes *keys, size_t count) {
    const mr_row_cutter *cutter = &input->cutter;
    const mr_used_key *key = cutter->keys;
    if (!input->is_in_batch || cutter->key_count == 0 || key->part_count > 1 ||
        keys != cutter->columns[key->column].texts || count > cutter->rows.count)
        return (mr_key_codes){0};
    const mr_cell_column *source = &mr_row_cutter_field(cutter, *key->parts)->source;
    return (mr_key_codes){source->codes, source->count, cutter->chunk_number};
}

static int add_to_states(mr_task *task, const mr_bytes *keys, const mr_column *columns,
                         size_t count) {
    mr_context *context = mr_context_of(task);
    mr_app_aggregates *aggregates = &context->aggregates;
    mr_aggregation *all = mr_task_aggregation(task);
    uint64_t missing = 0;
    size_t row;
    const char point = mr_format_point(&context->input.format);
    const mr_row_cutter *cutter = &context->input.cutter;
    for (size_t i = 0; i < cutter->names.count; i++) {
        const mr_used_field *field = &cutter->fields[i];
        if (field->source.units)
            copy_numbers(field, count, mr_aggregation_numbers(all, field->column));
    }
    if (mr_aggregation_read(all, columns, count, point, &missing, &row, context->err) != MR_OK)
        return blame(task, row);
    if (context->to.memory.size == 0) return emit_keys(task, keys, count);
    if (!aggregates->is_started)
        mr_aggregation_start_map(all, context->to.memory, context->to.sink);
    aggregates->is_started = true;
    aggregates->missing += missing;
    context->emitted += count;
    return (int)mr_aggregation_add_coded(all, keys, codes_of(&context->input, keys, count), count,
                                         context->err);
}

/* A fold takes a number that is no decimal of one word as text, and with a point. */
static int emit_number(mr_task *task, mr_bytes key, const mr_numbers *numbers, size_t row) {
    mr_number_text room;
    if (numbers->scales[row] != MR_WIDE_SCALE)
        return mr_emit(task, key, mr_decimal_format(mr_numbers_decimal(numbers, row), &room));
    assert(numbers->cells.texts);
    if (numbers->point == '.') return mr_emit(task, key, numbers->cells.texts[row]);
    mr_exact number;
    mr_exact_init(&number);
    mr_numbers_exact(numbers, row, &number);
    const mr_bytes text = mr_exact_format(&number, &room);
    mr_exact_free(&number);
    return mr_emit(task, key, text);
}

static int add_to_fold(mr_task *task, const mr_bytes *keys, const mr_column *column, size_t count) {
    mr_context *context = mr_context_of(task);
    mr_fold_table *table = context->to.table;
    mr_numbers numbers;
    size_t row;
    numbers.point = mr_format_point(&context->input.format);
    if (context->app->fold == MR_FOLD_COUNT) {
        for (row = 0; row < count; row++) numbers.units[row] = 1;
        memset(numbers.scales, 0, count);
        numbers.cells = (mr_column){0};
    } else if (!column->texts) {
        const mr_row_cutter *cutter = &context->input.cutter;
        copy_numbers(mr_row_cutter_field(cutter, (size_t)(column - cutter->columns)), count,
                     &numbers);
        numbers.cells = *column;
    } else {
        numbers.cells = *column; /* The table counts what is missing. */
        if (mr_numbers_read(&numbers, count, &(uint64_t){0}, &row, context->err) != MR_OK)
            return blame(task, row);
    }
    for (row = 0; row < count; row++) {
        const size_t first = row;
        if (table)
            MR_TRY_AS_INT(mr_fold_table_add_rows(table, keys, &numbers, &row, count, context->err));
        context->emitted += row - first;
        if (row < count && emit_number(task, keys[row], &numbers, row)) return 1;
    }
    return 0;
}

int mr_call_aggregate_rows(mr_task *task, const mr_bytes *keys, const mr_column *columns,
                           size_t count) {
    const mr_context *context = mr_context_of(task);
    MR_TRY_AS_INT(context->err->code);
    if (count > MR_MAX_ROWS || context->progress->callback != MR_IN_MAP ||
        !(context->app->fold || context->app->flags & MR_AGGREGATES))
        return refuse_call(context, "mr_aggregate_rows takes up to MR_MAX_ROWS rows, in the map of "
                                    "an app that has a .fold or the flag MR_AGGREGATES");
    return context->app->fold ? add_to_fold(task, keys, columns, count)
                              : add_to_states(task, keys, columns, count);
}

int mr_call_aggregate_values(mr_task *task, mr_values *values, const mr_cell **results) {
    mr_context *context = mr_context_of(task);
    mr_aggregation *all = mr_task_aggregation(task);
    MR_TRY_AS_INT(context->err->code);
    if (context->to.memory.size == 0 || context->account->assignment->phase != MR_REDUCE)
        return refuse_call(context, "mr_aggregate_values is for the reduce tasks of an app that "
                                    "has the flag MR_AGGREGATES");
    if (!context->aggregates.is_started)
        mr_aggregation_start_reduce(all, context->to.memory,
                                    mr_job_spill_folder(context->account->job));
    context->aggregates.is_started = true;
    for (mr_bytes value; values && mr_values_next(values, &value);)
        MR_TRY_AS_INT(mr_aggregation_merge(all, value, context->err));
    MR_TRY_AS_INT(context->err->code);
    return (int)mr_aggregation_finish(all, results, context->err);
}

void mr_task_flush_aggregates(mr_task *task) {
    mr_context *context = mr_context_of(task);
    if (!context->aggregates.is_started || context->err->code != MR_OK) return;
    if (mr_aggregation_flush(context->aggregates.all, context->err) == MR_OK)
        mr_account_count_missing(context->account, context->aggregates.missing);
}
