#include "plan/description.h"

#include "base/helper.h"
#include "codec/convert.h"
#include "format/format.h"
#include "plan/partitions.h"
#include "plan/plan_file.h"
#include "runtime/inspect.h"

#include <stdlib.h>

static void describe_site(const mr_job_site *site, mr_job *job) {
    const mr_settings *settings = site->settings;
    job->working_folder = (char *)site->working_folder;
    job->output_folder = (char *)site->destination.folder;
    job->staging_folder = (char *)site->destination.staging;
    job->sync = site->destination.sync;
    job->shuffle_folder = (char *)site->shuffle_folder;
    job->log_folder = (char *)site->log_folder;
    job->is_observed = site->publishes && !settings->dialect.keeps_no_state;
    job->task_timeout_ms = settings->task_timeout_ms;
    job->partition_fields = settings->dialect.partition_fields;
    job->order = settings->dialect.order;
    job->words_are_letters = settings->dialect.keeps_any_bytes;
}

/* A later stage of an app reads the one before it, so the step's options are not for it. */
static mr_status describe_format(const mr_job_site *site, const mr_description_request *request,
                                 mr_format_spec *format, mr_error *err) {
    if (request->app_stage == 0) *format = request->step->format;
    format->base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&mr__format__descriptor);
    if (!format->decode) format->decode = "";
    if (!format->encoding) format->encoding = "";
    format->exact_cuts = site->settings->dialect.lines_per_split > 0;
    const mr_format *kind = mr_format_of(format);
    if (!kind->has_rows && (format->header || format->skip_rows))
        return mr_error_set(err, MR_USAGE,
                            "--header and --skip-rows need a --format that has rows");
    if (format->header && format->no_header)
        return mr_error_set(err, MR_USAGE, "give --header or --no-header, but not both");
    if (format->comment.len > 0 && !kind->has_rows)
        return mr_error_set(err, MR_USAGE, "--comment needs a --format that has rows");
    if (kind->ignores_content && (*format->decode || *format->encoding))
        return mr_error_set(err, MR_USAGE,
                            "with --format %s millrace reads no file, so it cannot --decode one "
                            "or change its --encoding",
                            kind->name);
    return *format->encoding ? mr_check_encoding(format->encoding, err) : MR_OK;
}

/* Of the plugin that the folder's last round ran, or 0. */
static uint64_t earlier_plugin_digest(const mr_job_site *site) {
    mr_plan plan = {0};
    mr_stored_plan *stored = NULL;
    mr_error ignored;
    const bool is_there = mr_plan_load(site->destination.state, &plan, &stored, &ignored) == MR_OK;
    const uint64_t digest = is_there ? plan.job.plugin_digest : 0;
    mr_plan_unload(&plan, stored);
    return digest;
}

static mr_status prepare_code(const mr_job_site *site, const mr_description_request *request,
                              mr_description *self, mr_error *err) {
    const mr_step_settings *step = request->step;
    const mr_dialect *dialect = &site->settings->dialect;
    const bool resumes_source =
        site->settings->resume && !request->compiled && step->app && mr_has_suffix(step->app, ".c");
    const uint64_t earlier_digest = resumes_source ? earlier_plugin_digest(site) : 0;
    const char **mappers = mr_alloc(step->mappers.count, sizeof *mappers);
    for (size_t i = 0; i < step->mappers.count; i++) mappers[i] = step->mappers.items[i].command;
    const mr_code_options options = {.app = step->app,
                                     .compiled = request->compiled,
                                     .commands = {.mappers = mappers,
                                                  .mapper_count = step->mappers.count,
                                                  .combine = step->combine,
                                                  .reduce = step->reduce,
                                                  .fold = step->fold,
                                                  .sort_by = step->sort_by,
                                                  .group_by = (uint32_t)step->group_by,
                                                  .packs_files = step->packs_files,
                                                  .ok_statuses = step->ok_statuses},
                                     .is_workers_own = dialect->workers_bring_app,
                                     .given_commands = dialect->commands,
                                     .unpack = dialect->unpack,
                                     .owner = dialect->owner,
                                     .folder = request->code_folder,
                                     .earlier_digest = resumes_source ? &earlier_digest : NULL,
                                     .side_files = &site->settings->files,
                                     .written = site->written,
                                     .runs_elsewhere = site->has_remote_workers};
    mr_status status = mr_code_prepare(&options, &self->job, &self->code, err);
    free(mappers);
    return status;
}

/* What is asked of the code. */
typedef struct {
    mr_helper_fn *function;
    const ProtobufCMessageDescriptor *answer_type;
    bool runs_user_code;
    const mr_job *job;
    const mr_inputs *inputs;
} question;

static mr_status inspect_app(void *argument, mr_buffer *out, mr_error *err) {
    return mr_inspect_app(((const question *)argument)->job, out, err);
}

static mr_status preview_inputs(void *argument, mr_buffer *out, mr_error *err) {
    const question *asked = argument;
    return mr_preview_inputs(asked->job, asked->inputs, out, err);
}

/* Leaves *answer NULL on failure. */
static mr_status ask(const mr_job_site *site, question asked, void **answer, mr_error *err) {
    mr_buffer packed = {0};
    mr_status status = site->runs_in_process || !asked.runs_user_code
                           ? asked.function(&asked, &packed, err)
                           : mr_helper_run_within(site->settings->task_timeout_ms, asked.function,
                                                  &asked, &packed, err);
    *answer = NULL;
    if (status == MR_OK) *answer = mr_message_unpack(asked.answer_type, mr_buffer_bytes(&packed));
    mr_buffer_free(&packed);
    if (status == MR_TIMED_OUT)
        return mr_error_append(err, "; give a longer --task-timeout, or none");
    if (status == MR_OK && !*answer)
        return mr_error_set(err, MR_APP_FAILED, "its answer is damaged");
    return status;
}

/* Keeps nothing of `known`, which it frees and which may be NULL, but the kind of input. */
static mr_app_info *describe_plain_app(const char *name, mr_app_info *known) {
    mr_app_info any = MR__APP_INFO__INIT;
    any.name = (char *)name;
    any.input = known ? known->input : MR_INPUT_FILES;
    mr_message_free(known);
    return mr_message_copy(&any);
}

static mr_status learn_app(const mr_job_site *site, const char *app, mr_description *self,
                           mr_error *err) {
    const mr_dialect *dialect = &site->settings->dialect;
    assert(dialect->plain_app_name || !dialect->workers_bring_app);
    const question asked = {.function = inspect_app,
                            .answer_type = &mr__app_info__descriptor,
                            .runs_user_code = self->code.runs_when_opened,
                            .job = &self->job};
    void *info = NULL;
    if (!dialect->workers_bring_app && ask(site, asked, &info, err) != MR_OK) {
        bool has_run = err->code == MR_APP_FAILED || err->code == MR_TIMED_OUT;
        return mr_wrap(err, "%s%s", has_run ? "loading and setting up " : "",
                       app ? app : "the commands");
    }
    self->app = dialect->plain_app_name ? describe_plain_app(dialect->plain_app_name, info) : info;
    assert(self->app);
    self->job.has_typed_code = self->app->makes_typed_records;
    if (self->app->order) self->job.order = self->app->order;
    self->job.variables = self->app->variables;
    self->job.n_variables = self->app->n_variables;
    mr_format_spec *given = &self->given_format;
    const mr_format_spec chosen = mr_format_spec_for(given, (mr_input)self->app->input);
    given->by_content = !dialect->keeps_any_bytes && !*given->decode &&
                        mr_format_of(given)->is_text && !mr_format_is_per_file(&chosen);
    given->by_suffix = (self->app->flags & MR_READS_TABLES) ||
                       (self->app->is_builtin && given->header) || given->assumes_header;
    given->reads_fields = (self->app->flags & MR_READS_TABLES) && !self->job.commands;
    self->format = mr_format_spec_for(given, (mr_input)self->app->input);
    for (size_t i = 0; i < self->app->n_named_fields; i++) {
        const mr_named_title *field = self->app->named_fields[i];
        mr_description_name_title(self, field->input, field->name, false);
    }
    return MR_OK;
}

void mr_description_name_title(mr_description *description, uint32_t input, const char *name,
                               bool may_be_elsewhere) {
    mr_format_spec *given = &description->given_format;
    mr_named_title title = MR__NAMED_TITLE__INIT;
    title.input = input;
    title.name = (char *)name;
    title.may_be_elsewhere = may_be_elsewhere;
    MR_PUSH(given->named_titles, given->n_named_titles, mr_message_copy(&title));
    mr_description_read_tables(description);
}

void mr_description_read_tables(mr_description *description) {
    mr_format_spec *given = &description->given_format;
    if (description->app->is_builtin) given->by_suffix = true;
    if (description->app->is_builtin && !description->job.commands) given->reads_fields = true;
    description->format = mr_format_spec_for(given, (mr_input)description->app->input);
}

static mr_status describe(const mr_job_site *site, const mr_description_request *request,
                          mr_description *self, mr_error *err) {
    const mr_step_settings *step = request->step;
    mr_job *job = &self->job;
    describe_site(site, job);
    job->app_stage = request->app_stage;
    job->side_is_large = request->side_is_large;
    job->mapper_rule = step->mapper_rule;
    if (step->mapper_rule && step->mappers.count == 0)
        return mr_error_set(err, MR_USAGE, "--mapper-titles needs a --map in its step");
    if (step->packs_files && step->mappers.count == 0)
        return mr_error_set(err, MR_USAGE, "--pack-files needs a --map in its step");
    job->params = self->params.items;
    job->n_params = self->params.count;
    job->format = &self->given_format;
    MR_TRY(describe_format(site, request, job->format, err));
    MR_TRY(prepare_code(site, request, self, err));
    MR_TRY(learn_app(site, step->app, self, err));
    MR_TRY(mr_code_declare_outputs(job, self->app, &step->named_outputs, err));
    return mr_check_partitions(self->app, step, err);
}

mr_status mr_describe(const mr_job_site *site, const mr_description_request *request,
                      mr_description **out, mr_error *err) {
    mr_description *self = MR_NEW(mr_description);
    *self = (mr_description){.job = MR__JOB__INIT, .params = request->params};
    mr_status status = describe(site, request, self, err);
    if (status == MR_OK)
        *out = self;
    else
        mr_description_free(self);
    return status;
}

mr_status mr_preview(const mr_job_site *site, const mr_description *description,
                     const mr_inputs *inputs, mr_job **out, mr_error *err) {
    const question asked = {.function = preview_inputs,
                            .answer_type = &mr__job__descriptor,
                            .runs_user_code = true,
                            .job = &description->job,
                            .inputs = inputs};
    void *answer;
    *out = NULL;
    if (ask(site, asked, &answer, err) == MR_TIMED_OUT)
        return mr_wrap(err, "reading the start of the input");
    *out = answer;
    return answer ? MR_OK : err->code;
}

void mr_description_free(mr_description *description) {
    if (!description) return;
    mr_message_free(description->app);
    mr_messages_free(description->given_format.named_titles,
                     description->given_format.n_named_titles);
    mr_code_free(&description->code);
    mr_strings_free(description->params.items, description->params.count);
    free(description);
}
