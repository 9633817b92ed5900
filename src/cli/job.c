#include "cli/job.h"

#include "base/folder.h"
#include "cli/worker.h"
#include "cluster/pool.h"
#include "rpc/tcp.h"
#include "runtime/builtins.h"
#include "session/session.h"
#include "store/store.h"
#include "tools/check/check.h"

static const char *find_conflict(const mr_settings *settings) {
    if (settings->memory && settings->memory < MR_MIN_MEMORY)
        return "--memory must be at least 32M";
    if (settings->quiet && settings->verbose) return "give either --quiet or --verbose";
    if (settings->resume && settings->overwrite) return "give either --resume or --overwrite";
    if (settings->output && mr_store_for(settings->output)->is_read_only)
        return "-o cannot be a URL of the web, which is only read; give a folder or "
               "s3://BUCKET/PREFIX";
    if (settings->resume && !settings->output)
        return "--resume needs the job's folder: give -o DIR";
    if (settings->part_records && settings->part_size)
        return "give either --part-records or --part-size";
    bool by_network = settings->shuffle && strcmp(settings->shuffle, "network") == 0;
    if (settings->shuffle && !by_network && strcmp(settings->shuffle, "shared") != 0)
        return "--shuffle is network or shared";
    if (by_network && !mr_pool_traits_for(settings).uses_tcp)
        return "--shuffle network needs workers that come over TCP";
    if (settings->incremental && !settings->output)
        return "--incremental needs the job's folder: give -o DIR";
    if (settings->keeps_steps && !settings->output)
        return "--keep-steps needs the job's folder: give -o DIR";
    if (settings->incremental && by_network)
        return "--incremental keeps map output in DIR, so it takes no --shuffle network";
    if (settings->sequential && settings->task_timeout_ms)
        return "--sequential cannot end a task, so it takes no --task-timeout";
    return NULL;
}

/* Of several mappers, each takes the inputs that follow it; or, if the last has none after it, the
 * inputs that precede it. */
static mr_status share_out_inputs(mr_step_settings *step, mr_error *err) {
    mr_mapper_setting *mappers = step->mappers.items;
    const size_t count = step->mappers.count, inputs = step->inputs.count;
    if (count < 2) return MR_OK;
    if (mappers[count - 1].inputs_before == inputs)
        for (size_t i = count; i-- > 0;)
            mappers[i].inputs_before = i > 0 ? mappers[i - 1].inputs_before : 0;
    bool is_clear = mappers[0].inputs_before == 0 && mappers[count - 1].inputs_before < inputs;
    for (size_t i = step->reads_previous ? 2 : 1; i < count; i++)
        is_clear = is_clear && mappers[i - 1].inputs_before < mappers[i].inputs_before;
    if (is_clear) return MR_OK;
    return mr_error_set(err, MR_USAGE,
                        "each --map needs inputs of its own, as in --map A left/ --map B right/\n  "
                        "to run one command after another, write --map 'A | B'");
}

static mr_status check_operands(const mr_settings *settings, const mr_step_settings *step,
                                mr_error *err) {
    const bool needs_app = !mr_step_has_commands(step);
    const size_t count = step->inputs.count;
    if (step != settings->steps && count < needs_app)
        return mr_error_set(err, MR_USAGE, "give an APP, or commands such as --map CMD");
    if (step->reads_previous || count > needs_app) return MR_OK;
    if (step != settings->steps)
        return mr_error_set(err, MR_USAGE,
                            "a step after --and reads only what it names, so give it an INPUT");
    return mr_error_set(
        err, MR_USAGE, "give %s: millrace run %s INPUT...%s (see --help)",
        count > 0 || !needs_app ? "an INPUT, or - for standard input" : "an APP and an INPUT",
        needs_app ? "APP" : "--map CMD", settings->step_count > 1 ? " --then STEP" : "");
}

/* Sorts a step's operands into its app and its inputs. */
static mr_status settle_step(const mr_settings *settings, mr_step_settings *step, mr_error *err) {
    mr_strings *operands = &step->inputs;
    MR_TRY(check_operands(settings, step, err));
    if (step->fold && step->combine)
        return mr_error_set(err, MR_USAGE, "--fold is the combiner, so it takes no --combine");
    const char *first = operands->count > 0 ? operands->items[0] : "";
    if (!mr_step_has_commands(step)) {
        step->app = first;
        memmove(operands->items, operands->items + 1, --operands->count * sizeof(char *));
    } else if (mr_find_builtin(first) && !mr_exists(first)) {
        return mr_error_set(err, MR_USAGE,
                            "give either the app %s or --map, --combine, --reduce, --fold, "
                            "--group-by and --sort-by",
                            first);
    }
    /* A step that names the one before it reads it there, and not first. */
    for (size_t i = 0; i < operands->count && step->reads_previous; i++)
        step->reads_previous =
            !mr_names_a_step(operands->items[i]) ||
            &settings->steps[mr_find_step(settings, operands->items[i] + strlen(MR_STEP_PREFIX))] !=
                step - 1;
    return share_out_inputs(step, err);
}

static mr_status settle_steps(mr_arguments *arguments, mr_error *err) {
    mr_settings *settings = &arguments->settings;
    for (size_t i = 0; i < settings->step_count; i++)
        if (settle_step(settings, &settings->steps[i], err) != MR_OK)
            return i > 0 ? mr_wrap(err, "step %zu", i + 1) : err->code;
    const char *conflict = find_conflict(settings);
    if (conflict) return mr_error_set(err, MR_USAGE, "%s", conflict);
    settings->resume |= settings->incremental && !settings->overwrite;
    return MR_OK;
}

static const char *find_sharding_option(const mr_settings *settings) {
    if (settings->partition_by) return "--partition-by";
    if (settings->part_records) return "--part-records";
    return settings->part_size ? "--part-size" : NULL;
}

static mr_status run_job(mr_arguments *arguments, mr_error *err) {
    MR_TRY(settle_steps(arguments, err));
    const char *sharding = find_sharding_option(&arguments->settings);
    if (sharding && !arguments->settings.output)
        return mr_error_set(err, MR_USAGE, "%s needs a folder: give -o DIR", sharding);
    return mr_run_job(&arguments->settings, err);
}

mr_status mr_cli_check(mr_arguments *arguments, mr_error *err) {
    MR_TRY(settle_steps(arguments, err));
    return mr_check_job(&arguments->settings, err);
}

static const char *find_launch_conflict(const mr_settings *settings) {
    if (settings->on && settings->launch) return "give either --on or --launch";
    const bool on_slurm = settings->on && strcmp(settings->on, "slurm") == 0;
    if (settings->sbatch.count > 0 && !on_slurm) return "--sbatch goes with --on slurm";
    if (settings->hosts && !settings->launch && !on_slurm)
        return "--hosts goes with --launch or --on slurm; for ssh, give --on ssh:HOST,...";
    if (settings->listen && !mr_pool_traits_for(settings).uses_tcp)
        return "--listen goes with --on slurm, --on ssh or --launch; to start the workers "
               "yourself, use `millrace coordinator`";
    if (settings->listen && !mr_is_tcp(settings->listen))
        return "launched workers come over TCP, so --listen is HOST:PORT";
    if (settings->sequential && mr_pool_traits_for(settings).is_remote)
        return "--sequential has no workers, so it takes no --on or --launch";
    return NULL;
}

mr_status mr_cli_run(mr_arguments *arguments, mr_error *err) {
    mr_settings *settings = &arguments->settings;
    const char *conflict = find_launch_conflict(settings);
    if (conflict) return mr_error_set(err, MR_USAGE, "%s", conflict);
    return run_job(arguments, err);
}

mr_status mr_cli_coordinator(mr_arguments *arguments, mr_error *err) {
    const mr_settings *settings = &arguments->settings;
    if (!settings->listen)
        return mr_error_set(
            err, MR_USAGE,
            "give the address for workers to come to: --listen HOST:PORT or --listen unix:PATH");
    MR_TRY(mr_check_address(settings->listen, settings->secret_file, err));
    return run_job(arguments, err);
}
