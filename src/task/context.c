#include "task/context.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/scan.h"
#include "format/framing.h"
#include "job/output_names.h"
#include "task/calls.h"
#include "task/groups.h"

#include <stdio.h>
#include <stdlib.h>

/* For what runs before the job. */
static const mr_assignment NO_TASK = MR__ASSIGNMENT__INIT;

static mr_context *context_of(mr_task *task) {
    return (mr_context *)task;
}

static int refuse_record(mr_context *context, mr_bytes key, mr_bytes value) {
    if (context->error.code != MR_OK) return (int)context->error.code;
    return (int)mr_error_set(&context->error, MR_APP_FAILED,
                             "a key of %zu bytes with a value of %zu exceeds the limit of 1 GiB on "
                             "one record",
                             key.size, value.size);
}

static int emit(mr_task *task, mr_bytes key, mr_bytes value) {
    mr_context *context = context_of(task);
    if (!value.data) value.size = 0;
    if (MR_UNLIKELY(context->error.code != MR_OK || key.size > MR_MAX_RECORD_SIZE ||
                    value.size > MR_MAX_RECORD_SIZE - key.size))
        return refuse_record(context, key, value);
    mr_status status = context->sink->put(context->sink, key, value, &context->error);
    context->emitted += status == MR_OK;
    return (int)status;
}

/* Out of line, so that the fast path below needs no stack frame. */
__attribute__((noinline)) static int emit_int_as_text(mr_task *task, mr_bytes key, int64_t value) {
    mr_number_text room;
    return emit(task, key, mr_decimal_format((mr_decimal){value, 0}, &room));
}

static int emit_int(mr_task *task, mr_bytes key, int64_t value) {
    mr_context *context = context_of(task);
    if (MR_UNLIKELY(!context->folder || context->error.code != MR_OK || key.size > MR_MIB))
        return emit_int_as_text(task, key, value);
    context->emitted++;
    return (int)mr_fold_table_add(context->folder, key, (mr_decimal){value, 0}, &context->error);
}

static int emit_each(mr_task *task, const mr_bytes *keys, size_t count, mr_bytes value) {
    mr_context *context = context_of(task);
    size_t sizes = value.size;
    for (size_t i = 0; i < count; i++) sizes |= keys[i].size;
    if (MR_LIKELY(context->table && context->error.code == MR_OK && value.data && sizes < MR_MIB)) {
        context->emitted += count;
        return (int)mr_fold_table_put_each(context->table, keys, count, value, &context->error);
    }
    for (size_t i = 0; i < count; i++) emit(task, keys[i], value);
    return (int)context->error.code;
}

/* Misuse is MR_BAD_INPUT, so that no record is skipped for it. */
static int emit_to(mr_task *task, const char *output, mr_bytes key, mr_bytes value) {
    mr_context *context = context_of(task);
    const mr_job *job = context->job;
    mr_error *err = &context->error;
    if (err->code != MR_OK || context->assignment == &NO_TASK) return (int)err->code;
    if (context->progress->stage == MR__STAGE__IN_COMBINE ||
        context->progress->stage == MR__STAGE__IN_PARTITION)
        return (int)mr_error_set(
            err, MR_BAD_INPUT,
            "combine and partition run any number of times, so they cannot call mr_emit_to");
    context->counted++;
    for (size_t i = 0; output && i < job->n_named_outputs; i++)
        if (strcmp(output, job->named_outputs[i]) == 0)
            return (int)mr_named_outputs_put(&context->named, i, key, value, err);
    return (int)mr_output_name_refuse(job, mr_str(output ? output : ""), MR_BAD_INPUT, err);
}

MR_PRINTF(2, 0) static int fail(mr_task *task, const char *format, va_list arguments) {
    mr_error *err = &context_of(task)->error;
    if (err->code == MR_OK) {
        vsnprintf(err->message, sizeof err->message, format, arguments);
        err->code = MR_APP_FAILED;
    }
    return (int)err->code;
}

static const char *input_path(mr_task *task) {
    return context_of(task)->input_path;
}

static const char *param(mr_task *task, const char *name) {
    return mr_job_param(context_of(task)->job, name);
}

static int count(mr_task *task, const char *name, int64_t amount) {
    mr_context *context = context_of(task);
    if (context->error.code != MR_OK) return (int)context->error.code;
    if (!name || !*name || strlen(name) > MR_MAX_COUNTER_NAME)
        return mr_fail(task, "a counter's name must have 1 to %d bytes, unlike %s",
                       MR_MAX_COUNTER_NAME, mr_quote(mr_str(name)).text);
    context->counted++;
    mr_counters_add(&context->counters, name, amount);
    if (context->counters.count > MR_MAX_COUNTERS)
        return mr_fail(task, "the counter %s exceeds the limit of %d counters in one task",
                       mr_quote(mr_str(name)).text, MR_MAX_COUNTERS);
    return 0;
}

static size_t split_words(mr_task *task, mr_bytes *text, mr_bytes *words, size_t capacity) {
    bool invalid = false;
    size_t found = mr_scan_words(text, words, capacity, &invalid);
    if (MR_UNLIKELY(invalid) && *input_path(task))
        mr_context_warn(context_of(task), MR__WARNING__KIND__NOT_UTF8,
                        "%s is not UTF-8 text, so some of its words are cut apart; name its "
                        "encoding, as in --encoding windows-1252",
                        input_path(task));
    return found;
}

static mr_bytes header(mr_task *task) {
    mr_context *context = context_of(task);
    return context->format.header && *context->input_path ? context->fields.header : MR_NO_VALUE;
}

static bool maps_chunks(mr_task *task) {
    return mr_context_maps_chunks(context_of(task));
}

static uint32_t input_number(mr_task *task) {
    return context_of(task)->input_number;
}

static int part_number(mr_task *task) {
    const mr_context *context = context_of(task);
    const mr_assignment *assignment = context->assignment;
    bool writes_part =
        assignment != &NO_TASK && mr_job_writes_parts(context->job, assignment->phase);
    return writes_part ? (int)assignment->task : -1;
}

static int temporary_file(mr_task *task, int *descriptor) {
    mr_context *context = context_of(task);
    mr_file file;
    *descriptor = -1;
    if (context->error.code != MR_OK ||
        mr_file_open_temporary(&file, mr_job_spill_folder(context->job), &context->error) != MR_OK)
        return (int)context->error.code;
    *descriptor = file.fd;
    free(file.path);
    return 0;
}

const struct mr_calls mr_engine_calls = {
    .size = sizeof mr_engine_calls,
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
};

static mr_status discard(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    return MR_OK;
}

mr_sink mr_null_sink = {discard};

void mr_context_start(mr_context *context, const mr_job *job, const mr_app *app,
                      mr_progress *progress) {
    *progress = (mr_progress){0};
    *context = (mr_context){.task = {&mr_engine_calls, NULL},
                            .job = job,
                            .app = app,
                            .assignment = &NO_TASK,
                            .progress = progress,
                            .format = mr_format_for(job->format, app->input),
                            .decoder_memory = UINT64_MAX,
                            .sink = &mr_null_sink,
                            .input_path = ""};
    context->fields = (mr_field_finder){&context->format, "", mr_str("")};
}

void mr_context_free(mr_context *context) {
    free(context->shares);
    mr_counters_free(&context->counters);
    mr_skips_free(&context->skips);
    mr_field_finder_free(&context->fields);
    mr_field_finder_free(&context->titles);
    mr_buffer_free(&context->order_key);
    mr_file_close(&context->log);
    mr_messages_free(context->warnings, context->warning_count);
    mr_message_free(context->upload);
    mr_named_outputs_free(&context->named);
    mr_message_free(context->load);
}

void mr_context_warn(mr_context *context, Mr__Warning__Kind kind, const char *format, ...) {
    for (size_t i = 0; i < context->warning_count; i++)
        if (context->warnings[i]->kind == kind) return;
    char text[sizeof context->error.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    mr_warning warning = MR__WARNING__INIT;
    warning.kind = kind;
    warning.text = text;
    MR_PUSH(context->warnings, context->warning_count, mr_message_copy(&warning));
}

mr_status mr_context_blame_callback(mr_context *context, int returned) {
    if (context->error.code != MR_OK) return context->error.code;
    return mr_error_set(&context->error, MR_APP_FAILED,
                        "the callback returned %d without saying why through mr_fail", returned);
}

static mr_status call_hook(mr_context *context, mr_stage stage, int (*hook)(mr_task *)) {
    if (!hook) return context->error.code;
    bool failed_before = context->error.code != MR_OK;
    if (!failed_before) context->progress->stage = stage;
    MR_TRY(mr_context_check(context, hook(&context->task)));
    context->progress->stage = MR__STAGE__IN_ENGINE;
    return MR_OK;
}

mr_status mr_context_setup(mr_context *context) {
    MR_TRY(call_hook(context, MR__STAGE__IN_SETUP, context->app->setup));
    context->needs_teardown = true;
    return MR_OK;
}

mr_status mr_context_teardown(mr_context *context) {
    if (!context->needs_teardown) return context->error.code;
    context->needs_teardown = false;
    return call_hook(context, MR__STAGE__IN_TEARDOWN, context->app->teardown);
}
