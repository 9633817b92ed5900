#include "runtime/c/field_calls.h"

#include "base/log.h"
#include "runtime/c/cell_calls.h"
#include "shuffle/key_fields.h"

/* The first failure is the one to report. */
static int failure(const mr_context *context) {
    return (int)context->err->code;
}

static mr_bytes or_empty(mr_bytes bytes) {
    return bytes.data ? bytes : mr_str("");
}

static int refuse_choice(mr_context *context, const char *name, const char *choices,
                         const mr_nearest *nearest) {
    mr_error *err = context->err;
    mr_error_set(err, MR_APP_FAILED, "-p %s=%s: the choices are ", name,
                 mr_quote(nearest->typed).text);
    for (const char *at = choices; *at; at += *at == ',') {
        mr_error_append(err, "%s%.*s", at == choices ? "" : ", ", (int)strcspn(at, ",|"), at);
        at += strcspn(at, ",");
    }
    return (int)mr_nearest_suggest(nearest, err);
}

int mr_call_choice_param(mr_task *task, const char *name, const char *choices, int *choice) {
    mr_context *context = mr_context_of(task);
    mr_nearest nearest = {mr_str(mr_param(task, name))};
    *choice = 0;
    if (failure(context) || !nearest.typed.data) return failure(context);
    for (const char *at = choices; *at; at += *at != '\0') {
        mr_bytes word = {at, strcspn(at, ",|")};
        if (mr_bytes_equal(word, nearest.typed)) return 0;
        mr_nearest_offer(&nearest, word);
        at += word.size;
        *choice += *at == ',';
    }
    *choice = 0;
    return refuse_choice(context, name, choices, &nearest);
}

int mr_call_field_param(mr_task *task, const char *name, const char **field) {
    mr_context *context = mr_context_of(task);
    *field = mr_param(task, name);
    if (failure(context) || !*field) return failure(context);
    mr_note_named(&context->input, *field);
    return (int)mr_judge_field(context, *field);
}

/* How many digits, and then those, in base 64: a longer number sorts after a shorter one. */
static char *put_sortable(char *to, uint64_t number) {
    int digits = number ? (64 - __builtin_clzll(number) + 5) / 6 : 0;
    *to++ = (char)('0' + digits);
    while (digits-- > 0) *to++ = (char)('0' + (number >> 6 * digits & 63));
    return to;
}

static mr_bytes position_of(mr_context *context, uint64_t offset) {
    if (!(context->app->flags & MR_USES_POSITION) || !*context->input.path) {
        mr_fail(&context->task,
                "mr_position is for the map of an app that has the flag MR_USES_POSITION");
        return mr_str("");
    }
    const mr_input_file *file = context->input.reader->input;
    char *end = put_sortable(context->position, file->index);
    end = put_sortable(end, file->base_offset + offset);
    return mr_bytes_between(context->position, end);
}

mr_bytes mr_call_position(mr_task *task) {
    mr_context *context = mr_context_of(task);
    if (context->input.is_in_batch) mr_fail(task, "in map_rows, call mr_row_position");
    return position_of(context, context->progress->offset);
}

mr_bytes mr_call_row_position(mr_task *task, size_t row) {
    mr_context *context = mr_context_of(task);
    const mr_row_cutter *cutter = &context->input.cutter;
    if (context->input.is_in_batch && row < cutter->rows.count)
        return position_of(context, cutter->offsets[row]);
    mr_fail(task, "mr_row_position is for a row of the batch that map_rows was given");
    return mr_str("");
}

int mr_call_fields(mr_task *task, mr_bytes record, const char *const *names, mr_bytes *fields,
                   size_t count) {
    mr_context *context = mr_context_of(task);
    if (failure(context)) return failure(context);
    if (count > MR_MAX_FIELDS)
        return mr_fail(task, "mr_fields finds at most %d fields", MR_MAX_FIELDS);
    if (!names && context->app->map_rows)
        context->input.fields.pair = mr_row_cutter_pair(&context->input.cutter, record);
    return (int)mr_find_fields(&context->input.fields, or_empty(record), names, fields, count,
                               context->err);
}

int mr_call_field(mr_task *task, mr_bytes record, const char *name, mr_bytes *field) {
    mr_context *context = mr_context_of(task);
    if (failure(context)) return failure(context);
    return (int)mr_find_field(&context->input.fields, or_empty(record), name, field, context->err);
}

int mr_call_cut_row(mr_task *task, mr_bytes record, const char *name, mr_row *row) {
    mr_context *context = mr_context_of(task);
    if (failure(context)) return failure(context);
    mr_field_finder *finder = &context->input.fields;
    const mr_account *account = context->account;
    if (finder->count == 0 && context->input.format.header &&
        mr_check_titles(finder, mr_job_header(account->job, account->input), context->err) != MR_OK)
        return failure(context);
    return (int)mr_find_row(finder, or_empty(record), name, row, context->err);
}

int mr_call_cut_header(mr_task *task, uint32_t input, const char *name, mr_row *row) {
    mr_context *context = mr_context_of(task);
    if (failure(context)) return failure(context);
    if (input >= context->app->inputs)
        return mr_fail(task, "mr_cut_header: the app's .inputs has no number %u", input);
    mr_field_finder *finder = &context->input.titles;
    mr_field_finder_free(finder);
    *finder = (mr_field_finder){.format = &context->input.format,
                                .path = "the input",
                                .header = mr_job_header(context->account->job, input)};
    return (int)mr_find_titles(finder, name, row, context->err);
}

int mr_call_order_key(mr_task *task, const mr_bytes *fields, const int *orders, size_t count,
                      mr_bytes *key) {
    mr_context *context = mr_context_of(task);
    context->records.order_key.size = 0;
    for (size_t i = 0; i < count; i++)
        if (!mr_field_order_encode(or_empty(fields[i]), orders[i], &context->records.order_key))
            mr_fail(task, "%s is not a number", mr_quote(fields[i]).text);
    *key = mr_buffer_bytes(&context->records.order_key);
    return failure(context);
}
