#include "runtime/command/line_app.h"

#include "base/units.h"
#include "job/lines.h"
#include "runtime/c/context.h"
#include "shuffle/total.h"

/* After the last column, row->data is NULL. */
static mr_bytes take_column(mr_bytes *row) {
    const mr_line_syntax tabbed = mr_tabbed_lines();
    return row->data ? mr_cut_line(&tabbed, *row, row) : MR_NO_VALUE;
}

static void append_column(mr_buffer *row, size_t index, mr_bytes column) {
    if (index == 0)
        row->size = 0;
    else
        mr_buffer_append(row, mr_str("\t"));
    mr_buffer_append(row, column);
}

static mr_status check_row(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    mr_column_check *check = (mr_column_check *)sink;
    const mr_commands *commands = check->commands;
    for (size_t i = 0; i < commands->n_folds; i++) {
        mr_bytes column = take_column(&value);
        mr_decimal narrow;
        mr_wide wide;
        if (commands->folds[i] == MR_FOLD_COUNT)
            column = mr_str("1");
        else if (!column.data)
            return mr_error_set(err, MR_APP_FAILED,
                                "--fold names %zu column%s, but the value has %zu",
                                commands->n_folds, mr_plural(commands->n_folds), i);
        else if (!mr_decimal_parse(column, &narrow))
            MR_TRY(mr_wide_parse(column, &wide, err));
        append_column(&check->row, i, column);
    }
    if (value.data && commands->n_folds > 1)
        return mr_error_set(err, MR_APP_FAILED, "--fold names %zu columns, but the value has more",
                            commands->n_folds);
    if (value.data && commands->folds[0] != MR_FOLD_COUNT)
        return mr_error_set(err, MR_APP_FAILED,
                            "the value has several columns; give --fold one for each");
    return check->next->put(check->next, key, mr_buffer_bytes(&check->row), err);
}

mr_column_check mr_column_check_new(const mr_commands *commands, mr_sink *next) {
    return (mr_column_check){.sink = {.put = check_row}, .commands = commands, .next = next};
}

static mr_status fold_columns(const mr_commands *commands, mr_values *rows, mr_buffer *row,
                              mr_error *err) {
    mr_total totals[MR_MAX_FOLDS];
    for (size_t i = 0; i < commands->n_folds; i++)
        mr_total_start(&totals[i], (mr_fold)commands->folds[i]);
    for (mr_bytes value; mr_values_next(rows, &value);)
        for (size_t i = 0; i < commands->n_folds; i++)
            MR_TRY(mr_total_add(&totals[i], take_column(&value), err));
    MR_TRY(err->code);
    for (size_t i = 0; i < commands->n_folds; i++) {
        mr_number_text room;
        append_column(row, i, mr_total_format(&totals[i], &room));
    }
    return MR_OK;
}

static int fold(mr_task *task, mr_bytes key, mr_values *values) {
    static mr_buffer row; /* Its memory serves every key. */
    mr_context *context = mr_context_of(task);
    return fold_columns(context->account->job->commands, values, &row, context->err) ||
           mr_emit(task, key, mr_buffer_bytes(&row));
}

/* A command sees only text, and finds a key by cutting that, so its keys must be cut so too. */
static bool keeps_pairs(const mr_commands *commands) {
    return !commands->combine && !commands->reduce && commands->input->key_fields == 1;
}

static int map(mr_task *task, mr_bytes record) {
    const mr_context *context = mr_context_of(task);
    const mr_commands *commands = context->account->job->commands;
    mr_number_text room;
    mr_record pair = context->input.fields.pair;
    if (!pair.value.data || !keeps_pairs(commands))
        pair = mr_input_pair(commands, context->input.reader, record, context->progress->offset,
                             &room);
    return mr_emit(task, pair.key, pair.value);
}

mr_record mr_input_pair(const mr_commands *commands, const mr_reader *reader, mr_bytes record,
                        uint64_t offset, mr_number_text *room) {
    if (commands->input_key == MR__INPUT_KEY__OFFSET_KEY) {
        if (offset == reader->bom_size) offset = 0; /* The first line starts at its mark. */
        return (mr_record){mr_decimal_format((mr_decimal){(int64_t)offset, 0}, room), record};
    }
    mr_record pair;
    pair.key = mr_cut_line(commands->input, record, &pair.value);
    return pair;
}

mr_app mr_line_app(const mr_commands *commands) {
    mr_app app = {.size = sizeof app, .abi = MR_ABI, .name = "commands", .map = map};
    if (commands->n_folds == 1) app.fold = (mr_fold)commands->folds[0];
    if (commands->n_folds > 1) app.combine = app.reduce = fold;
    if (commands->n_later_maps > 0) app.inputs = (uint32_t)commands->n_later_maps + 1;
    /* With nothing to sort by, a line's key is its group, which needs no special order. */
    if (*commands->sort_by) {
        app.group_fields = commands->group_fields;
        app.sort_by = commands->sort_by;
    }
    return app;
}
