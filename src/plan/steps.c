#include "plan/steps.h"

#include "base/log.h"
#include "base/units.h"
#include "format/parquet/companion.h"
#include "format/shape.h"
#include "format/spool.h"
#include "output/publisher.h"
#include "plan/named_titles.h"
#include "plan/parquet_result.h"
#include "plan/partitions.h"
#include "plan/sharding.h"
#include "plan/side_inputs.h"
#include "plan/step_graph.h"

#include <stdlib.h>
#include <strings.h>

enum { MAX_APP_STAGES = 16 };

mr_status mr_steps_blame(const mr_steps *steps, uint32_t step, mr_error *err) {
    return steps->count > 1 ? mr_wrap(err, "step %u", step + 1) : err->code;
}

static bool repeats(const mr_step *step) {
    return step->settings->repeat > 1 || step->settings->until;
}

bool mr_steps_are_a_chain(const mr_steps *steps) {
    return steps->count > 1 || steps->items[0].app_stage_count > 1 || repeats(&steps->items[0]);
}

/* A server's stream is no pipe, since it can be asked for again. */
static bool has_pipe(const mr_inputs *files) {
    for (size_t i = 0; i < files->stream_count; i++)
        if (mr_store_for(files->files[files->streams[i]].name)->is_local) return true;
    return false;
}

static mr_status list_files(mr_step *step, const mr_settings *settings, mr_error *err) {
    MR_TRY(mr_step_list_files(step, settings, &step->files, err));
    step->file_count = step->files.count;
    step->left_out = step->files.left_out;
    step->files.left_out = (mr_left_out){0};
    /* A later step lists its files again when it starts, but a pipe cannot be read again. */
    step->keeps_files = step->number == 0 || step->files.stream_count > 0;
    if (has_pipe(&step->files) && repeats(step) && mr_step_inputs_follow(step->inputs))
        return mr_error_set(
            err, MR_USAGE,
            "a pipe can be read only once, so it is no input for a step that repeats");
    if (step->files.count == 0 && mr_step_inputs_name_files(step->inputs) &&
        !settings->dialect.inputs_are_files)
        mr_log("warning: the inputs hold no file");
    return MR_OK;
}

mr_status mr_steps_link(const mr_settings *settings, mr_steps *out, mr_error *err) {
    assert(settings->step_count > 0 && settings->step_count <= MR_MAX_STEPS);
    *out = (mr_steps){.items = mr_alloc(settings->step_count, sizeof *out->items),
                      .count = (uint32_t)settings->step_count};
    for (uint32_t i = 0; i < out->count; i++) {
        mr_step *step = &out->items[i];
        *step = (mr_step){.settings = &settings->steps[i], .number = i};
        if (mr_step_resolve_inputs(settings, i, &step->inputs, err) != MR_OK ||
            mr_code_check_app(step->settings->app, err) != MR_OK)
            return mr_steps_blame(out, i, err);
    }
    if (settings->steps[0].passed.count > 0)
        return mr_error_set(err, MR_USAGE, "--pass needs an earlier step");
    return list_files(&out->items[0], settings, err) == MR_OK ? MR_OK : mr_steps_blame(out, 0, err);
}

static mr_status check_input_count(const mr_step *step, mr_round_id id, mr_error *err) {
    const mr_app_info *app = step->app_stages[id.app_stage]->app;
    const size_t count = id.app_stage > 0 ? 1 : step->inputs.count;
    if (app->inputs > 1 && id.app_stage == 0 && repeats(step) &&
        !mr_step_inputs_follow(step->inputs))
        return mr_error_set(
            err, MR_USAGE,
            "a step with several inputs cannot repeat unless one of them is an earlier "
            "step, since its next round would have only one");
    if (app->mapper_per_input || app->inputs == 0 || app->inputs == count) return MR_OK;
    mr_error_set(err, MR_USAGE, "%s takes %u INPUT argument%s, not %zu", app->name, app->inputs,
                 mr_plural(app->inputs), count);
    if (step->settings->reads_previous || id.app_stage > 0)
        mr_error_append(err, "; the first is the earlier step's output");
    if (count < app->inputs) return err->code;
    return mr_error_append(
        err, "\n  for several files in one, give a folder, a glob in quotes or an @list");
}

/* Each output has one folder in DIR, and that may be on a disk that ignores case. */
static mr_status check_output_is_free(const mr_steps *steps, mr_round_id id, const char *name,
                                      mr_error *err) {
    for (uint32_t number = 0; number <= id.step; number++) {
        const mr_step *step = &steps->items[number];
        size_t stages = number < id.step ? step->app_stage_count : id.app_stage;
        for (size_t stage = 0; stage < stages; stage++) {
            const mr_job *job = &step->app_stages[stage]->job;
            for (size_t i = 0; i < job->n_named_outputs; i++)
                if (strcasecmp(job->named_outputs[i], name) == 0)
                    return mr_error_set(
                        err, MR_USAGE,
                        "the named output %s belongs to %sstep %u; give each its own", name,
                        number == id.step ? "an earlier stage of " : "", number + 1);
        }
    }
    return MR_OK;
}

static mr_status check_named_outputs(const mr_steps *steps, mr_round_id id, mr_error *err) {
    const mr_job_site *site = steps->site;
    const mr_job *job = &mr_round_description(steps, id)->job;
    for (size_t i = 0; i < job->n_named_outputs; i++)
        MR_TRY(check_output_is_free(steps, id, job->named_outputs[i], err));
    if (job->n_named_outputs == 0 || site->is_trial) return MR_OK;
    if (!site->publishes)
        return mr_error_set(err, MR_USAGE, "the named output %s needs a folder: give -o DIR",
                            job->named_outputs[0]);
    return mr_publisher_check_named(&site->destination, job->named_outputs, job->n_named_outputs,
                                    err);
}

/* The first round previews its real input soon enough. Any other is checked on none. */
static mr_status check_fields(const mr_steps *steps, mr_round_id id, mr_error *err) {
    const mr_description *code = mr_round_description(steps, id);
    if (!code->app->wants_preview || (id.step == 0 && id.app_stage == 0) ||
        mr_step_awaits_titles(steps, &steps->items[id.step]))
        return MR_OK;
    mr_job *preview;
    MR_TRY(mr_preview(steps->site, code, &(mr_inputs){0}, &preview, err));
    mr_message_free(preview);
    return MR_OK;
}

mr_status mr_steps_describe(mr_steps *steps, mr_step *step, mr_error *err) {
    for (mr_round_id id = {.step = step->number}; id.app_stage < MAX_APP_STAGES; id.app_stage++) {
        MR_TRY(mr_step_describe(step, steps->site, id.app_stage, NULL, err));
        const mr_app_info *app = step->app_stages[id.app_stage]->app;
        /* One with a side input may yet take other stages, so it is warned when it starts. */
        if (!app->side_input) mr_warn_of_unused_partitions(app, step->settings);
        MR_TRY(check_named_outputs(steps, id, err));
        MR_TRY(check_input_count(step, id, err));
        MR_TRY(check_fields(steps, id, err));
        if (app->has_next) continue;
        while (step->app_stage_count > id.app_stage + 1)
            mr_description_free(step->app_stages[--step->app_stage_count]);
        return MR_OK;
    }
    return mr_error_set(err, MR_BAD_INPUT, "an app has at most %d stages", MAX_APP_STAGES);
}

static mr_status check_code(mr_steps *steps, mr_step *step, mr_error *err) {
    const char *folder = steps->site->code_folder;
    step->code_folder =
        steps->count > 1 ? mr_sprintf("%s/%u", folder, step->number + 1) : mr_strdup(folder);
    return mr_steps_describe(steps, step, err);
}

static bool reads_standard_input(const mr_step *step) {
    for (size_t i = 0; i < step->files.stream_count; i++)
        if (strcmp(step->files.files[step->files.streams[i]].name, "-") == 0) return true;
    return false;
}

static void sum_up_files(mr_step *step) {
    step->files_digest = mr_inputs_identity(&step->files);
    step->reads_parquet =
        mr_inputs_schema_format(&step->files, &step->app_stages[0]->format) != NULL;
    mr_weigh_files(step);
}

static mr_status check_files(mr_steps *steps, mr_step *step, mr_error *err) {
    const mr_job_site *site = steps->site;
    if (step->number > 0) MR_TRY(list_files(step, site->settings, err));
    if (reads_standard_input(step) && steps->reads_standard_input)
        return mr_error_set(err, MR_USAGE, "an earlier step uses up standard input");
    steps->reads_standard_input |= reads_standard_input(step);
    bool may_replace = site->settings->resume || site->settings->overwrite;
    if (site->publishes && may_replace)
        MR_TRY(mr_publisher_check_inputs(&site->destination, &step->files, err));
    sum_up_files(step);
    if (!step->keeps_files) mr_inputs_free(&step->files);
    return MR_OK;
}

static void note_spooled(mr_steps *steps, mr_step *step) {
    const mr_inputs *files = &step->files;
    for (size_t i = 0; i < files->stream_count; i++) {
        const mr_input_file *stream = &files->files[files->streams[i]];
        if (strcmp(stream->name, "-") == 0) steps->piped_size += stream->size;
    }
    if (files->stream_count > 0) sum_up_files(step);
}

static mr_status spool_pipes(mr_steps *steps, mr_error *err) {
    mr_inputs **files = mr_alloc(steps->count, sizeof(mr_inputs *));
    for (uint32_t i = 0; i < steps->count; i++) files[i] = &steps->items[i].files;
    mr_status status = mr_spool_streams(files, 0, steps->count, steps->site->shuffle_folder, err);
    for (uint32_t i = 0; i < steps->count && status == MR_OK; i++)
        note_spooled(steps, &steps->items[i]);
    free(files);
    return status;
}

static char *join_names(const mr_steps *steps) {
    mr_buffer name = {0};
    for (uint32_t i = 0; i < steps->count; i++)
        mr_buffer_printf(&name, "%s%s", i > 0 ? " > " : "", mr_step_name(&steps->items[i]));
    return name.data;
}

mr_status mr_steps_check(mr_steps *steps, const mr_job_site *site, mr_error *err) {
    steps->site = site;
    if (mr_result_framing(site, NULL) == MR__FRAMING__PARQUET) {
        MR_TRY(mr_check_parquet_result(site->settings, err));
        MR_TRY(mr_companion_try(err)); /* It may not be needed until all the work is done. */
    }
    for (uint32_t i = 0; i < steps->count; i++) {
        mr_step *step = &steps->items[i];
        if (check_code(steps, step, err) != MR_OK || check_files(steps, step, err) != MR_OK)
            return mr_steps_blame(steps, i, err);
    }
    MR_TRY(mr_steps_check_all_are_used(steps, err));
    if (mr_result_is_sharded(site) && site->settings->partition_by)
        MR_TRY(mr_publisher_check_partitions(&site->destination, err));
    for (uint32_t i = steps->count; i-- > 0;) mr_trace_titles(steps, i);
    mr_steps_trace_raw_lines(steps);
    /* Last, so that no mistake above uses up a pipe. */
    MR_TRY(spool_pipes(steps, err));
    steps->name = join_names(steps);
    return MR_OK;
}

bool mr_steps_use_parquet(const mr_steps *steps) {
    for (uint32_t i = 0; i < steps->count; i++)
        if (steps->items[i].reads_parquet) return true;
    return mr_result_framing(steps->site, NULL) == MR__FRAMING__PARQUET;
}

void mr_steps_free(mr_steps *steps) {
    for (uint32_t i = 0; i < steps->count; i++) mr_step_free(&steps->items[i]);
    free(steps->items);
    free(steps->name);
}
