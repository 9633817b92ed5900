#include "plan/step.h"

#include "plan/listing.h"

#include <inttypes.h>
#include <stdlib.h>

bool mr_step_inputs_include(mr_step_inputs inputs, uint32_t step) {
    for (size_t i = 0; i < inputs.count; i++)
        if (!inputs.items[i].argument && inputs.items[i].step == step) return true;
    return false;
}

bool mr_step_inputs_name_files(mr_step_inputs inputs) {
    for (size_t i = 0; i < inputs.count; i++)
        if (inputs.items[i].argument) return true;
    return false;
}

bool mr_step_inputs_follow(mr_step_inputs inputs) {
    for (size_t i = 0; i < inputs.count; i++)
        if (!inputs.items[i].argument) return true;
    return false;
}

/* A later turn reads the step's own output in place of the first step that it read, or if it read
 * none, in place of all its files. */
mr_step_inputs mr_round_inputs(const mr_step *step, mr_round_id id) {
    const mr_step_input own_output = {.step = step->number};
    mr_step_inputs inputs = {0};
    if (id.app_stage > 0 || (id.turn > 0 && !mr_step_inputs_follow(step->inputs))) {
        MR_PUSH(inputs.items, inputs.count, own_output);
        return inputs;
    }
    bool must_replace = id.turn > 0;
    for (size_t i = 0; i < step->inputs.count; i++) {
        mr_step_input input = step->inputs.items[i];
        if (must_replace && !input.argument) {
            input = own_output;
            must_replace = false;
        }
        MR_PUSH(inputs.items, inputs.count, input);
    }
    return inputs;
}

mr_status mr_step_list_files(const mr_step *step, const mr_settings *settings, mr_inputs *out,
                             mr_error *err) {
    mr_strings arguments = {0};
    for (size_t i = 0; i < step->inputs.count; i++)
        if (step->inputs.items[i].argument)
            MR_PUSH(arguments.items, arguments.count, step->inputs.items[i].argument);
    mr_status status =
        settings->dialect.inputs_are_files
            ? mr_inputs_list_paths(arguments.items, arguments.count, out, err)
            : mr_inputs_list(arguments.items, arguments.count, settings->output, out, err);
    free(arguments.items);
    return status;
}

static mr_strings list_params(const mr_step_settings *settings, const int64_t *passed) {
    mr_strings params = {0};
    for (size_t i = 0; i < settings->params.count; i++)
        MR_PUSH(params.items, params.count, mr_strdup(settings->params.items[i]));
    for (size_t i = 0; i < settings->passed.count; i++) {
        int64_t value = passed ? passed[i] : 1; /* Any number will do for a check. */
        MR_PUSH(params.items, params.count,
                mr_sprintf("%s=%" PRId64, settings->passed.items[i], value));
    }
    return params;
}

mr_status mr_step_describe(mr_step *step, const mr_job_site *site, uint32_t app_stage,
                           const int64_t *passed, mr_error *err) {
    assert(app_stage <= step->app_stage_count);
    const mr_description_request request = {.step = step->settings,
                                            .app_stage = app_stage,
                                            .side_is_large = step->large_side > 0,
                                            .params = list_params(step->settings, passed),
                                            .code_folder = step->code_folder,
                                            .compiled = step->compiled};
    mr_description *description;
    MR_TRY(mr_describe(site, &request, &description, err));
    if (!step->compiled && description->code.compiled)
        step->compiled = mr_strdup(description->code.compiled);
    if (app_stage == step->app_stage_count) {
        MR_PUSH(step->app_stages, step->app_stage_count, description);
    } else {
        mr_description_free(step->app_stages[app_stage]);
        step->app_stages[app_stage] = description;
    }
    return MR_OK;
}

void mr_step_free(mr_step *step) {
    for (size_t i = 0; i < step->app_stage_count; i++) mr_description_free(step->app_stages[i]);
    free(step->app_stages);
    free(step->inputs.items);
    free(step->code_folder);
    free(step->compiled);
    mr_inputs_free(&step->files);
    mr_strings_free(step->left_out.first.items, step->left_out.first.count);
}
