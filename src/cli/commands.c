#include "cli/commands.h"

#include "base/units.h"
#include "cli/job.h"
#include "cli/show_status.h"
#include "cli/worker.h"
#include "compat/streaming_rules.h"
#include "rpc/secret.h"
#include "tools/control.h"
#include "tools/kept.h"
#include "tools/replay.h"
#include "watch/logs.h"
#include "watch/report.h"

static mr_status make_secret(mr_arguments *arguments, mr_error *err) {
    MR_TRY(mr_one_operand(arguments, "FILE to make", err));
    return mr_secret_create_file(arguments->operands.items[0], err);
}

static mr_status show_status(mr_arguments *arguments, mr_error *err) {
    MR_TRY(mr_one_operand(arguments, "DIR, the job's folder", err));
    return mr_show_status(arguments->operands.items[0], arguments->json, arguments->watch, err);
}

static mr_status write_report(mr_arguments *arguments, mr_error *err) {
    mr_strings *operands = &arguments->operands;
    if (operands->count == 2 && !arguments->file)
        arguments->file = operands->items[--operands->count];
    MR_TRY(mr_one_operand(arguments, "DIR, the job's folder", err));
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
    mr_replay replay = {words[0],
                        *words[1] == 'm' ? MR_MAP : MR_REDUCE,
                        .step = (uint32_t)arguments->step,
                        .prints_input = arguments->prints_input,
                        .debugger = arguments->debugger,
                        .upgrade = mr_streaming_rules_upgrade};
    MR_TRY(mr_parse_count(words[2], 0, UINT32_MAX, &replay.task, err));
    return mr_replay_task(&replay, err);
}

static mr_status clean_job(mr_arguments *arguments, mr_error *err) {
    MR_TRY(mr_one_operand(arguments, "DIR, the job's folder", err));
    return mr_clean_job(arguments->operands.items[0], err);
}

static mr_status stop_job(mr_arguments *arguments, mr_error *err) {
    MR_TRY(mr_one_operand(arguments, "DIR, the job's folder", err));
    return mr_stop_job(arguments->operands.items[0], err);
}

const mr_cli_command mr_cli_commands[] = {
    {"run", MR_COMMAND_RUN, "run a job, on this machine or on a cluster",
     "APP INPUT... [-o DIR] [OPTIONS]\n"
     "       millrace run --map CMD [--reduce CMD] INPUT... [-o DIR] [OPTIONS]\n"
     "       millrace run STEP INPUT... --then STEP [INPUT...] [-o DIR] [OPTIONS]",
     "APP is a job.c, a job.so, or a built-in:\n"
     "  wc      count words          index   list the files that hold each word\n"
     "  sort    sort lines           uniq    count distinct lines\n"
     "  grep    select lines, by -p pattern=RE\n"
     "  select  pick columns and rows, by -p fields=a,b and -p where='a > 1'\n"
     "  sum     total each key, from lines of key<TAB>number\n"
     "  group   statistics for each key, by -p show='count,mean(price)'\n"
     "  top     the largest of such lines, by -p n=N\n"
     "  join    pair the rows of two INPUTs, by -p how=inner|left|right|full|semi|anti\n"
     "  dedup   drop repeated lines  shuffle reorder lines, by -p seed=S\n"
     "Most take -p key=FIELD: a number, a column's name or a JSON path such as .a[0].\n"
     "An INPUT is a file, a folder, a glob, - for standard input, or @LIST for the\n"
     "inputs named in a file. An INPUT or DIR may be s3://BUCKET/PREFIX, and an INPUT\n"
     "an http:// or https:// URL. A SIZE is bytes, or like 256M or 1.5G.\n"
     "Compressed files are decompressed. For most apps a suffix chooses the FORMAT.\n"
     "A CMD runs in bash.\n"
     "A STEP is an APP or commands. After --then it reads the step before and then its\n"
     "own INPUTs; after --and, only those. An INPUT step:N or step:NAME is the output\n"
     "of an earlier step. A step that names the one before reads it only there.\n",
     "  millrace run wc books/ | sort -k2 -nr | head\n"
     "  millrace run sort 'logs/*.txt' -o sorted --memory 2G\n"
     "  millrace run grep -p pattern='time(d )?out' logs/\n"
     "  millrace run --map 'python3 words.py' --fold sum crawl/ -o counts\n"
     "  millrace run sum sales.csv --format csv --header -p key=region -p value=amount\n"
     "  millrace run wc books/ --then top -p n=3\n"
     "  millrace run wc old/ --as before --and wc new/ --then join step:before step:2\n"
     "  millrace run job.c @files.txt -o result --incremental\n"
     "  millrace run wc /shared/books -o /shared/counts --on ssh:n1,n2,n3\n",
     mr_cli_run},
    {"check", MR_COMMAND_RUN, "try a job on a sample, and look for mistakes",
     "APP INPUT... [OPTIONS]",
     "It takes what `millrace run` takes, runs here on a sample, and writes nothing\n"
     "to -o. It shows each phase's records, estimates time and space, and exits with\n"
     "1 if it finds a mistake.\n",
     "  millrace check --map ./map.py --reduce ./reduce.py logs/ -o result\n", mr_cli_check},
    {"coordinator", MR_COMMAND_COORDINATOR, "run a job on workers that are started apart",
     "APP INPUT... [-o DIR] --listen ADDRESS [OPTIONS]",
     "APP and INPUT are as for `millrace run`. Here -j says how many slots to plan\n"
     "the splits for. Workers may start first, join late and leave.\n",
     "  millrace coordinator wc books/ -o counts --listen :7077 --secret-file key\n"
     "  millrace worker head-node:7077 --secret-file key --scratch /local\n",
     mr_cli_coordinator},
    {"worker", MR_COMMAND_WORKER, "run tasks for a coordinator", "ADDRESS [OPTIONS]",
     "ADDRESS is the coordinator's --listen. The worker exits when the job ends. If\n"
     "the coordinator vanishes, the worker waits for it to be resumed.\n",
     "  millrace worker head-node:7077 --secret-file key --scratch /local\n"
     "  millrace worker unix:job.sock -j 8 --memory 4G\n",
     mr_cli_worker},
    {"secret", MR_COMMAND_SECRET, "make the secret that a job's machines share", "FILE",
     "FILE must not exist yet. Only you can read it; give each machine a copy.\n", NULL,
     make_secret},
    {"task", MR_COMMAND_TASK, "run one task of a job again, in the foreground",
     "DIR map|reduce N [OPTIONS]",
     "The task prints its output and its standard error, and changes nothing in DIR.\n"
     "In a chain, it is a task of the latest round.\n",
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

const mr_cli_command *mr_find_command(const char *name) {
    for (const mr_cli_command *command = mr_cli_commands; command->name; command++)
        if (strcmp(command->name, name) == 0) return command;
    return NULL;
}
