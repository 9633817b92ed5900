/* Turns the settings into the job's description: its app or commands, and its format. */
#include "session/job_run.h"

#include "base/folder.h"
#include "base/log.h"
#include "base/units.h"
#include "codec/convert.h"
#include "format/framing.h"
#include "job/lines.h"
#include "runtime/compile.h"
#include "shuffle/grouping.h"
#include "task/app.h"
#include "task/diagnose.h"
#include "task/line_app.h"

#include <stdlib.h>

/* With more files than this, starting a mapper for each would take longer than most jobs. */
enum { MAX_UNSHARED_FILES = 100 };

static mr_status parse_folds(const char *text, mr_commands *commands, mr_error *err) {
    static const char *const NAMES[] = {[MR_FOLD_SUM] = "sum",
                                        [MR_FOLD_COUNT] = "count",
                                        [MR_FOLD_MIN] = "min",
                                        [MR_FOLD_MAX] = "max"};
    for (const char *at = text; at; at = strchr(at, ',') ? strchr(at, ',') + 1 : NULL) {
        at += strspn(at, " ");
        mr_bytes name = {at, strcspn(at, ",")};
        uint32_t fold = MR_FOLD_MAX;
        while (fold > MR_FOLD_NONE && !mr_bytes_equal(name, mr_str(NAMES[fold]))) fold--;
        if (!fold)
            return mr_error_set(err, MR_USAGE, "--fold: %s is not sum, count, min or max",
                                mr_quote(name).text);
        if (commands->n_folds == MR_MAX_FOLDS)
            return mr_error_set(err, MR_USAGE, "--fold takes at most %d columns", MR_MAX_FOLDS);
        commands->folds[commands->n_folds++] = fold;
    }
    return MR_OK;
}

static mr_command shell_command(const char *text, mr_line_syntax *syntax) {
    mr_command command = MR__COMMAND__INIT;
    command.text = (char *)text;
    command.input_separator = syntax->separator;
    command.output = syntax;
    return command;
}

/* A line's key runs to the last field that groups or sorts it. */
static mr_status count_key_fields(const mr_settings *settings, uint32_t *out, mr_error *err) {
    mr_key_fields *order;
    mr_grouping grouping = {(uint32_t)settings->group_by, settings->sort_by};
    if (mr_grouping_order(grouping, &order, err) != MR_OK) return mr_wrap(err, "--sort-by");
    *out = mr_order_last_field(order);
    mr_message_free(order);
    return MR_OK;
}

static mr_status own_commands(const mr_settings *settings, mr_commands **out, mr_error *err) {
    mr_line_syntax syntax = mr_tabbed_lines();
    MR_TRY(count_key_fields(settings, &syntax.key_fields, err));
    mr_command map = shell_command(settings->map, &syntax),
               combine = shell_command(settings->combine, &syntax),
               reduce = shell_command(settings->reduce, &syntax);
    uint32_t folds[MR_MAX_FOLDS], statuses[UINT8_MAX];
    mr_commands commands = MR__COMMANDS__INIT;
    commands.map = settings->map ? &map : NULL;
    commands.combine = settings->combine ? &combine : NULL;
    commands.reduce = settings->reduce ? &reduce : NULL;
    commands.input = &syntax;
    commands.group_fields = (uint32_t)settings->group_by;
    if (settings->sort_by) commands.sort_by = (char *)settings->sort_by;
    commands.folds = folds;
    commands.ok_statuses = statuses;
    MR_TRY(parse_folds(settings->fold, &commands, err));
    for (uint32_t status = 1; status <= UINT8_MAX; status++)
        if (settings->ok_statuses[status]) statuses[commands.n_ok_statuses++] = status;
    for (size_t i = 1; i < settings->mappers.count; i++) {
        mr_command later = shell_command(settings->mappers.items[i].command, &syntax);
        MR_PUSH(commands.later_maps, commands.n_later_maps, mr_message_copy(&later));
    }
    *out = mr_message_copy(&commands);
    mr_messages_free(commands.later_maps, commands.n_later_maps);
    return MR_OK;
}

static mr_status furnish_folder(mr_job_run *run, mr_error *err) {
    const mr_dialect *dialect = &run->settings->dialect;
    mr_remove_tree(run->folder.code);
    MR_TRY(mr_make_folder(run->folder.code, err));
    run->commands->folder = mr_path_from(run->working_folder, run->folder.code);
    return dialect->furnish(dialect->owner, run->commands->folder, err);
}

static mr_status describe_commands(mr_job_run *run, mr_error *err) {
    const mr_settings *settings = run->settings;
    if (settings->dialect.commands)
        run->commands = mr_message_copy(settings->dialect.commands);
    else if (!settings->app && !settings->lab_program)
        MR_TRY(own_commands(settings, &run->commands, err));
    if (!(run->plan.job.commands = run->commands)) return MR_OK;
    if (settings->dialect.furnish) MR_TRY(furnish_folder(run, err));
    /* Better now than after all the maps. Other machines may have what this one lacks. */
    if (run->session->traits.is_remote || settings->dialect.commands) return MR_OK;
    const mr_command *all[] = {run->commands->map, run->commands->combine, run->commands->reduce};
    for (size_t i = 0; i < MR_COUNT(all); i++)
        if (all[i]) MR_TRY(mr_diagnose_command(all[i], "", false, err));
    for (size_t i = 0; i < run->commands->n_later_maps; i++)
        MR_TRY(mr_diagnose_command(run->commands->later_maps[i], "", false, err));
    return MR_OK;
}

static mr_status describe_app(mr_job_run *run, mr_error *err) {
    const char *app = run->settings->app;
    mr_job *job = &run->plan.job;
    if (!app) return MR_OK;
    if (mr_find_builtin(app)) {
        job->builtin = (char *)app;
        return MR_OK;
    }
    if (run->place && run->place->compiled)
        run->compiled_plugin = mr_strdup(run->place->compiled);
    else if (mr_has_suffix(app, ".c"))
        MR_TRY(mr_compile_job(app, run->folder.code, &run->compiled_plugin, err));
    job->plugin = run->compiled_plugin ? run->compiled_plugin : (char *)app;
    return mr_digest_file(job->plugin, &job->plugin_digest, err);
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

static void decide_on_sharing(mr_job_run *run) {
    const mr_format_spec *format = &run->format;
    mr_commands *commands = run->commands;
    commands->mapper_can_be_shared = !run->plan.code.mapper_wants_path && !format->header &&
                                     !mr_format_is_per_file(format) && !*commands->hadoop_job_id;
    commands->shares_mapper =
        commands->mapper_can_be_shared && run->plan.inputs.count > MAX_UNSHARED_FILES;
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
    MR_TRY(describe_app(run, err));
    MR_TRY(describe_commands(run, err));
    MR_TRY(mr_code_find(job, &settings->files, &run->plan.code, err));
    if (run->commands) decide_on_sharing(run);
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
    if (run->commands || app->inputs == 0 || app->inputs == count) return MR_OK;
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
    if (!run->commands) return run->plan.app->inputs ? argument : 0;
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
