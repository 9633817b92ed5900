#include "cli/commands.h"

#include "base/units.h"
#include "cli/show_status.h"
#include "engine/control.h"
#include "engine/run.h"
#include "worker/worker.h"

#include <sys/prctl.h>

static const char *find_conflict(const mr_settings *settings) {
    if (settings->memory && settings->memory < MR_MIN_MEMORY)
        return "--memory must be at least 32M";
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
    if (operands->count < 2)
        return mr_error_set(err, MR_USAGE, "give %s: millrace run APP INPUT... (see --help)",
                            operands->count ? "an INPUT, or - for standard input"
                                            : "an APP and an INPUT");
    const char *conflict = find_conflict(settings);
    if (conflict) return mr_error_set(err, MR_USAGE, "%s", conflict);
    settings->app = operands->items[0];
    settings->inputs = (mr_strings){operands->items + 1, operands->count - 1};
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
    MR_TRY(mr_budget_plan(arguments->settings.slots, arguments->settings.memory, 0, &options.budget,
                          err));
    mr_status status = mr_worker_run(&options, err);
    return arguments->attached ? MR_OK : status; /* Its coordinator shares the terminal. */
}

static mr_status show_status(mr_arguments *arguments, mr_error *err) {
    MR_TRY(one_operand(arguments, "DIR, the job's folder", err));
    return mr_show_status(arguments->operands.items[0], arguments->json, err);
}

static mr_status stop_job(mr_arguments *arguments, mr_error *err) {
    MR_TRY(one_operand(arguments, "DIR, the job's folder", err));
    return mr_stop_job(arguments->operands.items[0], err);
}

const mr_command mr_commands[] = {
    {"run", MR_COMMAND_RUN, "run a job on this machine", "APP INPUT... [-o DIR] [OPTIONS]",
     "APP is a job.c, a job.so, or a built-in:\n"
     "  wc      count words          index   list the files that hold each word\n"
     "  sort    sort lines           uniq    count distinct lines\n"
     "  grep    select lines, by -p pattern=RE\n"
     "  sum     total each key, from lines of key<TAB>number\n"
     "An INPUT is a file, a folder, a glob, - for standard input, or @LIST for the\n"
     "inputs named in a file. A SIZE is bytes, or like 256M or 1.5G.\n",
     "  millrace run wc books/ | sort -k2 -nr | head\n"
     "  millrace run sort 'logs/*.txt' -o sorted --memory 2G\n"
     "  millrace run grep -p pattern='time(d )?out' logs/\n"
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
    {"status", MR_COMMAND_STATUS, "show what a job is doing or has done", "DIR [--json]",
     "DIR is the job's -o. It works during the job and after.\n", NULL, show_status},
    {"stop", MR_COMMAND_STOP, "stop a job and its workers, ready to resume", "DIR",
     "DIR is the job's -o. Run it on the coordinator's machine.\n", NULL, stop_job},
    {0},
};
