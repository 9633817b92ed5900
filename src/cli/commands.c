#include "cli/commands.h"

#include "base/units.h"
#include "cli/show_status.h"
#include "engine/check.h"
#include "engine/control.h"
#include "engine/kept.h"
#include "engine/replay.h"
#include "engine/run.h"
#include "rpc/tcp.h"
#include "storage/folder.h"
#include "task/app.h"
#include "watch/logs.h"
#include "watch/report.h"
#include "worker/lifeline.h"
#include "worker/worker.h"

#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

static const char *find_conflict(const mr_settings *settings) {
    if (settings->memory && settings->memory < MR_MIN_MEMORY)
        return "--memory must be at least 32M";
    if (settings->fold && settings->combine)
        return "--fold is the combiner, so it takes no --combine";
    if (settings->quiet && settings->verbose) return "give either --quiet or --verbose";
    if (settings->resume && settings->overwrite) return "give either --resume or --overwrite";
    if (settings->resume && !settings->output)
        return "--resume needs the job's folder: give -o DIR";
    bool by_network = settings->shuffle && strcmp(settings->shuffle, "network") == 0;
    if (settings->shuffle && !by_network && strcmp(settings->shuffle, "shared") != 0)
        return "--shuffle is network or shared";
    if (by_network && !settings->secret_file && !mr_workers_are_launched(settings))
        return "--shuffle network needs workers that come over TCP";
    if (settings->incremental && !settings->output)
        return "--incremental needs the job's folder: give -o DIR";
    if (settings->incremental && by_network)
        return "--incremental keeps map output in DIR, so it takes no --shuffle network";
    if (settings->sequential && settings->task_timeout_ms)
        return "--sequential cannot end a task, so it takes no --task-timeout";
    return NULL;
}

/* Sorts a step's operands into its app and its inputs. */
/* Of several mappers, each takes the inputs that follow it; or, if the last has none after it, the
 * inputs that precede it. */
static mr_status share_out_inputs(mr_arguments *arguments, mr_error *err) {
    mr_mapper_setting *mappers = arguments->settings.mappers.items;
    const size_t count = arguments->settings.mappers.count, inputs = arguments->operands.count;
    if (count < 2) return MR_OK;
    arguments->settings.mappers.inputs = inputs;
    if (mappers[count - 1].inputs_before == inputs)
        for (size_t i = count; i-- > 0;)
            mappers[i].inputs_before = i ? mappers[i - 1].inputs_before : 0;
    bool is_clear = mappers[0].inputs_before == 0 && mappers[count - 1].inputs_before < inputs;
    for (size_t i = arguments->step > 0 ? 2 : 1; i < count; i++)
        is_clear = is_clear && mappers[i - 1].inputs_before < mappers[i].inputs_before;
    if (is_clear) return MR_OK;
    return mr_error_set(err, MR_USAGE,
                        "each --map needs inputs of its own, as in --map A left/ --map B right/\n  "
                        "to run one command after another, write --map 'A | B'");
}

static mr_status settle_step(mr_arguments *arguments, mr_error *err) {
    mr_settings *settings = &arguments->settings;
    const mr_strings *operands = &arguments->operands;
    size_t apps = !mr_settings_have_commands(settings);
    if (arguments->step > 0 && operands->count < apps)
        return mr_error_set(err, MR_USAGE, "give an APP, or commands such as --map CMD");
    if (arguments->step == 0 && operands->count <= apps)
        return mr_error_set(err, MR_USAGE, "give %s: millrace run %s INPUT...%s (see --help)",
                            operands->count || !apps ? "an INPUT, or - for standard input"
                                                     : "an APP and an INPUT",
                            apps ? "APP" : "--map CMD", arguments->next ? " --then STEP" : "");
    const char *conflict = find_conflict(settings),
               *first = operands->count ? operands->items[0] : "";
    if (conflict) return mr_error_set(err, MR_USAGE, "%s", conflict);
    MR_TRY(share_out_inputs(arguments, err));
    if (!apps && mr_find_builtin(first) && !mr_exists(first))
        return mr_error_set(err, MR_USAGE,
                            "give either the app %s or --map, --combine, --reduce, --fold, "
                            "--group-by and --sort-by",
                            first);
    settings->app = apps ? first : NULL;
    if (operands->count > apps)
        settings->inputs = (mr_strings){operands->items + apps, operands->count - apps};
    settings->resume |= settings->incremental && !settings->overwrite;
    if (settings->incremental) settings->shuffle = "shared";
    return MR_OK;
}

static mr_status settle_steps(mr_arguments *arguments, mr_error *err) {
    for (mr_arguments *each = arguments; each; each = each->next)
        if (settle_step(each, err) != MR_OK)
            return each->step > 0 ? mr_wrap(err, "step %zu", each->step + 1) : err->code;
    return MR_OK;
}

static mr_status run_job(mr_arguments *arguments, mr_error *err) {
    MR_TRY(settle_steps(arguments, err));
    return mr_run_job(&arguments->settings, err);
}

static mr_status check_job(mr_arguments *arguments, mr_error *err) {
    MR_TRY(settle_steps(arguments, err));
    return mr_check_job(&arguments->settings, err);
}

static mr_status check_address(const char *address, const char *secret_file, mr_error *err) {
    if (!mr_is_tcp(address))
        return secret_file ? mr_error_set(err, MR_USAGE, "a Unix socket needs no --secret-file")
                           : MR_OK;
    mr_endpoint endpoint;
    MR_TRY(mr_endpoint_parse(address, &endpoint, err));
    if (!*endpoint.port)
        return mr_error_set(err, MR_USAGE, "the address %s is not HOST:PORT or unix:PATH", address);
    if (secret_file) return MR_OK;
    return mr_error_set(err, MR_USAGE,
                        "TCP needs --secret-file FILE, the same on every machine; `millrace secret "
                        "FILE` makes one");
}

static const char *find_launch_conflict(const mr_settings *settings) {
    if (settings->on && settings->launch) return "give either --on or --launch";
    if (settings->hosts && !settings->launch)
        return "--hosts goes with --launch; for ssh, give --on ssh:HOST,...";
    if (settings->listen && !mr_workers_are_launched(settings))
        return "--listen goes with --on slurm, --on ssh or --launch; to start the workers "
               "yourself, use `millrace coordinator`";
    if (settings->listen && !mr_is_tcp(settings->listen))
        return "launched workers come over TCP, so --listen is HOST:PORT";
    if (settings->sequential && mr_workers_are_elsewhere(settings))
        return "--sequential has no workers, so it takes no --on or --launch";
    return NULL;
}

static mr_status run_with_own_workers(mr_arguments *arguments, mr_error *err) {
    mr_settings *settings = &arguments->settings;
    const char *conflict = find_launch_conflict(settings);
    if (conflict) return mr_error_set(err, MR_USAGE, "%s", conflict);
    /* A job that Slurm times out goes on on other nodes, which cannot read these nodes' disks. */
    if (mr_settings_are_on(settings, "slurm") && !settings->shuffle && !settings->scratch)
        for (mr_arguments *step = arguments; step; step = step->next)
            step->settings.shuffle = "shared";
    return run_job(arguments, err);
}

static mr_status run_coordinator(mr_arguments *arguments, mr_error *err) {
    const mr_settings *settings = &arguments->settings;
    if (!settings->listen)
        return mr_error_set(
            err, MR_USAGE,
            "give the address for workers to come to: --listen HOST:PORT or --listen unix:PATH");
    MR_TRY(check_address(settings->listen, settings->secret_file, err));
    return run_job(arguments, err);
}

static mr_status one_operand(const mr_arguments *arguments, const char *what, mr_error *err) {
    if (arguments->operands.count == 1) return MR_OK;
    return mr_error_set(err, MR_USAGE, "give one %s; see --help", what);
}

static mr_status make_absolute(const char *path, char **out, mr_error *err) {
    char *here = *path == '/' ? mr_strdup("") : getcwd(NULL, 0);
    if (!here) return mr_error_errno(err, "find the current folder");
    *out = mr_path_without_dots(here, path);
    free(here);
    return MR_OK;
}

/* The caller frees the secret, the scratch and the near paths, even on failure. */
static mr_status describe_worker(const mr_arguments *arguments, mr_worker_options *out,
                                 mr_error *err) {
    const mr_settings *settings = &arguments->settings;
    MR_TRY(one_operand(arguments, "ADDRESS, the coordinator's", err));
    out->address = arguments->operands.items[0];
    out->attached = arguments->attached;
    out->advertise = arguments->advertise;
    bool is_launched = arguments->attached && settings->secret_file;
    if (!arguments->attached || is_launched) {
        uint64_t given_ms = arguments->patience_ms;
        out->join_patience_ms = given_ms ? given_ms : MR_JOIN_PATIENCE_MS;
        out->rejoin_patience_ms = given_ms ? given_ms : MR_REJOIN_PATIENCE_MS;
    }
    if (!is_launched) MR_TRY(check_address(out->address, settings->secret_file, err));
    if (out->advertise) MR_TRY(mr_endpoint_parse(out->advertise, &(mr_endpoint){0}, err));
    MR_TRY(mr_budget_plan(settings->slots, settings->memory, 0, 0, &out->budget, err));
    if (settings->secret_file &&
        mr_secret_from_file(settings->secret_file, &out->secret, err) != MR_OK)
        return is_launched ? mr_error_set(err, MR_FAILED,
                                          "no secret came: the launcher must pass its standard "
                                          "input on to the worker")
                           : err->code;
    for (size_t i = 0; i < arguments->near.count; i++) {
        char *path;
        MR_TRY(make_absolute(arguments->near.items[i], &path, err));
        MR_PUSH(out->near.items, out->near.count, path);
    }
    if (!settings->scratch) return MR_OK;
    MR_TRY(mr_make_folder(settings->scratch, err));
    return make_absolute(settings->scratch, &out->scratch, err);
}

static mr_status run_launched_worker(mr_worker_options options, mr_error *err) {
    char *address;
    MR_TRY(mr_lifeline_choose(options.address, options.secret, &address, err));
    options.address = address;
    mr_status status = mr_worker_run(&options, err);
    free(address);
    return status == MR_STOPPED ? MR_OK : status; /* Or srun would report it as an error. */
}

static mr_status run_worker(mr_arguments *arguments, mr_error *err) {
    prctl(PR_SET_NAME, "millrace"); /* Not "exe", if it was started as /proc/self/exe. */
    mr_worker_options options = {0};
    mr_status status = describe_worker(arguments, &options, err);
    if (status == MR_OK) {
        status = options.attached && options.secret ? run_launched_worker(options, err)
                                                    : mr_worker_run(&options, err);
        if (options.attached && !options.secret)
            status = MR_OK; /* Its coordinator shares the terminal. */
    }
    mr_secret_free(options.secret);
    mr_strings_free(options.near.items, options.near.count);
    free(options.scratch);
    return status;
}

static mr_status make_secret(mr_arguments *arguments, mr_error *err) {
    MR_TRY(one_operand(arguments, "FILE to make", err));
    return mr_secret_create_file(arguments->operands.items[0], err);
}

static mr_status show_status(mr_arguments *arguments, mr_error *err) {
    MR_TRY(one_operand(arguments, "DIR, the job's folder", err));
    return mr_show_status(arguments->operands.items[0], arguments->json, arguments->watch, err);
}

static mr_status write_report(mr_arguments *arguments, mr_error *err) {
    mr_strings *operands = &arguments->operands;
    if (operands->count == 2 && !arguments->file)
        arguments->file = operands->items[--operands->count];
    MR_TRY(one_operand(arguments, "DIR, the job's folder", err));
    return mr_write_report(operands->items[0], arguments->file, arguments->trace, err);
}

static bool names_a_phase(const char *word) {
    return strcmp(word, "map") == 0 || strcmp(word, "reduce") == 0;
}

static mr_status show_logs(mr_arguments *arguments, mr_error *err) {
    char **words = arguments->operands.items;
    const size_t count = arguments->operands.count;
    if (count < 1 || count > 3 || (count > 1 && !names_a_phase(words[1])))
        return mr_error_set(err, MR_USAGE,
                            "give a folder and perhaps a task, as in: millrace logs out map 3");
    mr_log_filter filter = {{count > 1}, {count > 2}, arguments->only_failed};
    if (count > 1) filter.phase.value = *words[1] == 'm' ? MR_MAP : MR_REDUCE;
    if (count > 2) MR_TRY(mr_parse_count(words[2], 0, UINT32_MAX, &filter.task.value, err));
    return mr_show_logs(words[0], filter, err);
}

static mr_status replay_task(mr_arguments *arguments, mr_error *err) {
    char **words = arguments->operands.items;
    if (arguments->operands.count != 3 || !names_a_phase(words[1]))
        return mr_error_set(err, MR_USAGE,
                            "give a folder and a task, as in: millrace task out map 3");
    if (arguments->prints_input && arguments->debugger)
        return mr_error_set(err, MR_USAGE, "give either --input or --debugger");
    mr_replay replay = {words[0], *words[1] == 'm' ? MR_MAP : MR_REDUCE,
                        .prints_input = arguments->prints_input, .debugger = arguments->debugger};
    MR_TRY(mr_parse_count(words[2], 0, UINT32_MAX, &replay.task, err));
    return mr_replay_task(&replay, err);
}

static mr_status clean_job(mr_arguments *arguments, mr_error *err) {
    MR_TRY(one_operand(arguments, "DIR, the job's folder", err));
    return mr_clean_job(arguments->operands.items[0], err);
}

static mr_status stop_job(mr_arguments *arguments, mr_error *err) {
    MR_TRY(one_operand(arguments, "DIR, the job's folder", err));
    return mr_stop_job(arguments->operands.items[0], err);
}

const mr_cli_command mr_cli_commands[] = {
    {"run", MR_COMMAND_RUN, "run a job, on this machine or on a cluster",
     "APP INPUT... [-o DIR] [OPTIONS]\n"
     "       millrace run --map CMD [--reduce CMD] INPUT... [-o DIR] [OPTIONS]",
     "APP is a job.c, a job.so, or a built-in:\n"
     "  wc      count words          index   list the files that hold each word\n"
     "  sort    sort lines           uniq    count distinct lines\n"
     "  grep    select lines, by -p pattern=RE\n"
     "  sum     total each key, from lines of key<TAB>number\n"
     "  top     the largest of such lines, by -p n=N\n"
     "  join    pair the rows of two INPUTs, by -p how=inner|left|full|anti\n"
     "  dedup   drop repeated lines  shuffle reorder lines, by -p seed=S\n"
     "Most take -p key=FIELD: a number, a column's name or a JSON path such as .a[0].\n"
     "An INPUT is a file, a folder, a glob, - for standard input, or @LIST for the\n"
     "inputs named in a file. An INPUT or DIR may be s3://BUCKET/PREFIX.\n"
     "A SIZE is bytes, or like 256M or 1.5G.\n"
     "Files that end in .gz, .zst, .bz2 or .xz are decompressed. A FORMAT is lines,\n"
     "raw, files, paths, csv, fixed:N, lines:N or delimiter:TEXT. A CMD runs in bash.\n",
     "  millrace run wc books/ | sort -k2 -nr | head\n"
     "  millrace run sort 'logs/*.txt' -o sorted --memory 2G\n"
     "  millrace run grep -p pattern='time(d )?out' logs/\n"
     "  millrace run --map 'python3 words.py' --fold sum crawl/ -o counts\n"
     "  millrace run sum sales.csv --format csv --header -p key=region -p value=amount\n"
     "  millrace run wc books/ --then top -p n=3\n"
     "  millrace run job.c @files.txt -o result --incremental\n"
     "  millrace run wc /shared/books -o /shared/counts --on ssh:n1,n2,n3\n",
     run_with_own_workers},
    {"check", MR_COMMAND_RUN, "try a job on a sample, and look for mistakes",
     "APP INPUT... [OPTIONS]",
     "It takes what `millrace run` takes, runs here on a sample, and writes nothing\n"
     "to -o. It shows each phase's records, estimates time and space, and exits with\n"
     "1 if it finds a mistake.\n",
     "  millrace check --map ./map.py --reduce ./reduce.py logs/ -o result\n", check_job},
    {"coordinator", MR_COMMAND_COORDINATOR, "run a job on workers that are started apart",
     "APP INPUT... [-o DIR] --listen ADDRESS [OPTIONS]",
     "APP and INPUT are as for `millrace run`. Here -j says how many slots to plan\n"
     "the splits for. Workers may start first, join late and leave.\n",
     "  millrace coordinator wc books/ -o counts --listen :7077 --secret-file key\n"
     "  millrace worker head-node:7077 --secret-file key --scratch /local\n",
     run_coordinator},
    {"worker", MR_COMMAND_WORKER, "run tasks for a coordinator", "ADDRESS [OPTIONS]",
     "ADDRESS is the coordinator's --listen. The worker exits when the job ends. If\n"
     "the coordinator vanishes, the worker waits for it to be resumed.\n",
     "  millrace worker head-node:7077 --secret-file key --scratch /local\n"
     "  millrace worker unix:job.sock -j 8 --memory 4G\n",
     run_worker},
    {"secret", MR_COMMAND_SECRET, "make the secret that a job's machines share", "FILE",
     "FILE must not exist yet. Only you can read it; give each machine a copy.\n", NULL,
     make_secret},
    {"task", MR_COMMAND_TASK, "run one task of a job again, in the foreground",
     "DIR map|reduce N [OPTIONS]",
     "The task prints its output and its standard error, and changes nothing in DIR.\n",
     "  millrace task out map 3 --input > sample.txt\n"
     "  millrace task out reduce 0 --debugger valgrind\n",
     replay_task},
    {"streaming", 0, "run a Hadoop Streaming job"},
    {"status", MR_COMMAND_STATUS, "show what a job is doing or has done", "DIR [--watch] [--json]",
     "DIR is the job's -o. It works during the job and after.\n", NULL, show_status},
    {"logs", MR_COMMAND_LOGS, "show what a job's attempts printed, and why they failed",
     "DIR [map|reduce [N]] [--failed]", "DIR is the job's -o. It works during the job and after.\n",
     "  millrace logs out --failed\n"
     "  millrace logs out map 3\n",
     show_logs},
    {"report", MR_COMMAND_REPORT, "write a job's status page to a file, and say what limited it",
     "DIR [[-o] FILE] [--trace]",
     "DIR is the job's -o. The report is one HTML file that needs no other. A trace\n"
     "opens in Perfetto. Both are of the last run in DIR.\n",
     "  millrace report out\n"
     "  millrace report out --trace -o trace.json\n",
     write_report},
    {"stop", MR_COMMAND_STOP, "stop a job and its workers, ready to resume", "DIR",
     "DIR is the job's -o. Run it on the coordinator's machine.\n", NULL, stop_job},
    {"clean", MR_COMMAND_CLEAN, "free the space that a job keeps for its next run", "DIR",
     "DIR is the job's -o. The result stays.\n", NULL, clean_job},
    {0},
};
