#include "plan/step_graph.h"

#include "base/log.h"
#include "base/nearest.h"
#include "format/format.h"

#include <stdlib.h>

static bool is_number(const char *text) {
    return *text && text[strspn(text, "0123456789")] == '\0';
}

/* Returns the count of steps if none has this name or number. */
static size_t find_step(const mr_settings *settings, const char *name) {
    if (is_number(name)) return MR_MIN(strtoul(name, NULL, 10) - 1, settings->step_count);
    size_t i = 0;
    while (i < settings->step_count &&
           !(settings->steps[i].name && strcmp(settings->steps[i].name, name) == 0))
        i++;
    return i;
}

static mr_status find_earlier_step(const mr_settings *settings, uint32_t reader,
                                   const char *argument, uint32_t *out, mr_error *err) {
    const char *name = argument + strlen(MR_STEP_PREFIX);
    *out = (uint32_t)find_step(settings, name);
    if (*out < reader) return MR_OK;
    if (*out < settings->step_count)
        return mr_error_set(err, MR_USAGE, "%s is not an earlier step, so this one cannot read it",
                            argument);
    mr_error_set(err, MR_USAGE,
                 "%s is neither a file nor a step; give an earlier step's number, or the name that "
                 "--as gave it",
                 argument);
    mr_nearest nearest = {mr_str(name)};
    for (uint32_t i = 0; i < reader; i++)
        if (settings->steps[i].name) mr_nearest_offer(&nearest, mr_str(settings->steps[i].name));
    return mr_nearest_suggest(&nearest, err);
}

static mr_status check_name(const mr_settings *settings, uint32_t number, mr_error *err) {
    const char *name = settings->steps[number].name;
    if (!name) return MR_OK;
    if (is_number(name))
        return mr_error_set(err, MR_USAGE, "--as %s would read as a step's number; give a word",
                            name);
    size_t first = find_step(settings, name);
    if (first == number) return MR_OK;
    return mr_error_set(err, MR_USAGE, "--as: step %zu is already called %s", first + 1, name);
}

mr_status mr_step_resolve_inputs(const mr_settings *settings, uint32_t number, mr_step_inputs *out,
                                 mr_error *err) {
    const mr_step_settings *step = &settings->steps[number];
    assert(number > 0 || !step->reads_previous);
    *out = (mr_step_inputs){0};
    MR_TRY(check_name(settings, number, err));
    if (step->reads_previous) MR_PUSH(out->items, out->count, (mr_step_input){.step = number - 1});
    for (size_t i = 0; i < step->inputs.count; i++) {
        char *argument = step->inputs.items[i];
        mr_step_input input = {.argument = argument};
        if (!settings->dialect.inputs_are_files && mr_names_a_step(argument)) {
            input.argument = NULL;
            MR_TRY(find_earlier_step(settings, number, argument, &input.step, err));
        }
        MR_PUSH(out->items, out->count, input);
    }
    return MR_OK;
}

static bool is_read_after(const mr_steps *steps, uint32_t step, uint32_t after) {
    for (uint32_t reader = after + 1; reader < steps->count; reader++)
        if (mr_step_inputs_include(steps->items[reader].inputs, step)) return true;
    return false;
}

static bool is_used(const mr_steps *steps, const mr_step *step) {
    for (size_t i = 0; i < step->stage_count; i++)
        if (step->stages[i]->job.n_named_outputs > 0) return true;
    for (uint32_t later = step->number + 1; later < steps->count; later++)
        if (steps->items[later].settings->passed.count > 0) return true;
    return is_read_after(steps, step->number, step->number);
}

mr_status mr_steps_check_all_are_used(const mr_steps *steps, mr_error *err) {
    for (uint32_t i = 0; i + 1 < steps->count; i++)
        if (!is_used(steps, &steps->items[i]))
            return mr_error_set(err, MR_USAGE,
                                "nothing reads step %u, and only the last step is published; give "
                                "a later step the input " MR_STEP_PREFIX "%u",
                                i + 1, i + 1);
    return MR_OK;
}

static bool ends_turn(const mr_step *step, mr_round_id id) {
    return id.app_stage + 1 == step->stage_count;
}

static bool is_last_turn(const mr_step *step, mr_round_id id) {
    return id.turn + 1 >= mr_step_most_turns(step->settings);
}

static bool may_end_step(const mr_step *step, mr_round_id id) {
    return ends_turn(step, id) && (is_last_turn(step, id) || step->settings->until);
}

bool mr_round_may_be_last(const mr_steps *steps, mr_round_id id) {
    return id.step + 1 == steps->count && may_end_step(&steps->items[id.step], id);
}

/* Whether the options say how to cut text into records, rather than what a record holds. */
static bool cuts_text(const mr_format_spec *format) {
    const mr_record_format *kind = mr_record_format_of(format);
    return format->skip_rows > 0 || *format->decode || *format->encoding ||
           !(kind->is_lines || mr_format_quotes_fields(format));
}

/* Reading options are meant for a step's own files. If it has none, they can only be meant for the
 * earlier step's output, which must then be the text that they describe. */
static bool needs_text(const mr_step *writer, const mr_step *reader, uint32_t app_stage) {
    const mr_description *code = reader->stages[app_stage];
    bool has_files = app_stage == 0 && mr_step_inputs_name_files(reader->inputs);
    if (mr_format_is_per_file(&code->format) || code->app->map_needs_path) return true;
    if (code->format.header && (!has_files || writer->settings->format.header)) return true;
    return !has_files && cuts_text(&code->format);
}

static bool later_step_needs_text(const mr_steps *steps, const mr_step *writer) {
    for (uint32_t i = writer->number + 1; i < steps->count; i++) {
        const mr_step *reader = &steps->items[i];
        if (mr_step_inputs_include(reader->inputs, writer->number) && needs_text(writer, reader, 0))
            return true;
    }
    return false;
}

mr_handover mr_round_handover(const mr_steps *steps, mr_round_id id) {
    const mr_step *step = &steps->items[id.step];
    if (mr_round_may_be_last(steps, id) && is_last_turn(step, id)) return MR_NOT_HANDED_OVER;
    const mr_app_info *app = step->stages[id.app_stage]->app;
    bool as_text = app->map_prints_text || app->reduce_prints_text;
    if (!ends_turn(step, id))
        as_text |= needs_text(step, step, id.app_stage + 1);
    else if (!is_last_turn(step, id))
        as_text |= needs_text(step, step, 0);
    if (may_end_step(step, id)) as_text |= later_step_needs_text(steps, step);
    return as_text ? MR_HANDED_AS_TEXT : MR_HANDED_AS_RECORDS;
}

static bool round_reads(const mr_steps *steps, mr_round_id id, uint32_t step) {
    mr_step_inputs inputs = mr_round_inputs(&steps->items[id.step], id);
    bool reads = mr_step_inputs_include(inputs, step);
    free(inputs.items);
    return reads;
}

bool mr_output_is_needed(const mr_steps *steps, uint32_t step, mr_round_id next) {
    assert(step <= next.step && next.step < steps->count);
    if (round_reads(steps, next, step)) return true;
    if (step == next.step) return false;
    const mr_round_id next_turn = {.step = next.step, .turn = next.turn + 1};
    if (!is_last_turn(&steps->items[next.step], next) && round_reads(steps, next_turn, step))
        return true;
    return is_read_after(steps, step, next.step);
}
