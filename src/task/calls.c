#include "task/calls.h"

#include "base/log.h"
#include "shuffle/key_fields.h"

#include <ctype.h>

static mr_context *context_of(mr_task *task) {
    return (mr_context *)task;
}

/* The first failure is the one to report. */
static int failure(const mr_context *context) {
    return (int)context->error.code;
}

static mr_bytes or_empty(mr_bytes bytes) {
    return bytes.data ? bytes : mr_str("");
}

static int refuse_choice(mr_context *context, const char *name, const char *choices,
                         const mr_nearest *nearest) {
    mr_error *err = &context->error;
    mr_error_set(err, MR_APP_FAILED, "-p %s=%s: the choices are ", name,
                 mr_quote(nearest->typed).text);
    for (const char *at = choices; *at; at += *at == ',') {
        mr_error_append(err, "%s%.*s", at == choices ? "" : ", ", (int)strcspn(at, ",|"), at);
        at += strcspn(at, ",");
    }
    return (int)mr_nearest_suggest(nearest, err);
}

int mr_call_choice_param(mr_task *task, const char *name, const char *choices, int *choice) {
    mr_context *context = context_of(task);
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
    mr_context *context = context_of(task);
    *field = mr_param(task, name);
    if (failure(context) || !*field) return failure(context);
    context->names_fields = true;
    /* A word is judged in the preview, where the input can show which option was forgotten. */
    if (!context->preview.data && **field != '.' && !isdigit((unsigned char)**field)) return 0;
    return (int)mr_check_field(&context->fields, *field, context->preview, &context->error);
}

/* How many digits, and then those, in base 64: a longer number sorts after a shorter one. */
static char *put_sortable(char *to, uint64_t number) {
    int digits = number ? (64 - __builtin_clzll(number) + 5) / 6 : 0;
    *to++ = (char)('0' + digits);
    while (digits-- > 0) *to++ = (char)('0' + (number >> 6 * digits & 63));
    return to;
}

mr_bytes mr_call_position(mr_task *task) {
    mr_context *context = context_of(task);
    if (!(context->app->flags & MR_USES_POSITION) || !*context->input_path) {
        mr_fail(task, "mr_position is for the map of an app that has the flag MR_USES_POSITION");
        return mr_str("");
    }
    char *end = put_sortable(context->position, context->file_index);
    return mr_bytes_between(context->position, put_sortable(end, context->progress->offset));
}

int mr_call_fields(mr_task *task, mr_bytes record, const char *const *names, mr_bytes *fields,
                   size_t count) {
    mr_context *context = context_of(task);
    if (failure(context)) return failure(context);
    if (count > MR_MAX_FIELDS)
        return mr_fail(task, "mr_fields finds at most %d fields", MR_MAX_FIELDS);
    return (int)mr_find_fields(&context->fields, or_empty(record), names, fields, count,
                               &context->error);
}

int mr_call_field(mr_task *task, mr_bytes record, const char *name, mr_bytes *field) {
    mr_context *context = context_of(task);
    if (failure(context)) return failure(context);
    return (int)mr_find_field(&context->fields, or_empty(record), name, field, &context->error);
}

int mr_call_cut_row(mr_task *task, mr_bytes record, const char *name, mr_row *row) {
    mr_context *context = context_of(task);
    if (failure(context)) return failure(context);
    mr_field_finder *finder = &context->fields;
    if (finder->count == 0 && context->format.header)
        MR_TRY(mr_check_titles(finder, mr_job_header(context->job, context->input_number),
                               &context->error));
    return (int)mr_find_row(finder, or_empty(record), name, row, &context->error);
}

int mr_call_cut_header(mr_task *task, uint32_t input, const char *name, mr_row *row) {
    mr_context *context = context_of(task);
    if (failure(context)) return failure(context);
    if (input >= context->app->inputs)
        return mr_fail(task, "mr_cut_header: the app's .inputs has no number %u", input);
    mr_field_finder *finder = &context->titles;
    mr_field_finder_free(finder);
    *finder = (mr_field_finder){&context->format, "the input", mr_job_header(context->job, input)};
    return (int)mr_find_titles(finder, name, row, &context->error);
}

int mr_call_order_key(mr_task *task, const mr_bytes *fields, const int *orders, size_t count,
                      mr_bytes *key) {
    mr_context *context = context_of(task);
    context->order_key.size = 0;
    for (size_t i = 0; i < count; i++)
        if (!mr_field_order_encode(or_empty(fields[i]), orders[i], &context->order_key))
            mr_fail(task, "%s is not a number", mr_quote(fields[i]).text);
    *key = mr_buffer_bytes(&context->order_key);
    return failure(context);
}
