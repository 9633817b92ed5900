#include "cli/commands.h"

#include "base/units.h"
#include "engine/run.h"
#include "worker/worker.h"

#include <sys/prctl.h>

static mr_status run_job(mr_arguments *arguments, mr_error *err) {
    mr_settings *settings = &arguments->settings;
    const mr_strings *operands = &arguments->operands;
    if (operands->count < 2)
        return mr_error_set(err, MR_USAGE, "give %s: millrace run APP INPUT... (see --help)",
                            operands->count ? "an INPUT, or - for standard input"
                                            : "an APP and an INPUT");
    if (settings->memory && settings->memory < MR_MIN_MEMORY)
        return mr_error_set(err, MR_USAGE, "--memory: %s is less than the least, 32M",
                            mr_size_text(settings->memory).text);
    settings->app = operands->items[0];
    settings->inputs = (mr_strings){operands->items + 1, operands->count - 1};
    return mr_run_job(settings, err);
}

static mr_status run_worker(mr_arguments *arguments, mr_error *err) {
    if (arguments->operands.count != 1)
        return mr_error_set(err, MR_USAGE,
                            "give the coordinator's address: millrace worker ADDRESS");
    prctl(PR_SET_NAME, "millrace"); /* Not "exe", if it was started as /proc/self/exe. */
    mr_worker_options options = {.address = arguments->operands.items[0]};
    MR_TRY(mr_budget_plan(arguments->settings.slots, arguments->settings.memory, 0, &options.budget,
                          err));
    mr_status status = mr_worker_run(&options, err);
    /* Whoever started an attached worker has its own word on why the job ended. */
    return arguments->attached && (status == MR_CLOSED || status == MR_STOPPED) ? MR_OK : status;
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
    {"worker", MR_COMMAND_WORKER, "run tasks for a coordinator", "ADDRESS [OPTIONS]",
     "`millrace run` starts a worker of its own.\n", NULL, run_worker},
    {0},
};
