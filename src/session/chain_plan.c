/* Checks every step of a chain before the first one runs. */
#include "session/chain.h"

#include "base/hash.h"
#include "coordinator/publish.h"
#include "format/framing.h"
#include "plan/identity.h"
#include "plan/listing.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MAX_STAGES = 16 };

static void add_copies(mr_strings *to, const mr_strings *from) {
    for (size_t i = 0; i < from->count; i++)
        MR_PUSH(to->items, to->count, mr_strdup(from->items[i]));
}

static int64_t passed_value(const mr_rounds *rounds, const char *name) {
    if (!rounds) return 1; /* Any number will do for now. */
    const mr_counter *counter = mr_rounds_latest_counter(rounds, name);
    return counter ? counter->total : 0;
}

mr_settings mr_stage_settings(const mr_stage_plan *stage, const char *handed,
                              const mr_rounds *rounds) {
    const mr_settings *step = &stage->settings;
    mr_settings out = *step;
    out.inputs = out.params = (mr_strings){0};
    if (handed) MR_PUSH(out.inputs.items, out.inputs.count, mr_strdup(handed));
    /* A first step that repeats reads its own inputs only once. */
    if (!handed || stage->step > 0) add_copies(&out.inputs, &step->inputs);
    add_copies(&out.params, &step->params);
    for (size_t i = 0; i < step->passed.count; i++) {
        const char *name = step->passed.items[i];
        MR_PUSH(out.params.items, out.params.count,
                mr_format("%s=%" PRId64, name, passed_value(rounds, name)));
    }
    return out;
}

void mr_stage_settings_free(mr_settings *settings) {
    mr_strings_free(settings->inputs.items, settings->inputs.count);
    mr_strings_free(settings->params.items, settings->params.count);
}

/* Planned on no input, a job shows its mistakes, and its tasks' identities are those of its code
 * and settings alone. */
static mr_status try_planning(mr_job_run *trial, mr_stage_plan *out, mr_error *err) {
    static const mr_pins none = MR__PINS__INIT;
    mr_plan *plan = &trial->plan;
    MR_TRY(mr_run_meet_app(trial, err));
    bool follows = out->step > 0 || out->stage > 0;
    MR_TRY(mr_run_check_input_count(trial, follows, trial->settings->inputs.count + follows, err));
    if (follows) MR_TRY(mr_run_check_fields(trial, err));
    mr_plan_sizes(plan, trial->settings, &none, 1);
    MR_TRY(mr_plan_tasks(plan, trial->settings, &none, err));
    uint64_t *identities = mr_task_identities(plan);
    out->identity = mr_hash(trial->settings->reducers.given,
                            (mr_bytes){(const char *)identities,
                                       mr_plan_task_count(plan) * sizeof *identities}) |
                    1;
    free(identities);
    out->name = mr_strdup(plan->app->name);
    out->has_next_stage = plan->app->has_next;
    out->keeps_order = plan->job.partitions == 0 ||
                       plan->job.partitioning == MR__PARTITIONING__BY_RANGE ||
                       plan->app->reduce_prints_text;
    if (out->stage == 0) out->line_end = mr_record_ending(&plan->format);
    if (plan->code.compiled) out->compiled = mr_strdup(plan->code.compiled);
    return MR_OK;
}

static mr_status examine_code(const mr_job_run *whole, mr_stage_plan *stage, const char *compiled,
                              mr_error *err) {
    mr_settings settings = mr_stage_settings(stage, NULL, NULL);
    mr_chain_place place = {.folder = &whole->folder, .stage = stage->stage, .compiled = compiled};
    mr_job_run trial = {&settings, whole->session, .place = &place, .folder = whole->folder,
                        .working_folder = mr_strdup(whole->working_folder)};
    trial.folder.code = mr_format("%s/%u", whole->folder.code, stage->step + 1);
    mr_status status = try_planning(&trial, stage, err);
    free(trial.folder.code);
    trial.folder = (mr_job_folder){0};
    mr_run_free(&trial);
    mr_stage_settings_free(&settings);
    return status;
}

static mr_status examine_inputs(const mr_job_run *whole, mr_stage_plan *stage, mr_error *err) {
    const mr_settings *settings = &stage->settings;
    mr_inputs inputs;
    mr_status status = mr_inputs_list(settings->inputs.items, settings->inputs.count,
                                      settings->output, &inputs, err);
    if (status == MR_OK && settings->output)
        status = mr_publish_check(&whole->folder, &inputs, true, err);
    if (status == MR_OK && inputs.stream_count > 0 && stage->step > 0 &&
        (settings->repeat > 1 || settings->until))
        status =
            mr_error_set(err, MR_USAGE,
                         "a pipe can be read only once, so it is no input for a step that repeats");
    for (size_t i = 1; i < settings->mappers.count; i++)
        stage->identity = mr_hash_number(stage->identity, settings->mappers.items[i].inputs_before);
    uint64_t identity = mr_inputs_identity(&inputs, 0);
    stage->identity = identity ? mr_hash_number(stage->identity, identity) | 1 : 0;
    mr_inputs_free(&inputs);
    return status;
}

static mr_status add_step(const mr_job_run *whole, const mr_settings *settings, mr_chain_plan *plan,
                          mr_error *err) {
    if (plan->steps == 0 && settings->passed.count > 0)
        return mr_error_set(err, MR_USAGE, "--pass needs an earlier step");
    MR_TRY(mr_code_check_app(settings->app, err));
    const char *compiled =
        whole->plan.code.compiled; /* Set if the chain is this one app's stages. */
    for (mr_stage_plan next = {*settings, plan->steps}; next.stage < MAX_STAGES; next.stage++) {
        MR_PUSH(plan->items, plan->count, next);
        mr_stage_plan *stage = &plan->items[plan->count - 1];
        MR_TRY(examine_code(whole, stage, compiled, err));
        MR_TRY(examine_inputs(whole, stage, err));
        if (!stage->has_next_stage) return MR_OK;
        compiled = stage->compiled;
        next.line_end = stage->line_end;
        next.settings.inputs = (mr_strings){0};
        next.settings.format = (mr_format_spec){0};
    }
    return mr_error_set(err, MR_BAD_INPUT, "an app has at most %d stages", MAX_STAGES);
}

/* No round is known to be the last of a step with --until before it is over, and so none can write
 * the result. One more, with no code, copies it there. */
static mr_status add_copy(const mr_job_run *whole, mr_chain_plan *plan, mr_error *err) {
    const mr_stage_plan *last = &plan->items[plan->count - 1];
    mr_stage_plan copy = {mr_settings_of_whole_job(&last->settings), last->step};
    copy.settings.format.framing = MR__FRAMING__RAW;
    copy.settings.reducers.given = copy.settings.output || last->keeps_order;
    copy.settings.dialect.lone_files = true;
    copy.settings.split_size = UINT64_MAX / 2;
    MR_PUSH(plan->items, plan->count, copy);
    mr_stage_plan *added = &plan->items[plan->count - 1];
    MR_TRY(examine_code(whole, added, NULL, err));
    free(added->name);
    added->name = mr_strdup("publish");
    return MR_OK;
}

mr_status mr_chain_plan_make(const mr_job_run *whole, mr_chain_plan *out, mr_error *err) {
    *out = (mr_chain_plan){0};
    for (const mr_settings *step = whole->settings; step; step = step->next, out->steps++) {
        size_t first = out->count;
        if (add_step(whole, step, out, err) != MR_OK)
            return whole->settings->next ? mr_wrap(err, "step %u", out->steps + 1) : err->code;
        mr_buffer_printf(&out->name, "%s%s", out->steps ? " > " : "", out->items[first].name);
        if (!step->next && step->until) MR_TRY(add_copy(whole, out, err));
    }
    return MR_OK;
}

void mr_chain_plan_free(mr_chain_plan *plan) {
    for (size_t i = 0; i < plan->count; i++) {
        free(plan->items[i].name);
        free(plan->items[i].compiled);
    }
    free(plan->items);
    mr_buffer_free(&plan->name);
}
