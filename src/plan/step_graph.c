#include "plan/step_graph.h"

#include "base/log.h"
#include "base/nearest.h"
#include "format/format.h"
#include "job/output_names.h"
#include "runtime/command/commands.h"

#include <stdlib.h>

static mr_status find_earlier_step(const mr_settings *settings, uint32_t reader,
                                   const char *argument, uint32_t *out, mr_error *err) {
    const char *name = argument + strlen(MR_STEP_PREFIX);
    *out = (uint32_t)mr_find_step(settings, name);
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
    if (mr_is_step_number(name))
        return mr_error_set(err, MR_USAGE, "--as %s would read as a step's number; give a word",
                            name);
    size_t first = mr_find_step(settings, name);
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

static bool names_output_folder(const mr_job *job) {
    if (!job->commands) return false;
    const mr_command_list list = mr_commands_list(job->commands);
    bool names_it = false;
    for (size_t i = 0; i < list.count; i++)
        if (strstr(list.items[i]->text, MR_OUTPUT_DIR_VARIABLE)) names_it = true;
    free(list.items);
    return names_it;
}

static bool is_used(const mr_steps *steps, const mr_step *step) {
    for (size_t i = 0; i < step->app_stage_count; i++)
        if (step->app_stages[i]->job.n_named_outputs > 0 ||
            names_output_folder(&step->app_stages[i]->job))
            return true;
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
    return id.app_stage + 1 == step->app_stage_count;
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

/* Whether a reader's options say how to cut the writer's text into other records. Those that a
 * built-in's reader repeats were meant for the files that it read. */
static bool cuts_text(const mr_format_spec *format, const mr_step *writer) {
    const mr_description *first = writer->app_stages[0];
    const mr_format *kind = mr_format_of(format);
    const bool has_fields =
        kind->is_lines || kind->part_suffix || (kind->holds_json && !kind->view);
    const bool is_repeated = format->framing == first->format.framing &&
                             format->size == first->format.size &&
                             mr_step_last_app(writer)->passes_rows;
    if (!has_fields && !is_repeated) return true;
    return !first->app->is_builtin &&
           (format->skip_rows > 0 || *format->decode || *format->encoding);
}

/* Whether programs do the work, which read and print text. */
static bool runs_programs(const mr_description *code) {
    return code->app->map_prints_text || code->app->reduce_prints_text;
}

static bool reads_raw_lines(const mr_description *code) {
    const mr_format *kind = mr_format_of(&code->format);
    return kind->is_lines && !kind->drops_cr;
}

static bool writes_raw_lines(const mr_step *step, size_t app_stage) {
    return step->raw_app_stages >> app_stage & 1;
}

static bool reads_text(const mr_steps *steps, const mr_step *step) {
    for (size_t i = 0; i < step->inputs.count; i++) {
        if (step->inputs.items[i].argument) return true;
        const mr_step *writer = &steps->items[step->inputs.items[i].step];
        const size_t last = writer->app_stage_count - 1;
        if (runs_programs(writer->app_stages[last]) || writes_raw_lines(writer, last)) return true;
    }
    return false;
}

void mr_steps_trace_raw_lines(mr_steps *steps) {
    for (mr_step *step = steps->items; step < steps->items + steps->count; step++) {
        if (!reads_text(steps, step)) continue;
        for (size_t i = 0; i < step->app_stage_count && reads_raw_lines(step->app_stages[i]); i++)
            step->raw_app_stages |= 1u << i;
    }
}

/* Reading options are meant for a step's own files. If it has none, they can only be meant for the
 * earlier step's output, which must then be the text that they describe. A program gets records
 * that are not lines as the result would have them. */
static bool needs_text(const mr_step *writer, const mr_step *reader, uint32_t app_stage) {
    const mr_description *code = reader->app_stages[app_stage];
    const bool has_files = app_stage == 0 && mr_step_inputs_name_files(reader->inputs);
    const bool keeps_format = mr_step_last_app(writer)->flags & MR_KEEPS_FORMAT;
    if (mr_format_is_per_file(&code->format) || code->app->map_needs_path) return true;
    if (runs_programs(code) && keeps_format && !mr_format_is_lines(&writer->app_stages[0]->format))
        return true;
    return !has_files && cuts_text(&code->format, writer);
}

/* What the readers of a round's output ask of it. */
typedef struct {
    bool text, trimmed_lines;
} demands;

static void add_reader(demands *all, const mr_step *writer, const mr_step *reader,
                       uint32_t app_stage) {
    all->text |= needs_text(writer, reader, app_stage);
    all->trimmed_lines |= !reads_raw_lines(reader->app_stages[app_stage]);
}

mr_handover mr_round_handover(const mr_steps *steps, mr_round_id id) {
    const mr_step *step = &steps->items[id.step];
    if (mr_round_may_be_last(steps, id) && is_last_turn(step, id)) return MR_NOT_HANDED_OVER;
    demands asked = {0};
    if (!ends_turn(step, id))
        add_reader(&asked, step, step, id.app_stage + 1);
    else if (!is_last_turn(step, id))
        add_reader(&asked, step, step, 0);
    if (*step->app_stages[id.app_stage]->app->until) add_reader(&asked, step, step, id.app_stage);
    for (uint32_t i = id.step + 1; may_end_step(step, id) && i < steps->count; i++)
        if (mr_step_inputs_include(steps->items[i].inputs, id.step))
            add_reader(&asked, step, &steps->items[i], 0);
    if (asked.text || runs_programs(step->app_stages[id.app_stage])) return MR_HANDED_AS_TEXT;
    if (asked.trimmed_lines && writes_raw_lines(step, id.app_stage)) return MR_HANDED_AS_LINES;
    return MR_HANDED_AS_RECORDS;
}

static bool round_reads(const mr_steps *steps, mr_round_id id, uint32_t step) {
    mr_step_inputs inputs = mr_round_inputs(&steps->items[id.step], id);
    bool reads = mr_step_inputs_include(inputs, step);
    free(inputs.items);
    return reads;
}

bool mr_step_will_read(const mr_steps *steps, mr_round_id next, uint32_t step) {
    assert(step < next.step);
    const mr_round_id next_turn = {.step = next.step, .turn = next.turn + 1};
    return round_reads(steps, next, step) ||
           (!is_last_turn(&steps->items[next.step], next) && round_reads(steps, next_turn, step));
}

bool mr_output_is_needed(const mr_steps *steps, uint32_t step, mr_round_id next) {
    assert(step <= next.step && next.step < steps->count);
    if (step == next.step) return round_reads(steps, next, step);
    return mr_step_will_read(steps, next, step) || is_read_after(steps, step, next.step);
}
