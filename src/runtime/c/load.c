#include "runtime/c/load.h"

#include "base/folder.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/nearest.h"
#include "runtime/builtins.h"
#include "runtime/c/context.h"

#include <dlfcn.h>
#include <stdlib.h>

enum { MAX_STAGES = 64 }; /* So that a circle of `then` links ends. */

/* 0 where /proc cannot tell. */
static size_t count_threads(void) {
    mr_strings threads = {0};
    mr_error ignored;
    mr_list_folder("/proc/self/task", &threads.items, &threads.count, &ignored);
    mr_strings_free(threads.items, threads.count);
    return threads.count;
}

static mr_status open_plugin(const char *path, mr_loaded_app *loaded, const mr_app **out,
                             mr_error *err) {
    /* Without a slash, dlopen would search the system's libraries. */
    loaded->path = mr_sprintf("%s%s", strchr(path, '/') ? "" : "./", path);
    loaded->threads = count_threads();
    loaded->library = dlopen(loaded->path, RTLD_NOW | RTLD_LOCAL);
    if (!loaded->library)
        return mr_error_set(err, MR_BAD_INPUT, "cannot load it as a plugin: %s", dlerror());
    if (!(*out = dlsym(loaded->library, "millrace_app")))
        return mr_error_set(err, MR_BAD_INPUT, "not a millrace plugin: it has no MR_APP(...)");
    if ((*out)->abi > MR_ABI)
        return mr_error_set(err, MR_BAD_INPUT,
                            "it was built for the newer ABI %u, and this millrace has ABI %d; "
                            "rebuild it with this millrace.h, or upgrade",
                            (*out)->abi, MR_ABI);
    return MR_OK;
}

static mr_status check_unchanged(const mr_job *job, mr_error *err) {
    uint64_t digest;
    MR_TRY(mr_digest_file(job->plugin, &digest, err));
    if (digest == job->plugin_digest) return MR_OK;
    return mr_error_set(err, MR_FAILED, "%s was changed during the job", job->plugin);
}

static const char *find_mistake(const mr_app *app) {
    bool groups = app->group_fields || app->sort_by;
    if (!app->map && !app->map_rows) return "has no .map";
    if (app->map && app->map_rows) return "has both a .map and a .map_rows";
    if ((unsigned)app->input > MR_INPUT_RAW_LINES) return "has an unknown .input";
    if ((unsigned)app->fold > MR_FOLD_MAX) return "has an unknown .fold";
    if (app->flags >= 2 * MR_FIELDS_ONLY) return "has unknown .flags";
    if (app->fold && app->combine) return "has both a .fold and a .combine";
    if (app->fold && app->flags & MR_IGNORES_REPEATS) return "has a .fold and MR_IGNORES_REPEATS";
    if (app->flags & MR_AGGREGATES && (!app->reduce || app->fold || app->combine ||
                                       app->flags & (MR_IGNORES_REPEATS | MR_FIRST_VALUE_ONLY)))
        return "is MR_AGGREGATES, so it needs a .reduce and no other way to shrink values";
    if (app->flags & MR_FIRST_VALUE_ONLY &&
        (!app->reduce || app->fold || app->combine || app->flags & MR_IGNORES_REPEATS))
        return "is MR_FIRST_VALUE_ONLY, so it needs a .reduce and no other way to shrink values";
    if (app->flags & MR_MAP_ONLY &&
        (app->reduce || app->combine || app->fold || app->flags & MR_SORTED))
        return "is MR_MAP_ONLY, so it cannot reduce, combine, fold or sort";
    if (app->flags & MR_MAP_ONLY && (groups || app->flags & MR_ONE_PARTITION))
        return "is MR_MAP_ONLY, so it has no groups or partitions";
    if (groups && app->fold && app->reduce)
        return "groups its keys, so it cannot have both a .fold and a .reduce";
    if (app->then && app->flags & MR_KEEPS_FORMAT)
        return "has a .then, which reads lines, so only its last stage can be MR_KEEPS_FORMAT";
    if ((app->side_input && app->side_input >= app->inputs) ||
        (uint64_t)app->optional_sides >> MR_MIN(app->inputs, 32u))
        return "has a side input that is not among its .inputs";
    if (app->side_input && app->optional_sides) return "has both a .side_input and .optional_sides";
    if (app->spread && (app->inputs != 2 || !app->reduce || groups || app->fold || app->combine ||
                        app->flags & (MR_IGNORES_REPEATS | MR_FIRST_VALUE_ONLY | MR_AGGREGATES)))
        return "has a .spread, so it needs two .inputs and a .reduce, and cannot shrink or group";
    if (app->until && (!app->then || app->outputs))
        return "has an .until, so it needs a .then and can have no .outputs";
    return NULL;
}

static mr_status check_param(const char *names, mr_bytes name, mr_error *err) {
    mr_nearest nearest = {name};
    for (const char *at = names; *(at += strspn(at, ", ")); at += strcspn(at, ", ")) {
        mr_bytes known = {at, strcspn(at, ", ")};
        if (mr_bytes_equal(known, name)) return MR_OK;
        mr_nearest_offer(&nearest, known);
    }
    mr_error_set(err, MR_USAGE, "there is no parameter %s; it takes %s", mr_quote(name).text,
                 *names ? names : "none");
    if (mr_bytes_equal(name, mr_str("separator")) || mr_bytes_equal(name, mr_str("sep")))
        return mr_error_append(err, "\n  to say what separates fields, give --separator");
    return mr_nearest_suggest(&nearest, err);
}

static mr_status check_params(const mr_job *job, const char *names, mr_error *err) {
    for (size_t i = 0; names && i < job->n_params; i++)
        MR_TRY(check_param(names, (mr_bytes){job->params[i], strcspn(job->params[i], "=")}, err));
    return MR_OK;
}

static mr_status configure(const mr_job *job, mr_app *app, mr_error *err) {
    mr_progress progress;
    mr_account account;
    mr_context context;
    mr_account_open(&account, job, NULL, &progress);
    mr_context_start(&context, app, &account);
    mr_status status = mr_context_check(&context, app->configure(&context.task, app));
    mr_context_free(&context);
    mr_account_close(&account);
    return status == MR_OK ? MR_OK : mr_error_set(err, MR_USAGE, "%s", account.error.message);
}

/* A stage with no name of its own goes by `name`. */
static mr_status load_stage(const mr_job *job, const mr_app *stage, const char *name, mr_app *out,
                            mr_error *err) {
    if (!stage || stage->size == 0)
        return mr_error_set(err, MR_BAD_INPUT, "its .then is not an MR_STAGE(...)");
    *out = (mr_app){0};
    memcpy(out, stage, MR_MIN(stage->size, sizeof *out));
    if (!out->name) out->name = name;
    if (out->configure) MR_TRY(configure(job, out, err));
    const char *mistake = find_mistake(out);
    return mistake ? mr_error_set(err, MR_BAD_INPUT, "its MR_APP %s", mistake) : MR_OK;
}

static mr_status load(const mr_job *job, mr_loaded_app *loaded, mr_error *err) {
    mr_app *out = &loaded->app;
    const mr_app *app = mr_find_builtin(job->builtin);
    if (job->plugin_digest) MR_TRY(check_unchanged(job, err));
    if (*job->plugin) MR_TRY(open_plugin(job->plugin, loaded, &app, err));
    if (!app) return mr_error_set(err, MR_BAD_INPUT, "this millrace has no app %s", job->builtin);
    if (job->app_stage >= MAX_STAGES)
        return mr_error_set(err, MR_BAD_INPUT, "it has more than %d stages", MAX_STAGES);
    MR_TRY(check_params(job, app->params, err));
    MR_TRY(load_stage(job, app, "job", out, err));
    if (out->until) return mr_error_set(err, MR_BAD_INPUT, "its first stage cannot have an .until");
    for (uint32_t i = 0; i < job->app_stage; i++)
        MR_TRY(load_stage(job, out->then, out->name, out, err));
    return MR_OK;
}

mr_status mr_app_load(const mr_job *job, mr_loaded_app *out, mr_error *err) {
    *out = (mr_loaded_app){0};
    mr_status status = load(job, out, err);
    if (status != MR_OK) mr_app_unload(out);
    return status;
}

/* The loader keeps a library that has unique symbols, as C++ makes, or that asks to be kept. One
 * that left a thread is not even closed, since the thread would lose its code. */
static bool close_library(const mr_loaded_app *loaded) {
    if (count_threads() > loaded->threads) return false;
    dlclose(loaded->library);
    void *remaining = dlopen(loaded->path, RTLD_LAZY | RTLD_NOLOAD);
    if (remaining) dlclose(remaining);
    return !remaining;
}

bool mr_app_unload(mr_loaded_app *loaded) {
    bool is_gone = !loaded->library || close_library(loaded);
    free(loaded->path);
    *loaded = (mr_loaded_app){0};
    return is_gone;
}
