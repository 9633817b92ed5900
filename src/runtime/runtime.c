/* Chooses the implementation. Commands stand in front of an app, which does whatever no command
 * does: the job's own app if it has one, and otherwise the line app. */
#include "runtime/runtime.h"

#include "runtime/c/app_runtime.h"
#include "runtime/command/command_runtime.h"
#include "runtime/command/line_app.h"
#include "runtime/python/python_runtime.h"
#include "runtime/python/step_file.h"

static mr_status load_app(const mr_job *job, mr_loaded_app *out, mr_error *err) {
    const mr_commands *commands = job->commands;
    if (commands && !*job->builtin && !*job->plugin) {
        *out = (mr_loaded_app){.app = mr_line_app(job)};
        return MR_OK;
    }
    MR_TRY(mr_app_load(job, out, err));
    if (commands && commands->input_key != MR__INPUT_KEY__NO_KEY)
        out->app.map = mr_line_app(job).map;
    return MR_OK;
}

static void vary(mr_code_variant variant, mr_app *app, mr_commands *commands) {
    switch (variant) {
    case MR_WHOLE_CODE:
    case MR_ECHO_MAP: break;
    case MR_NO_COMBINER:
        app->combine = NULL;
        commands->combine = NULL;
        break;
    case MR_NO_REDUCER:
        if (!(app->flags & MR_AGGREGATES)) /* Its reduce is all that can read its states. */
            *app = (mr_app){
                .name = app->name, .map = app->map, .map_rows = app->map_rows, .fold = app->fold};
        commands->reduce = NULL;
        break;
    case MR_ECHO_REDUCE:
        if (commands->reduce) break;
        app->reduce = NULL;
        app->fold = MR_FOLD_NONE;
        if (commands->n_folds == 0) break;
        app->flags &= ~(uint32_t)MR_AGGREGATES;
        app->setup = NULL;
        break;
    }
}

mr_status mr_runtime_open_variant(const mr_job *job, mr_code_variant variant, mr_runtime **out,
                                  mr_error *err) {
    mr_commands commands = MR__COMMANDS__INIT;
    if (job->commands) commands = *job->commands;
    *out = NULL;
    if (mr_is_python_step(job->plugin)) {
        MR_TRY(mr_python_runtime_open(job, variant, out, err));
        if (variant != MR_ECHO_MAP) return MR_OK;
    } else {
        mr_loaded_app loaded;
        MR_TRY(load_app(job, &loaded, err));
        vary(variant, &loaded.app, &commands);
        *out = mr_app_runtime_new(job, loaded);
    }
    bool echoes = variant == MR_ECHO_MAP || variant == MR_ECHO_REDUCE;
    if (job->commands || echoes) *out = mr_command_runtime_new(job, &commands, *out);
    if (echoes) mr_command_runtime_echo(*out, variant == MR_ECHO_MAP ? MR_MAP : MR_REDUCE);
    return MR_OK;
}

mr_status mr_runtime_open(const mr_job *job, mr_runtime **out, mr_error *err) {
    return mr_runtime_open_variant(job, MR_WHOLE_CODE, out, err);
}

bool mr_runtime_close(mr_runtime *runtime) {
    return !runtime || runtime->ops->close(runtime);
}
