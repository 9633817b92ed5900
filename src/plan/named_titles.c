#include "plan/named_titles.h"

#include "base/text.h"
#include "format/fields.h"
#include "plan/round_inputs.h"
#include "plan/step_graph.h"

#include <stdlib.h>

static bool is_number(const char *name) {
    return !name[strspn(name, "0123456789,")];
}

/* An app with several inputs, such as join, may take a column from any of them. */
static void name_for_later(mr_step *step, const mr_named_title *title) {
    mr_description *code = step->app_stages[0];
    if (mr_step_last_app(step)->passes_rows) {
        mr_description_name_title(code, 0, title->name, title->may_be_elsewhere);
    } else if (!code->app->mapper_per_input && !is_number(title->name)) {
        for (uint32_t input = 0; input < code->app->inputs; input++)
            mr_description_name_title(code, input, title->name, true);
    }
}

static void trace_from_reader(mr_step *step, const mr_step *reader, bool converts_result) {
    const mr_description *code = reader->app_stages[0];
    for (uint32_t i = 0; i < reader->inputs.count; i++) {
        const mr_step_input *read = &reader->inputs.items[i];
        if (read->argument || read->step != step->number) continue;
        const uint32_t input = mr_input_of_argument(reader->settings, code->app, i);
        for (size_t at = 0; at < code->format.n_named_titles; at++)
            if (code->format.named_titles[at]->input == input)
                name_for_later(step, code->format.named_titles[at]);
        if (converts_result && code->format.by_suffix && mr_step_last_app(step)->passes_rows)
            mr_description_read_tables(step->app_stages[0]);
    }
}

static void name_partitions(mr_step *step, const char *key) {
    mr_named_title title = MR__NAMED_TITLE__INIT;
    title.name = (char *)key;
    title.may_be_elsewhere = step->app_stages[0]->app->inputs > 0;
    name_for_later(step, &title);
}

void mr_trace_titles(mr_steps *steps, uint32_t number) {
    mr_step *step = &steps->items[number];
    const mr_settings *settings = steps->site->settings;
    const bool converts_result =
        settings->output_format != MR__FRAMING__AS_APP || settings->partition_by;
    if (settings->partition_by && number + 1 == steps->count)
        name_partitions(step, settings->partition_by);
    for (uint32_t later = number + 1; later < steps->count; later++)
        trace_from_reader(step, &steps->items[later], converts_result);
    if (converts_result && number + 1 == steps->count && mr_step_last_app(step)->passes_rows)
        mr_description_read_tables(step->app_stages[0]);
}

bool mr_step_awaits_titles(const mr_steps *steps, const mr_step *step) {
    const mr_format_spec *format = &step->app_stages[0]->format;
    bool names_title = false;
    for (size_t i = 0; i < format->n_named_titles; i++) {
        const char *name = format->named_titles[i]->name;
        if (*name != '.' && !is_number(name)) names_title = true;
    }
    for (size_t i = 0; names_title && i < step->inputs.count; i++) {
        const mr_step *writer = &steps->items[step->inputs.items[i].step];
        if (step->inputs.items[i].argument) return true;
        if (!mr_step_last_app(writer)->prints_totals) return true;
    }
    return false;
}

/* `text` is one field, or several with commas between. */
static mr_status find_titles(mr_field_finder *finder, const char *text, mr_error *err) {
    if (mr_resolve_fields(finder, &text, 1, mr_str(""), err) == MR_OK) return MR_OK;
    if (strpbrk(text, "\"=")) return MR_OK; /* Only the app can take it apart. */
    mr_status status = MR_OK;
    for (const char *at = text; status == MR_OK && *at; at += *at == ',') {
        const char *end = at + strcspn(at, ",");
        const mr_bytes trimmed = mr_trimmed(mr_bytes_between(at, end));
        char *name = mr_strndup(trimmed.data, trimmed.size);
        status = mr_resolve_fields(finder, (const char *const *)&name, 1, mr_str(""), err);
        free(name);
        at = end;
    }
    return status;
}

static mr_status check_reader_titles(const mr_step *reader, uint32_t writer,
                                     mr_field_finder *finder, mr_error *err) {
    const mr_description *code = reader->app_stages[0];
    for (uint32_t i = 0; code->app->is_builtin && i < reader->inputs.count; i++) {
        const mr_step_input *read = &reader->inputs.items[i];
        if (read->argument || read->step != writer) continue;
        const uint32_t input = mr_input_of_argument(reader->settings, code->app, i);
        for (size_t at = 0; at < code->format.n_named_titles; at++) {
            const mr_named_title *title = code->format.named_titles[at];
            if (title->input == input && !title->may_be_elsewhere)
                MR_TRY(find_titles(finder, title->name, err));
        }
    }
    return MR_OK;
}

mr_status mr_check_later_titles(const mr_steps *steps, mr_round_id id, const mr_shape *shape,
                                mr_error *err) {
    const mr_app_info *app = mr_round_description(steps, id)->app;
    if (!app->is_builtin || app->has_next || mr_shape_title_row(shape).size == 0 ||
        !shape->format || mr_round_handover(steps, id) != MR_HANDED_AS_RECORDS)
        return MR_OK;
    mr_field_finder finder = {
        .format = shape->format, .path = "its output", .header = mr_shape_title_row(shape)};
    mr_status status = MR_OK;
    for (uint32_t later = id.step + 1; status == MR_OK && later < steps->count; later++) {
        status = check_reader_titles(&steps->items[later], id.step, &finder, err);
        if (status != MR_OK) mr_wrap(err, "for step %u", later + 1);
    }
    mr_field_finder_free(&finder);
    return status;
}
