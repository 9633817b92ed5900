/* Turns the settings into the job's description: its app or commands, and its format. */
#include "session/job_run.h"

#include "base/log.h"
#include "base/units.h"
#include "codec/convert.h"
#include "format/framing.h"

#include <stdlib.h>

static mr_status describe_code(mr_job_run *run, mr_error *err) {
    const mr_settings *settings = run->settings;
    const char **mappers = mr_alloc(settings->mappers.count, sizeof *mappers);
    for (size_t i = 0; i < settings->mappers.count; i++)
        mappers[i] = settings->mappers.items[i].command;
    const mr_code_options options = {.app = settings->app,
                                     .compiled = run->place ? run->place->compiled : NULL,
                                     .commands = {.mappers = mappers,
                                                  .mapper_count = settings->mappers.count,
                                                  .combine = settings->combine,
                                                  .reduce = settings->reduce,
                                                  .fold = settings->fold,
                                                  .sort_by = settings->sort_by,
                                                  .group_by = (uint32_t)settings->group_by,
                                                  .ok_statuses = settings->ok_statuses},
                                     .is_workers_own = settings->lab_program && !settings->app,
                                     .given_commands = settings->dialect.commands,
                                     .unpack = settings->dialect.unpack,
                                     .owner = settings->dialect.owner,
                                     .folder = run->folder.code,
                                     .side_files = &settings->files,
                                     .runs_elsewhere = run->session->traits.is_remote};
    mr_status status = mr_code_prepare(&options, &run->plan.job, &run->plan.code, err);
    free(mappers);
    return status;
}

static mr_status describe_format(mr_job_run *run, mr_error *err) {
    mr_format_spec *format = run->plan.job.format = &run->format;
    *format = run->settings->format;
    format->base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&mr__format__descriptor);
    if (!format->decode) format->decode = "";
    if (!format->encoding) format->encoding = "";
    format->exact_cuts = run->settings->dialect.lines_per_split > 0;
    bool has_rows = !mr_format_is_per_file(format) && format->framing != MR__FRAMING__FIXED;
    if (!has_rows && (format->header || format->skip_rows))
        return mr_error_set(err, MR_USAGE,
                            "--header and --skip-rows need a --format that has rows");
    if (format->framing == MR__FRAMING__PATHS && (*format->decode || *format->encoding))
        return mr_error_set(err, MR_USAGE,
                            "with --format paths millrace reads no file, so it cannot --decode one "
                            "or change its --encoding");
    return *format->encoding ? mr_check_encoding(format->encoding, err) : MR_OK;
}

mr_status mr_run_describe(mr_job_run *run, mr_error *err) {
    const mr_settings *settings = run->settings;
    mr_job *job = &run->plan.job;
    mr__job__init(job);
    job->working_folder = run->working_folder;
    job->stage = run->place ? run->place->stage : 0;
    job->params = settings->params.items;
    job->n_params = settings->params.count;
    job->staging_folder = run->folder.staging;
    job->log_folder = mr_run_whole_folder(run)->logs;
    if (run->folder.on_s3) job->output_url = run->folder.output;
    job->uses_s3 = run->folder.on_s3 || mr_inputs_include_objects(&run->plan.inputs);
    job->task_timeout_ms = settings->task_timeout_ms;
    job->partition_fields = settings->dialect.partition_fields;
    job->order = settings->dialect.order;
    MR_TRY(describe_format(run, err));
    MR_TRY(describe_code(run, err));
    mr_code_expect_files(&run->plan.code, job, run->plan.inputs.count);
    return MR_OK;
}

mr_status mr_run_check_input_count(const mr_job_run *run, bool follows_a_step, size_t count,
                                   mr_error *err) {
    const mr_settings *settings = run->settings;
    const mr_app_info *app = run->plan.app;
    if (app->inputs > 1 && !follows_a_step && (settings->repeat > 1 || settings->until))
        return mr_error_set(err, MR_USAGE,
                            "a first step with several inputs cannot repeat, since its next round "
                            "would have only one");
    if (app->mapper_per_input || app->inputs == 0 || app->inputs == count) return MR_OK;
    mr_error_set(err, MR_USAGE, "%s takes %u INPUT argument%s, not %zu", app->name, app->inputs,
                 mr_plural(app->inputs), count);
    if (follows_a_step) mr_error_append(err, "; the first is the earlier step's output");
    if (count < app->inputs) return err->code;
    return mr_error_append(
        err, "\n  for several files in one, give a folder, a glob in quotes or an @list");
}

/* Which of the job's inputs an INPUT argument belongs to. */
static uint32_t input_of(const mr_job_run *run, uint32_t argument) {
    const mr_settings *settings = run->settings;
    if (!run->plan.app->mapper_per_input) return run->plan.app->inputs ? argument : 0;
    size_t unwritten = settings->inputs.count - settings->mappers.inputs;
    uint32_t input = 0;
    while (input + 1 < settings->mappers.count &&
           argument >= unwritten + settings->mappers.items[input + 1].inputs_before)
        input++;
    return input;
}

mr_status mr_run_number_files(mr_job_run *run, mr_error *err) {
    mr_inputs *inputs = &run->plan.inputs;
    bool follows_a_step = run->place && run->place->rounds->count > 0;
    MR_TRY(mr_run_check_input_count(run, follows_a_step, run->settings->inputs.count, err));
    for (size_t i = 0; i < inputs->count; i++) {
        inputs->files[i].input = input_of(run, inputs->files[i].input);
        if (run->plan.app->flags & MR_USES_POSITION) inputs->files[i].index = (uint32_t)i;
    }
    return MR_OK;
}
