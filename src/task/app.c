#include "task/app.h"

#include "base/memory.h"
#include "storage/file.h"
#include "task/builtins.h"
#include "task/line_app.h"

#include <dlfcn.h>
#include <stdlib.h>

/* The build compiles apps/NAME.c with MR_APP_SYMBOL defined as mr_app_NAME. */
#define DECLARE(name) extern const mr_app mr_app_##name;
#define ADDRESS(name) &mr_app_##name,
MR_FOR_EACH_BUILTIN(DECLARE)
const mr_app *const mr_builtin_apps[] = {MR_FOR_EACH_BUILTIN(ADDRESS) NULL};

const mr_app *mr_find_builtin(const char *name) {
    const mr_app *const *app = mr_builtin_apps;
    while (*app && strcmp((*app)->name, name) != 0) app++;
    return *app;
}

static mr_status open_plugin(const char *path, const mr_app **out, mr_error *err) {
    /* Without a slash, dlopen would search the system's libraries. */
    char *explicit_path = mr_format("%s%s", strchr(path, '/') ? "" : "./", path);
    void *library = dlopen(explicit_path, RTLD_NOW | RTLD_LOCAL);
    free(explicit_path);
    if (!library)
        return mr_error_set(err, MR_BAD_INPUT, "cannot load it as a plugin: %s", dlerror());
    if (!(*out = dlsym(library, "millrace_app")))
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
    if (!app->map) return "has no .map";
    if ((unsigned)app->input > MR_INPUT_RAW_LINES) return "has an unknown .input";
    if ((unsigned)app->fold > MR_FOLD_MAX) return "has an unknown .fold";
    if (app->flags >= 2 * MR_KEEPS_FORMAT) return "has unknown .flags";
    if (app->fold && app->combine) return "has both a .fold and a .combine";
    if (app->fold && app->flags & MR_IGNORES_REPEATS) return "has a .fold and MR_IGNORES_REPEATS";
    if (app->flags & MR_MAP_ONLY &&
        (app->reduce || app->combine || app->fold || app->flags & MR_SORTED))
        return "is MR_MAP_ONLY, so it cannot reduce, combine, fold or sort";
    return NULL;
}

mr_status mr_app_load(const mr_job *job, mr_app *out, mr_error *err) {
    if (job->commands && !*job->builtin && !*job->plugin) {
        *out = mr_line_app(job->commands);
        return MR_OK;
    }
    const mr_app *app = mr_find_builtin(job->builtin);
    if (job->plugin_digest) MR_TRY(check_unchanged(job, err));
    if (*job->plugin) MR_TRY(open_plugin(job->plugin, &app, err));
    if (!app) return mr_error_set(err, MR_BAD_INPUT, "this millrace has no app %s", job->builtin);
    *out = (mr_app){0};
    memcpy(out, app, MR_MIN(app->size, sizeof *out));
    if (job->commands && job->commands->input_key != MR__INPUT_KEY__NO_KEY)
        out->map = mr_line_app(job->commands).map;
    if (!out->name) out->name = "job";
    const char *mistake = find_mistake(out);
    return mistake ? mr_error_set(err, MR_BAD_INPUT, "its MR_APP %s", mistake) : MR_OK;
}
