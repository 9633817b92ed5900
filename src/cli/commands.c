#include "cli/commands.h"

#include "base/units.h"
#include "cli/show_status.h"
#include "engine/control.h"
#include "engine/replay.h"
#include "engine/run.h"
#include "storage/folder.h"
#include "task/app.h"
#include "worker/worker.h"

#include <sys/prctl.h>

static const char *find_conflict(const mr_settings *settings) {
    if (settings->memory && settings->memory < MR_MIN_MEMORY)
        return "--memory must be at least 32M";
    if (settings->fold && settings->combine)
        return "--fold is the combiner, so it takes no --combine";
    if (settings->resume && settings->overwrite) return "give either --resume or --overwrite";
    if (settings->resume && !settings->output)
        return "--resume needs the job's folder: give -o DIR";
    if (settings->sequential && settings->task_timeout_ms)
        return "--sequential cannot end a task, so it takes no --task-timeout";
    return NULL;
}

static mr_status run_job(mr_arguments *arguments, mr_error *err) {
    mr_settings *settings = &arguments->settings;
    const mr_strings *operands = &arguments->operands;
    size_t apps = !mr_settings_have_commands(settings);
    if (operands->count <= apps)
        return mr_error_set(err, MR_USAGE, "give %s: millrace run %s INPUT... (see --help)",
                            operands->count || !apps ? "an INPUT, or - for standard input"
                                                     : "an APP and an INPUT",
                            apps ? "APP" : "--map CMD");
    const char *conflict = find_conflict(settings), *first = operands->items[0];
    if (conflict) return mr_error_set(err, MR_USAGE, "%s", conflict);
    if (!apps && mr_find_builtin(first) && !mr_exists(first))
        return mr_error_set(err, MR_USAGE,
                            "give either the app %s or --map, --combine, --reduce and --fold",
                            first);
    settings->app = apps ? first : NULL;
    settings->inputs = (mr_strings){operands->items + apps, operands->count - apps};
    return mr_run_job(settings, err);
}

static mr_status run_coordinator(mr_arguments *arguments, mr_error *err) {
    if (arguments->settings.listen) return run_job(arguments, err);
    return mr_error_set(err, MR_USAGE,
                        "give the address for workers to come to: --listen unix:PATH");
}

static mr_status one_operand(const mr_arguments *arguments, const char *what, mr_error *err) {
    if (arguments->operands.count == 1) return MR_OK;
    return mr_error_set(err, MR_USAGE, "give one %s; see --help", what);
}

static mr_status run_worker(mr_arguments *arguments, mr_error *err) {
    MR_TRY(one_operand(arguments, "ADDRESS, the coordinator's", err));
    prctl(PR_SET_NAME, "millrace"); /* Not "exe", if it was started as /proc/self/exe. */
    mr_worker_options options = {.address = arguments->operands.items[0]};
    if (!arguments->attached) {
        uint64_t given_ms = arguments->patience_ms;
        options.join_patience_ms = given_ms ? given_ms : MR_JOIN_PATIENCE_MS;
        options.rejoin_patience_ms = given_ms ? given_ms : MR_REJOIN_PATIENCE_MS;
    }
    MR_TRY(mr_budget_plan(arguments->settings.slots, arguments->settings.memory, 0, 0,
                          &options.budget, err));
    mr_status status = mr_worker_run(&options, err);
    return arguments->attached ? MR_OK : status; /* Its coordinator shares the terminal. */
}

static mr_status show_status(mr_arguments *arguments, mr_error *err) {
    MR_TRY(one_operand(arguments, "DIR, the job's folder", err));
    return mr_show_status(arguments->operands.items[0], arguments->json, err);
}

static mr_status replay_task(mr_arguments *arguments, mr_error *err) {
    char **words = arguments->operands.items;
    if (arguments->operands.count != 3 ||
        (strcmp(words[1], "map") != 0 && strcmp(words[1], "reduce") != 0))
        return mr_error_set(err, MR_USAGE,
                            "give a folder and a task, as in: millrace task out map 3");
    if (arguments->prints_input && arguments->debugger)
        return mr_error_set(err, MR_USAGE, "give either --input or --debugger");
    mr_replay replay = {words[0], *words[1] == 'm' ? MR_MAP : MR_REDUCE,
                        .prints_input = arguments->prints_input, .debugger = arguments->debugger};
    MR_TRY(mr_parse_count(words[2], 0, UINT32_MAX, &replay.task, err));
    return mr_replay_task(&replay, err);
}

static mr_status stop_job(mr_arguments *arguments, mr_error *err) {
    MR_TRY(one_operand(arguments, "DIR, the job's folder", err));
    return mr_stop_job(arguments->operands.items[0], err);
}

const mr_cli_command mr_cli_commands[] = {
    {"run", MR_COMMAND_RUN, "run a job on this machine",
     "APP INPUT... [-o DIR] [OPTIONS]\n"
     "       millrace run --map CMD [--reduce CMD] INPUT... [-o DIR] [OPTIONS]",
     "APP is a job.c, a job.so, or a built-in:\n"
     "  wc      count words          index   list the files that hold each word\n"
     "  sort    sort lines           uniq    count distinct lines\n"
     "  grep    select lines, by -p pattern=RE\n"
     "  sum     total each key, from lines of key<TAB>number\n"
     "An INPUT is a file, a folder, a glob, - for standard input, or @LIST for the\n"
     "inputs named in a file. A SIZE is bytes, or like 256M or 1.5G.\n"
     "Files that end in .gz, .zst, .bz2 or .xz are decompressed. A FORMAT is lines,\n"
     "raw, files, paths, csv, fixed:N, lines:N or delimiter:TEXT. A CMD runs in bash.\n",
     "  millrace run wc books/ | sort -k2 -nr | head\n"
     "  millrace run sort 'logs/*.txt' -o sorted --memory 2G\n"
     "  millrace run grep -p pattern='time(d )?out' logs/\n"
     "  millrace run --map 'python3 words.py' --fold sum crawl/ -o counts\n"
     "  millrace run sum sales.csv --format csv --header -p key=region -p value=amount\n"
     "  millrace run job.c @files.txt -o result\n",
     run_job},
    {"coordinator", MR_COMMAND_COORDINATOR, "run a job on workers that are started apart",
     "APP INPUT... [-o DIR] --listen unix:PATH [OPTIONS]",
     "APP and INPUT are as for `millrace run`. Here -j says how many slots to plan\n"
     "the splits for. Workers may start first, join late and leave.\n",
     "  millrace coordinator wc books/ -o counts --listen unix:job.sock &\n"
     "  millrace worker unix:job.sock\n",
     run_coordinator},
    {"worker", MR_COMMAND_WORKER, "run tasks for a coordinator", "ADDRESS [OPTIONS]",
     "ADDRESS is the coordinator's --listen. The worker exits when the job ends. If\n"
     "the coordinator vanishes, the worker waits for it to be resumed.\n",
     "  millrace worker unix:job.sock -j 8 --memory 4G\n", run_worker},
    {"task", MR_COMMAND_TASK, "run one task of a job again, in the foreground",
     "DIR map|reduce N [OPTIONS]",
     "The task prints its output and its standard error, and changes nothing in DIR.\n",
     "  millrace task out map 3 --input > sample.txt\n"
     "  millrace task out reduce 0 --debugger valgrind\n",
     replay_task},
    {"streaming", 0, "run a Hadoop Streaming job"},
    {"status", MR_COMMAND_STATUS, "show what a job is doing or has done", "DIR [--json]",
     "DIR is the job's -o. It works during the job and after.\n", NULL, show_status},
    {"stop", MR_COMMAND_STOP, "stop a job and its workers, ready to resume", "DIR",
     "DIR is the job's -o. Run it on the coordinator's machine.\n", NULL, stop_job},
    {0},
};
