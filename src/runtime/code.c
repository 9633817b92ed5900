#include "runtime/code.h"

#include "base/file.h"
#include "base/folder.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/nearest.h"
#include "base/typed_marks.h"
#include "job/output_names.h"
#include "runtime/builtins.h"
#include "runtime/compile.h"
#include "runtime/digest.h"
#include "runtime/python/step_file.h"

#include <stdlib.h>
#include <unistd.h>

mr_status mr_code_check_app(const char *app, mr_error *err) {
    if (!app || mr_find_builtin(app)) return MR_OK;
    if (strchr(app, '/') || mr_has_suffix(app, ".c") || mr_has_suffix(app, ".so") ||
        mr_is_python_step(app))
        return access(app, R_OK) == 0 ? MR_OK : mr_error_errno(err, "cannot read the app %s", app);
    mr_error_set(err, MR_USAGE, "there is no app %s; give a job.c, a job.so, or one of:",
                 mr_quote(mr_str(app)).text);
    mr_nearest nearest = {mr_str(app)};
    for (const mr_app *const *builtin = mr_builtin_apps; *builtin; builtin++) {
        mr_error_append(err, " %s", (*builtin)->name);
        mr_nearest_offer(&nearest, mr_str((*builtin)->name));
    }
    return mr_nearest_suggest(&nearest, err);
}

/* It is known by the digests that it states, since its pickle's bytes differ from run to run. */
static mr_status prepare_python(const mr_code_options *options, mr_job *job, mr_code *code,
                                mr_error *err) {
    mr_python_step step;
    mr_status status =
        mr_python_step_read(options->compiled ? options->compiled : options->app, &step, err);
    job->plugin_digest = mr_hash_number(step.map_digest, MR_TYPED_VERSION);
    code->reduce_digest = step.reduce_digest;
    if (status == MR_OK) code->summary = mr_sprintf("the Python functions %s", step.name);
    for (size_t i = 0; i < step.modules.count; i++)
        MR_PUSH(code->contents.items, code->contents.count, mr_strdup(step.modules.items[i]));
    mr_python_step_free(&step);
    MR_TRY(status);
    if (options->compiled)
        code->compiled = mr_strdup(options->compiled);
    else
        MR_TRY(mr_python_step_copy(options->app, options->folder, &code->compiled, err));
    job->plugin = code->compiled;
    MR_PUSH(code->contents.items, code->contents.count, mr_strdup(job->plugin));
    return MR_OK;
}

static mr_status prepare_app(const mr_code_options *options, mr_job *job, mr_code *code,
                             mr_error *err) {
    const char *app = options->app;
    if (mr_find_builtin(app)) {
        job->builtin = (char *)app;
        return MR_OK;
    }
    if (mr_is_python_step(app)) return prepare_python(options, job, code, err);
    if (options->compiled)
        code->compiled = mr_strdup(options->compiled);
    else if (mr_has_suffix(app, ".c"))
        MR_TRY(mr_compile_job(app, options->folder, options->earlier_digest, &code->compiled, err));
    job->plugin = code->compiled ? code->compiled : (char *)app;
    code->runs_when_opened = true;
    MR_PUSH(code->contents.items, code->contents.count, mr_strdup(job->plugin));
    return mr_digest_file(job->plugin, &job->plugin_digest, err);
}

static mr_status take_given_commands(const mr_code_options *options, mr_job *job, mr_code *code,
                                     mr_error *err) {
    job->commands = code->commands = mr_message_copy(options->given_commands);
    if (!options->unpack) return MR_OK;
    mr_remove_tree(options->folder);
    MR_TRY(mr_make_folder(options->folder, err));
    job->commands->folder = mr_path_from(job->working_folder, options->folder);
    return options->unpack(options->owner, job->commands->folder, err);
}

static mr_status make_commands(const mr_code_options *options, mr_job *job, mr_code *code,
                               mr_error *err) {
    MR_TRY(mr_commands_from_options(&options->commands, &code->commands, err));
    job->commands = code->commands;
    /* Better now than after all the maps. */
    return options->runs_elsewhere ? MR_OK : mr_commands_check_programs(job->commands, err);
}

static char *summarize(const char *app, const mr_job *job) {
    if (!app) return mr_strdup(job->commands ? "the text of the commands" : "no code");
    return mr_sprintf("%s %s%s", *job->builtin ? "the built-in" : "the code of", app,
                      job->commands ? "; the text of the commands" : "");
}

mr_status mr_code_prepare(const mr_code_options *options, mr_job *job, mr_code *out,
                          mr_error *err) {
    assert(job->format && *job->working_folder);
    *out = (mr_code){0};
    if (options->app) MR_TRY(prepare_app(options, job, out, err));
    if (options->given_commands)
        MR_TRY(take_given_commands(options, job, out, err));
    else if (!options->app && !options->is_workers_own)
        MR_TRY(make_commands(options, job, out, err));
    if (!out->summary) out->summary = summarize(options->app, job);
    return mr_code_digest(job, options, out, err);
}

mr_status mr_code_refresh(mr_job *job, const char *source, const char *folder, mr_code *out,
                          mr_error *err) {
    *out = (mr_code){0};
    job->plugin_digest = 0;
    if (!*source) return MR_OK;
    if (mr_is_python_step(source)) {
        if (!mr_exists(job->plugin)) job->plugin = (char *)source;
        if (mr_exists(job->plugin)) return MR_OK;
        return mr_error_set(err, MR_FAILED,
                            "a job that has succeeded keeps no copy of its Python functions; to "
                            "step through them, use take()");
    }
    MR_TRY(mr_compile_job(source, folder, NULL, &out->compiled, err));
    job->plugin = out->compiled;
    return MR_OK;
}

mr_status mr_code_declare_outputs(mr_job *job, const mr_app_info *app, const mr_strings *declared,
                                  mr_error *err) {
    if (declared->count > 0 && !job->commands)
        return mr_error_set(err, MR_USAGE,
                            "--named-output is for commands; an app lists its own in .outputs");
    job->named_outputs = declared->count > 0 ? declared->items : app->outputs;
    job->n_named_outputs = declared->count > 0 ? declared->count : app->n_outputs;
    MR_TRY(mr_output_names_check(job, err));
    return mr_commands_check_outputs(job, err);
}

void mr_code_supply_app(mr_job *job, const char *path) {
    if (!*job->builtin && !*job->plugin) job->plugin = (char *)path;
}

const char *mr_code_app_name(const mr_job *job) {
    if (mr_is_python_step(job->plugin)) return "the Python functions";
    return *job->builtin ? job->builtin : job->plugin;
}

bool mr_code_prints_in_process(const mr_job *job) {
    return *job->plugin != '\0';
}

void mr_code_free(mr_code *code) {
    free(code->mapper_digests);
    mr_strings_free(code->files.items, code->files.count);
    mr_strings_free(code->contents.items, code->contents.count);
    free(code->compiled);
    free(code->summary);
    mr_message_free(code->commands);
}
