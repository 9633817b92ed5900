#include "runtime/c/context.h"

#include "base/file.h"
#include "base/machine_fault.h"
#include "base/scan.h"
#include "job/output_names.h"
#include "runtime/c/cell_calls.h"
#include "runtime/c/field_calls.h"
#include "runtime/c/load.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

static int refuse_record(mr_context *context, mr_bytes key, mr_bytes value) {
    if (context->err->code != MR_OK) return (int)context->err->code;
    return (int)mr_error_set(context->err, MR_APP_FAILED,
                             "a key of %zu bytes with a value of %zu exceeds the limit of 1 GiB on "
                             "one record",
                             key.size, value.size);
}

static int emit(mr_task *task, mr_bytes key, mr_bytes value) {
    mr_context *context = mr_context_of(task);
    if (!value.data) value.size = 0;
    if (MR_UNLIKELY(context->err->code != MR_OK || key.size > MR_MAX_RECORD_SIZE ||
                    value.size > MR_MAX_RECORD_SIZE - key.size))
        return refuse_record(context, key, value);
    mr_status status = context->to.sink->put(context->to.sink, key, value, context->err);
    context->emitted += status == MR_OK;
    return (int)status;
}

/* Out of line, so that the fast path below needs no stack frame. */
__attribute__((noinline)) static int emit_int_as_text(mr_task *task, mr_bytes key, int64_t value) {
    mr_number_text room;
    return emit(task, key, mr_decimal_format((mr_decimal){value, 0}, &room));
}

static int emit_int(mr_task *task, mr_bytes key, int64_t value) {
    mr_context *context = mr_context_of(task);
    if (MR_UNLIKELY(!context->number_table || context->err->code != MR_OK || key.size > MR_MIB))
        return emit_int_as_text(task, key, value);
    context->emitted++;
    return (int)mr_fold_table_add(context->number_table, key, (mr_decimal){value, 0}, context->err);
}

static int emit_each(mr_task *task, const mr_bytes *keys, size_t count, mr_bytes value) {
    mr_context *context = mr_context_of(task);
    size_t sizes = value.size;
    for (size_t i = 0; i < count; i++) sizes |= keys[i].size;
    if (MR_LIKELY(context->to.table && context->err->code == MR_OK && value.data &&
                  sizes < MR_MIB)) {
        context->emitted += count;
        return (int)mr_fold_table_put_each(context->to.table, keys, count, value, context->err);
    }
    for (size_t i = 0; i < count; i++) emit(task, keys[i], value);
    return (int)context->err->code;
}

static int emit_rows(mr_task *task, const mr_bytes *keys, const mr_bytes *values, size_t count) {
    mr_context *context = mr_context_of(task);
    for (size_t row = 0; row < count && context->err->code == MR_OK; row++)
        if (emit(task, keys[row], values ? values[row] : MR_NO_VALUE))
            mr_context_blame_row(context, row);
    return (int)context->err->code;
}

static void blame_row(mr_task *task, size_t row) {
    mr_context *context = mr_context_of(task);
    if (context->err->code == MR_OK) mr_context_blame_row(context, row);
}

/* Misuse is MR_BAD_INPUT, so that no record is skipped for it. */
static int emit_to(mr_task *task, const char *output, mr_bytes key, mr_bytes value) {
    mr_context *context = mr_context_of(task);
    const mr_job *job = context->account->job;
    mr_error *err = context->err;
    if (err->code != MR_OK || !mr_account_is_for_task(context->account)) return (int)err->code;
    if (context->progress->callback == MR_IN_COMBINE ||
        context->progress->callback == MR_IN_PARTITION)
        return (int)mr_error_set(
            err, MR_BAD_INPUT,
            "combine and partition run any number of times, so they cannot call mr_emit_to");
    context->side_effects++;
    mr_named_sink *named = context->account->named;
    for (size_t i = 0; output && i < job->n_named_outputs; i++)
        if (strcmp(output, job->named_outputs[i]) == 0)
            return named ? (int)named->put(named, i, key, value, err) : 0;
    return (int)mr_output_name_refuse(job, mr_str(output ? output : ""), "the app's .outputs",
                                      MR_BAD_INPUT, err);
}

MR_PRINTF(2, 0) static int fail(mr_task *task, const char *format, va_list arguments) {
    mr_error *err = mr_context_of(task)->err;
    if (err->code == MR_OK) {
        /* The arguments may quote the record, so only the format's words count. */
        if (mr_errno_blames_machine(errno) ||
            mr_complaint_blames_machine(mr_str(format), mr_str("")))
            mr_context_of(task)->progress->blames_machine = true;
        vsnprintf(err->message, sizeof err->message, format, arguments);
        err->code = MR_APP_FAILED;
    }
    return (int)err->code;
}

static const char *input_path(mr_task *task) {
    return mr_context_of(task)->input.path;
}

static const char *param(mr_task *task, const char *name) {
    return mr_job_param(mr_context_of(task)->account->job, name);
}

static int count(mr_task *task, const char *name, int64_t amount) {
    mr_context *context = mr_context_of(task);
    context->side_effects++;
    return (int)mr_account_count(context->account, name, amount);
}

/* The lab's words, like those that the first release promised its plugins, are letters alone. */
static size_t split_words(mr_task *task, mr_bytes *text, mr_bytes *words, size_t capacity) {
    const mr_context *context = mr_context_of(task);
    const bool is_strict =
        !context->account->job->words_are_letters && context->app->abi > MR_FIRST_RELEASE_ABI;
    mr_word_scan scan = {.keeps_marks = is_strict};
    size_t found = mr_scan_words(text, words, capacity, &scan);
    if (MR_LIKELY(!scan.invalid)) return found;
    if (is_strict) {
        mr_fail(task, "this text is not UTF-8; name its encoding, as in --encoding windows-1252");
        return 0;
    }
    if (*input_path(task))
        mr_account_warn(mr_context_of(task)->account, MR__WARNING__KIND__NOT_UTF8,
                        "%s is not UTF-8 text, so some of its words are cut apart; name its "
                        "encoding, as in --encoding windows-1252",
                        input_path(task));
    return found;
}

static mr_bytes header(mr_task *task) {
    mr_context *context = mr_context_of(task);
    return context->input.format.header && *context->input.path ? context->input.fields.header
                                                                : MR_NO_VALUE;
}

static bool maps_chunks(mr_task *task) {
    return mr_context_of(task)->input.gets_chunks;
}

static uint32_t input_number(mr_task *task) {
    return mr_context_of(task)->account->input;
}

static int part_number(mr_task *task) {
    const mr_context *context = mr_context_of(task);
    const mr_assignment *assignment = context->account->assignment;
    bool writes_part = mr_account_is_for_task(context->account) && !context->account->fills_side &&
                       mr_job_writes_parts(context->account->job, assignment->phase);
    return writes_part ? (int)assignment->task : -1;
}

static int temporary_file(mr_task *task, int *descriptor) {
    mr_context *context = mr_context_of(task);
    mr_file file;
    *descriptor = -1;
    if (context->err->code != MR_OK ||
        mr_file_open_temporary(&file, mr_job_spill_folder(context->account->job), context->err) !=
            MR_OK)
        return (int)context->err->code;
    *descriptor = file.fd;
    free(file.path);
    return 0;
}

static const struct mr_calls CALLS = {
    .size = sizeof CALLS,
    .emit = emit,
    .emit_int = emit_int,
    .values_next = mr_groups_next_value,
    .fail = fail,
    .input_path = input_path,
    .param = param,
    .count = count,
    .split_words = split_words,
    .fields = mr_call_fields,
    .header = header,
    .maps_chunks = maps_chunks,
    .values_key = mr_groups_whole_key,
    .input_number = input_number,
    .part_number = part_number,
    .position = mr_call_position,
    .choice_param = mr_call_choice_param,
    .field_param = mr_call_field_param,
    .field = mr_call_field,
    .cut_row = mr_call_cut_row,
    .cut_header = mr_call_cut_header,
    .order_key = mr_call_order_key,
    .temporary_file = temporary_file,
    .emit_to = emit_to,
    .emit_each = emit_each,
    .use_field = mr_call_use_field,
    .use_key = mr_call_use_key,
    .key_names = mr_call_key_names,
    .column_title = mr_call_column_title,
    .cells = mr_call_cells,
    .make_key = mr_call_make_key,
    .key_cells = mr_call_key_cells,
    .emit_rows = emit_rows,
    .blame_row = blame_row,
    .order_row = mr_call_order_row,
    .find_column = mr_call_find_column,
    .reference = mr_call_reference,
    .dereference = mr_call_dereference,
    .side_state = mr_call_side_state,
    .look_up = mr_call_look_up,
    .find_keys = mr_call_find_keys,
    .row_position = mr_call_row_position,
    .input_table = mr_call_input_table,
    .set_titles = mr_call_set_titles,
    .declare_numbers = mr_call_declare_numbers,
    .declare_copy = mr_call_declare_copy,
    .emit_cells = mr_call_emit_cells,
    .format_cells = mr_call_format_cells,
    .read_number = mr_call_read_number,
    .format_number = mr_call_format_number,
    .use_statistic = mr_call_use_statistic,
    .use_aggregate = mr_call_use_aggregate,
    .aggregate_rows = mr_call_aggregate_rows,
    .aggregate_values = mr_call_aggregate_values,
};

void mr_context_start(mr_context *context, const mr_app *app, mr_account *account) {
    *context = (mr_context){.task = {.calls = &CALLS},
                            .app = app,
                            .account = account,
                            .err = &account->error,
                            .progress = account->progress,
                            .may_skip = account->skips.allowed > 0,
                            .to = {.sink = &mr_null_sink}};
    mr_app_input *input = &context->input;
    input->format = mr_format_spec_for(account->job->format, app->input);
    input->wants_chunks =
        app->input == MR_INPUT_CHUNKS && mr_format_of(&input->format)->allows_chunks;
    input->gets_chunks = input->wants_chunks;
    input->path = "";
    input->fields = (mr_field_finder){.format = &input->format, .path = "", .header = mr_str("")};
    input->cutter.finder = input->fields;
}

void mr_context_direct(mr_context *context, mr_emit_target to) {
    assert(!to.table || to.sink == &to.table->sink);
    const mr_fold fold = context->app->fold;
    context->to = to;
    context->number_table = fold && fold != MR_FOLD_COUNT ? to.table : NULL;
}

void mr_context_free(mr_context *context) {
    mr_aggregation_free(context->aggregates.all);
    mr_field_finder_free(&context->input.fields);
    mr_field_finder_free(&context->input.titles);
    mr_buffer_free(&context->input.cleaned);
    mr_cell_calls_free(&context->input);
    mr_app_rows_free(&context->rows);
    mr_app_records_free(&context->records);
}

/* Where records may be skipped, the batch stays the place. It is then mapped again in batches of
 * one, which skip their bad records as they meet them. */
void mr_context_blame_row(mr_context *context, size_t row) {
    const mr_row_cutter *cutter = &context->input.cutter;
    if (!context->input.is_in_batch || row >= cutter->rows.count || context->may_skip) return;
    context->progress->offset = cutter->offsets[row];
    context->progress->in_chunk = false;
}

mr_status mr_context_blame_callback(mr_context *context, int returned) {
    if (context->err->code != MR_OK) return context->err->code;
    if (mr_errno_blames_machine(errno)) context->progress->blames_machine = true;
    return mr_error_set(context->err, MR_APP_FAILED,
                        "the callback returned %d without saying why through mr_fail", returned);
}
