#include "runtime/command/line_app.h"

#include "job/lines.h"
#include "runtime/c/context.h"
#include "runtime/command/fold_columns.h"
#include "runtime/command/row_keys.h"

static int set_up_folds(mr_task *task) {
    const mr_context *context = mr_context_of(task);
    return (int)mr_want_folds(mr_task_aggregation(task), context->account->job, context->err);
}

static int finish_folds(mr_task *task, mr_bytes key, mr_values *values) {
    static mr_buffer row; /* Its memory serves every key. */
    const mr_cell *totals;
    if (mr_aggregate_values(task, values, &totals)) return 1;
    row.size = 0;
    for (size_t i = 0; i < mr_context_of(task)->account->job->commands->n_folds; i++) {
        if (i > 0) mr_buffer_append(&row, mr_str("\t"));
        mr_buffer_append(&row, totals[i].text);
    }
    return mr_emit(task, key, mr_buffer_bytes(&row));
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
    if (mr_maps_rows(task)) return mr_map_row(task, record);
    if (!pair.value.data || !keeps_pairs(commands) || mr_is_row_key(pair.key))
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

mr_app mr_line_app(const mr_job *job) {
    const mr_commands *commands = job->commands;
    mr_app app = {.size = sizeof app, .abi = MR_ABI, .name = "commands", .map = map};
    if (mr_folds_by_columns(job)) {
        app.flags |= MR_AGGREGATES;
        app.setup = set_up_folds;
        app.reduce = finish_folds;
    } else if (commands->n_folds == 1) {
        app.fold = (mr_fold)commands->folds[0];
    }
    if (commands->n_later_maps > 0) app.inputs = (uint32_t)commands->n_later_maps + 1;
    if (!commands->map && commands->n_folds == 0 && (commands->group_fields || *commands->sort_by))
        app.reduce = mr_reduce_rows;
    /* With nothing to sort by, a line's key is its group, which needs no special order. */
    if (*commands->sort_by) {
        app.group_fields = commands->group_fields;
        app.sort_by = commands->sort_by;
    }
    return app;
}
