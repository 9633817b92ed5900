#include "compat/streaming.h"

#include "base/folder.h"
#include "base/hash.h"
#include "base/log.h"
#include "compat/streaming_classes.h"
#include "compat/streaming_command.h"
#include "compat/streaming_environment.h"
#include "compat/streaming_formats.h"
#include "compat/streaming_inputs.h"
#include "compat/streaming_keys.h"
#include "compat/streaming_paths.h"
#include "compat/streaming_rules.h"
#include "session/session.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

const char mr_streaming_help[] =
    "Usage: millrace streaming [OPTIONS] -input PATH... -output DIR [HADOOP OPTIONS]\n"
    "\n"
    "Runs a Hadoop Streaming job on this machine, and writes the parts that Hadoop would.\n"
    "\n"
    "Hadoop's options:\n"
    "  -input PATH...             files, folders or globs\n"
    "  -output DIR                a folder that does not exist yet\n"
    "  -mapper, -combiner, -reducer COMMAND\n"
    "                             run with no shell; the reducer may be NONE or aggregate\n"
    "  -numReduceTasks N          0 is map-only (default: 1)\n"
    "  -D NAME=VALUE              a property, such as stream.num.map.output.key.fields\n"
    "  -conf FILE                 properties in Hadoop's XML\n"
    "  -files, -archives A,B      ship these to the commands' folder; A#NAME renames\n"
    "  -cmdenv NAME=VALUE         a variable for the commands\n"
    "  -partitioner CLASS         HashPartitioner or KeyFieldBasedPartitioner\n"
    "  -inputformat CLASS         TextInputFormat, KeyValueTextInputFormat, NLineInputFormat\n"
    "  -lazyOutput                write no part that would be empty\n"
    "  -file, -cacheFile, -cacheArchive, -jobconf, -outputformat, -verbose\n"
    "\n"
    "Options:\n"
    "      --resume               go on from the work that is already in DIR\n"
    "      --overwrite            start afresh, and replace the result in DIR\n"
    "  -j, --slots N, --memory SIZE, --split-size SIZE, --attempts N, --no-sync,\n"
    "      --skip-bad-records N, --skip-bad-files, --scratch DIR\n"
    "                             as for `millrace run`\n"
    "\n"
    "Examples:\n"
    "  millrace streaming -files map.py,reduce.py -input books -output counts \\\n"
    "      -mapper map.py -reducer reduce.py\n";

/* Owns all that the settings point to. */
typedef struct {
    mr_streaming_options options;
    mr_settings settings;
    mr_step_settings step;
    mr_commands commands;
    mr_command map, combine, reduce;
    mr_shipment shipment;
    mr_strings environment;
    char *working_folder, *output, *resume_command;
    uint32_t any_status[255];
} translation;

static bool is_command(const char *given, const char *identity) {
    return given && !mr_is_hadoop_class(given, identity);
}

static mr_status add_command(translation *job, const char *option, const char *text, mr_phase phase,
                             mr_command *command, mr_error *err) {
    MR_TRY(mr_streaming_command_parse(option, text, &job->options.lone_files, &job->shipment,
                                      command, err));
    return mr_streaming_pipe_format(&job->options, phase, command, err);
}

static mr_status plan_map(translation *job, mr_error *err) {
    const char *mapper = job->options.mapper;
    if (is_command(mapper, "IdentityMapper")) {
        job->commands.map = &job->map;
        MR_TRY(add_command(job, "-mapper", mapper, MR_MAP, &job->map, err));
    }
    return mr_streaming_input_format(&job->options, job->commands.map, &job->settings,
                                     &job->commands, err);
}

static mr_status plan_combine(translation *job, mr_error *err) {
    job->commands.combine = &job->combine;
    MR_TRY(add_command(job, "-combiner", job->options.combiner, MR_REDUCE, &job->combine, err));
    if (job->map.output && job->map.output->key_fields != job->combine.output->key_fields)
        mr_log(
            "warning: the combiner's lines are cut as the reducer's are, so its keys will not be "
            "the mapper's; see stream.num.reduce.output.key.fields");
    return MR_OK;
}

static mr_status plan_reduce(translation *job, mr_error *err) {
    const mr_streaming_options *options = &job->options;
    mr_settings *settings = &job->settings;
    job->step.reducers = (mr_optional){true, 1};
    MR_TRY(mr_property_count(&options->properties, MR_REDUCES, 0, MR_MAX_PARTITIONS,
                             &job->step.reducers.value, err));
    bool reduces = is_command(options->reducer, "IdentityReducer");
    bool combines = is_command(options->combiner, "IdentityReducer");
    if (job->step.reducers.value == 0) {
        if (reduces || combines)
            mr_log("warning: with no reduce tasks, the %s is never run",
                   reduces ? "reducer" : "combiner");
        return MR_OK;
    }
    bool keys_are_offsets =
        !job->commands.map && job->commands.input_key == MR__INPUT_KEY__OFFSET_KEY;
    MR_TRY(
        mr_streaming_arrange_keys(&options->properties, keys_are_offsets, &settings->dialect, err));
    if (job->map.output)
        mr_streaming_check_key_fields(&options->properties, &settings->dialect, job->map.output);
    if (reduces && strcmp(options->reducer, "aggregate") == 0) {
        if (combines) mr_log("warning: ignoring -combiner, since aggregate has its own");
        job->step.app = "aggregate";
        return MR_OK;
    }
    if (combines) MR_TRY(plan_combine(job, err));
    if (!reduces) return MR_OK;
    job->commands.reduce = &job->reduce;
    return add_command(job, "-reducer", options->reducer, MR_REDUCE, &job->reduce, err);
}

/* What one phase is given is no part of a task's identity, so a digest of it joins the variables
 * that are. */
static void plan_phase_environment(translation *job, mr_phase phase) {
    mr_strings own = mr_streaming_phase_environment(&job->options, phase);
    uint64_t digest = 0;
    for (size_t i = 0; i < own.count; i++) {
        mr_streaming_rules_add_variable(&job->commands, phase, own.items[i]);
        digest = mr_hash_text(digest, own.items[i]);
    }
    if (own.count > 0)
        MR_PUSH(job->environment.items, job->environment.count,
                mr_sprintf("millrace_%s_env_digest=%016" PRIx64, mr_phase_name(phase), digest));
    mr_strings_free(own.items, own.count);
}

static void plan_environment(translation *job) {
    const mr_streaming_options *options = &job->options;
    mr_strings *variables = &job->environment;
    if (!getenv("TMPDIR")) MR_PUSH(variables->items, variables->count, mr_strdup("TMPDIR=/tmp"));
    /* Among the variables, the names count when a resumed job compares its code. */
    char *shipped = mr_shipment_describe(&job->shipment);
    MR_PUSH(variables->items, variables->count,
            mr_sprintf("mapreduce_job_cache_files=%s", shipped));
    free(shipped);
    mr_properties_export(&options->properties, variables);
    for (size_t i = 0; i < options->variables.count; i++)
        MR_PUSH(variables->items, variables->count, mr_strdup(options->variables.items[i]));

    /* It follows the output folder, so that a resumed job is the same job. */
    uint64_t hash = mr_hash(mr_hash(0, mr_str(job->working_folder)), mr_str(job->output));
    char job_id[32];
    snprintf(job_id, sizeof job_id, "local%u_0001", (unsigned)(hash & INT32_MAX));
    mr_streaming_rules_set(&job->commands, job_id);
    plan_phase_environment(job, MR_MAP);
    plan_phase_environment(job, MR_REDUCE);
    job->commands.environment = variables->items;
    job->commands.n_environment = variables->count;
}

static void plan_exit_statuses(translation *job) {
    if (mr_property_flag(&job->options.properties, "stream.non.zero.exit.is.failure", true)) return;
    for (uint32_t i = 0; i < MR_COUNT(job->any_status); i++) job->any_status[i] = i + 1;
    job->commands.ok_statuses = job->any_status;
    job->commands.n_ok_statuses = MR_COUNT(job->any_status);
}

static mr_status plan_output(translation *job, mr_error *err) {
    mr_settings *settings = &job->settings;
    const char *path;
    MR_TRY(mr_local_path(job->options.output, &path, err));
    settings->output = job->output = mr_tidy_path(job->working_folder, path);
    if (mr_exists(job->output) && !settings->resume && !settings->overwrite)
        return mr_error_set(err, MR_FAILED,
                            "the output folder %s already exists; give --resume to go on from the "
                            "work in it, or --overwrite to start afresh",
                            job->output);
    return mr_streaming_output_format(&job->options, settings, err);
}

static mr_status translate(translation *job, mr_error *err) {
    mr_settings *settings = &job->settings;
    *settings = job->options.settings;
    job->step = job->options.step;
    settings->steps = &job->step;
    settings->step_count = 1;
    settings->name = mr_property_text(&job->options.properties, MR_JOB_NAME, NULL);
    settings->resume_command = job->resume_command;
    settings->dialect = (mr_dialect){.inputs_are_files = true,
                                     .lone_files = true,
                                     .keeps_any_bytes = true,
                                     .reduce_attempts = settings->dialect.reduce_attempts,
                                     .commands = &job->commands,
                                     .unpack = mr_shipment_unload,
                                     .owner = &job->shipment};
    if (!(job->working_folder = getcwd(NULL, 0)))
        return mr_error_errno(err, "find the current folder");
    MR_TRY(plan_output(job, err));
    MR_TRY(mr_shipment_list(&job->options, job->working_folder, &job->shipment, err));
    MR_TRY(plan_map(job, err));
    MR_TRY(plan_reduce(job, err));
    plan_environment(job);
    plan_exit_statuses(job);
    for (size_t i = 0; i < job->shipment.count; i++)
        MR_PUSH(settings->files.items, settings->files.count, job->shipment.items[i].path);
    MR_TRY(mr_streaming_list_inputs(&job->options, job->working_folder, settings, err));
    /* A map-only job has a part for each task, and the engine always runs one. */
    if (job->step.inputs.count == 0 && job->step.reducers.value == 0)
        settings->dialect.omits_empty_parts = true;
    mr_properties_warn_unread(&job->options.properties);
    return MR_OK;
}

static void narrate(const translation *job) {
    for (size_t i = 0; i < job->step.inputs.count; i++)
        mr_log("reading %s", job->step.inputs.items[i]);
    for (size_t i = 0; i < job->shipment.count; i++)
        mr_log("shipping %s as %s", job->shipment.items[i].path, job->shipment.items[i].name);
}

static void release(translation *job) {
    mr_command *commands[] = {&job->map, &job->combine, &job->reduce};
    for (size_t i = 0; i < MR_COUNT(commands); i++) {
        mr_strings_free(commands[i]->argv, commands[i]->n_argv);
        free(commands[i]->output);
    }
    free(job->commands.input);
    mr_streaming_rules_free(&job->commands);
    mr_key_fields_free(job->settings.dialect.partition_fields);
    mr_key_fields_free(job->settings.dialect.order);
    mr_strings_free(job->step.inputs.items, job->step.inputs.count);
    free(job->settings.files.items);
    mr_strings_free(job->environment.items, job->environment.count);
    mr_shipment_free(&job->shipment);
    mr_streaming_options_free(&job->options);
    free(job->working_folder);
    free(job->output);
    free(job->resume_command);
}

static mr_status run(translation *job, mr_error *err) {
    MR_TRY(translate(job, err));
    if (job->options.verbose) narrate(job);
    return mr_run_job(&job->settings, err);
}

mr_status mr_streaming_run(int argc, char **argv, mr_error *err) {
    translation job = {.commands = MR__COMMANDS__INIT,
                       .resume_command = mr_streaming_resume_command(argc, argv)};
    mr_status status = mr_streaming_options_parse(argc, argv, &job.options, err);
    if (status == MR_OK && job.options.help)
        fputs(mr_streaming_help, stdout);
    else if (status == MR_OK)
        status = run(&job, err);
    release(&job);
    return status;
}
