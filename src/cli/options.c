#include "cli/options.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/units.h"
#include "codec/codec.h"
#include "format/row_options.h"
#include "rpc/rpc.h"
#include "store/store.h"

#include <stdlib.h>

typedef enum {
    FLAG,
    NEXT_STEP,
    NEW_STEP,
    TEXT,
    FILE_OR_DASH,
    COUNT,
    OPTIONAL_COUNT,
    SIZE,
    SECONDS,
    MAPPER,
    PARAMETER,
    LIST,
    STATUS,
    FRAMING,
    SEPARATOR,
    ESCAPE,
    COMMENT,
    DECIMAL,
    NULL_TEXT,
    CODEC,
    OUTPUT_FORMAT,
    MAPPER_RULE
} option_kind;

#define SETTING(name) offsetof(mr_arguments, settings.name)
#define OF_STEP(name) offsetof(mr_step_settings, name)
#define ARGUMENT(name) offsetof(mr_arguments, name)

enum {
    RUN = MR_COMMAND_RUN,
    COORDINATOR = MR_COMMAND_COORDINATOR,
    JOB = RUN | COORDINATOR,
    WORKER = MR_COMMAND_WORKER,
    ALL = 0x7fff,
    OWN_STEP_ONLY = 0x8000,
    STEP = JOB | OWN_STEP_ONLY,
};

// clang-format off
static const mr_option OPTIONS[] = {
    {"output", 'o', "DIR", JOB, TEXT, SETTING(output),
     .help = "write DIR/part-00000, ... (default: standard output)"},
    {"param", 'p', "K=V", STEP, PARAMETER, OF_STEP(params),
     .help = "a parameter for the app; may be repeated"},
    {"map", 0, "CMD", STEP, MAPPER, OF_STEP(mappers),
     .help = "prints lines of key<TAB>value; one, or one per INPUT"},
    {"combine", 0, "CMD", STEP, TEXT, OF_STEP(combine),
     .help = "shrinks a mapper's sorted lines before the shuffle"},
    {"reduce", 0, "CMD", STEP, TEXT, OF_STEP(reduce),
     .help = "reads those lines sorted by key"},
    {"fold", 0, "FOLD,...", STEP, TEXT, OF_STEP(fold),
     .help = "sum, count, min or max, for each value column", .choices = "sum|count|min|max"},
    {"group-by", 0, "N", STEP, COUNT, OF_STEP(group_by), 1, 1000,
     .help = "a line's key is its first N fields (default: 1)"},
    {"sort-by", 0, "2n,3r,...", STEP, TEXT, OF_STEP(sort_by),
     .help = "order each key's lines by these fields"},
    {"mapper-titles", 0, "yes|no", STEP, MAPPER_RULE, OF_STEP(mapper_rule),
     .help = "whether the mapper prints titles for its input's", .choices = "yes|no"},
    {"pack-files", 0, NULL, STEP, FLAG, OF_STEP(packs_files),
     .help = "let small files share one start of the mapper"},
    {"ok-status", 0, "N", STEP, STATUS, OF_STEP(ok_statuses), 0, UINT8_MAX,
     .help = "accept this exit status too; may be repeated"},
    {"named-output", 0, "NAME", STEP, LIST, OF_STEP(named_outputs),
     .help = "publish DIR/NAME from $MILLRACE_OUTPUT_NAME"},
    {"file", 0, "PATH", JOB, LIST, SETTING(files),
     .help = "a file or folder that the code needs; may be repeated"},
    {"format", 0, "FORMAT", STEP, FRAMING, OF_STEP(format),
     .help = "what a record is:", .list_values = mr_format_names},
    {"separator", 0, "CHAR", STEP, SEPARATOR, OF_STEP(format),
     .help = "between fields: one byte, tab or blanks"},
    {"header", 0, NULL, STEP, FLAG, OF_STEP(format.header),
     .help = "each file's first row names its columns"},
    {"no-header", 0, NULL, STEP, FLAG, OF_STEP(format.no_header),
     .help = "each file's first row is a record"},
    {"escape", 0, "CHAR", STEP, ESCAPE, OF_STEP(format),
     .help = "in CSV, what comes before a quote within quotes"},
    {"comment", 0, "PREFIX", STEP, COMMENT, OF_STEP(format),
     .help = "pass over lines that start so"},
    {"decimal", 0, "CHAR", STEP, DECIMAL, OF_STEP(format),
     .help = "the decimal mark in numbers: . or ,", .choices = ".|,"},
    {"null", 0, "TEXT", STEP, NULL_TEXT, OF_STEP(format),
     .help = "stands for a missing value, as NA; may be repeated"},
    {"skip-rows", 0, "N", STEP, COUNT, OF_STEP(format.skip_rows), 0, UINT32_MAX,
     .help = "pass over a title or the like in each file"},
    {"decode", 0, "CMD", STEP, TEXT, OF_STEP(format.decode),
     .help = "pipe each file through this first"},
    {"encoding", 0, "NAME", STEP, TEXT, OF_STEP(format.encoding),
     .help = "convert the input from this to UTF-8"},
    {"output-format", 0, "NAME", JOB, OUTPUT_FORMAT, SETTING(output_format),
     .help = "convert the result to", .list_values = mr_output_format_names},
    {"partition-by", 0, "KEY", JOB, TEXT, SETTING(partition_by),
     .help = "write DIR/FIELD=VALUE/part-00000, as Hive does"},
    {"part-records", 0, "N", JOB, COUNT, SETTING(part_records), 1, INT64_MAX,
     .help = "cut the result into parts of N records"},
    {"part-size", 0, "SIZE", JOB, SIZE, SETTING(part_size),
     .help = "or of about SIZE bytes, as they are stored"},
    {"compress", 0, "CODEC", JOB, CODEC, SETTING(compress),
     .help = "write the result as gz, zst, bz2, xz or lz4", .choices = "gz|zst|bz2|xz|lz4"},
    {"slots", 'j', "N", JOB | WORKER, COUNT, SETTING(slots), 1, MR_MAX_SLOTS,
     .help = "tasks at once (default: the CPUs allowed)"},
    {"reducers", 'r', "N", STEP, OPTIONAL_COUNT, OF_STEP(reducers), 0, MR_MAX_PARTITIONS,
     .help = "partitions; 0 is map-only (default: by maps' output)"},
    {"memory", 0, "SIZE", JOB | WORKER, SIZE, SETTING(memory),
     .help = "for all of millrace on this machine (default: half)"},
    {"split-size", 0, "SIZE", STEP, SIZE, OF_STEP(split_size),
     .help = "input for each map task (default: by size and slots)"},
    {"sorted", 0, NULL, STEP, FLAG, OF_STEP(sorted),
     .help = "make the parts, joined in order, sorted by key"},
    {"overwrite", 0, NULL, JOB, FLAG, SETTING(overwrite),
     .help = "start afresh, and replace the result in DIR"},
    {"resume", 0, NULL, JOB, FLAG, SETTING(resume),
     .help = "go on from the work that is already in DIR"},
    {"incremental", 0, NULL, JOB, FLAG, SETTING(incremental),
     .help = "as --resume, and keep map output for the next run"},
    {"keep-steps", 0, NULL, JOB, FLAG, SETTING(keeps_steps),
     .help = "keep each step's output for the next --resume"},
    {"dry-run", 0, NULL, JOB, FLAG, SETTING(dry_run),
     .help = "say what would run and why, and run nothing"},
    {"then", 0, NULL, JOB, NEXT_STEP,
     .help = "begin a step, an APP or commands, that reads the last"},
    {"and", 0, NULL, JOB, NEW_STEP,
     .help = "begin a step that reads only its own INPUTs"},
    {"as", 0, "NAME", STEP, TEXT, OF_STEP(name),
     .help = "let later steps read this one as step:NAME"},
    {"repeat", 0, "N", STEP, COUNT, OF_STEP(repeat), 1, MR_MAX_ROUNDS,
     .help = "run this step N times, each on its last output"},
    {"until", 0, "COUNTER", STEP, TEXT, OF_STEP(until),
     .help = "repeat this step until that counter is zero"},
    {"pass", 0, "COUNTER", STEP, LIST, OF_STEP(passed),
     .help = "make an earlier step's counter a parameter"},
    {"no-sync", 0, NULL, JOB, FLAG, SETTING(no_sync),
     .help = "do not wait for the result to reach the disk"},
    {"scratch", 0, "DIR", JOB, TEXT, SETTING(scratch),
     .help = "for map output and spills (default: DIR/.millrace)"},
    {"attempts", 0, "N", JOB, COUNT, SETTING(attempts), 1, MR_MAX_ATTEMPTS,
     .help = "tries at a task before the job fails (default: 4)"},
    {"task-timeout", 0, "SECONDS", JOB, SECONDS, SETTING(task_timeout_ms),
     .help = "fail an attempt that takes longer (default: none)"},
    {"skip-bad-records", 0, "N", JOB, COUNT, SETTING(skip_bad_records), 0, MR_MAX_SKIPPED,
     .help = "leave out up to N records that the app fails on"},
    {"skip-bad-files", 0, NULL, JOB, FLAG, SETTING(skip_bad_files),
     .help = "leave out files that cannot be decoded"},
    {"no-backups", 0, NULL, JOB, FLAG, SETTING(no_backups),
     .help = "never run a second attempt beside a slow one"},
    {"name", 0, "NAME", JOB, TEXT, SETTING(name),
     .help = "what to call the job (default: the app's name)"},
    {"quiet", 'q', NULL, JOB, FLAG, SETTING(quiet),
     .help = "print only warnings and errors"},
    {"verbose", 'v', NULL, JOB, FLAG, SETTING(verbose),
     .help = "print the plan, and a line for each attempt"},
    {"ui", 0, NULL, JOB, FLAG, SETTING(ui),
     .help = "serve a status page on loopback, and print its URL"},
    {"ui-port", 0, "PORT", JOB, COUNT, SETTING(ui_port), 1, UINT16_MAX,
     .help = "as --ui, on this port (default: any free one)"},
    {"on", 0, "CLUSTER", RUN, TEXT, SETTING(on),
     .help = "run on slurm, spark, ssh:HOST,... or ssh:@FILE", .choices = "slurm|spark|ssh:"},
    {"launch", 0, "TEMPLATE", RUN, TEXT, SETTING(launch),
     .help = "start workers with this, as 'rsh {host} {quoted}'"},
    {"hosts", 0, "HOSTS", RUN, TEXT, SETTING(hosts),
     .help = "for --launch: HOST,..., @FILE or N; for slurm: N"},
    {"sbatch", 0, "OPTIONS", RUN, LIST, SETTING(sbatch),
     .help = "for each worker that slurm submits, as '-c 8 -t 60'"},
    {"listen", 0, "HOST:PORT", RUN, TEXT, SETTING(listen),
     .help = "where launched workers come (default: any free port)"},
    {"listen", 0, "ADDRESS", COORDINATOR, TEXT, SETTING(listen),
     .help = "where workers come: HOST:PORT or unix:PATH"},
    {"secret-file", 0, "FILE", COORDINATOR | WORKER, FILE_OR_DASH, SETTING(secret_file),
     .help = "the secret that TCP needs: see `millrace secret`"},
    {"shuffle", 0, "network|shared", JOB, TEXT, SETTING(shuffle),
     .help = "keep map output on workers (default on TCP) or in DIR", .choices = "network|shared"},
    {"scratch", 0, "DIR", WORKER, TEXT, SETTING(scratch),
     .help = "for map output and spills (default: TMPDIR)"},
    {"near", 0, "PATH", WORKER, LIST, ARGUMENT(near),
     .help = "inputs under it are on this machine's disks"},
    {"advertise", 0, "HOST[:PORT]", WORKER, TEXT, ARGUMENT(advertise),
     .help = "where other workers fetch map output from this one"},
    {"patience", 0, "SECONDS", WORKER, SECONDS, ARGUMENT(patience_ms),
     .help = "wait for a coordinator (default: 10, or 30 if lost)"},
    {"json", 0, NULL, MR_COMMAND_STATUS, FLAG, ARGUMENT(json),
     .help = "print JSON"},
    {"watch", 0, NULL, MR_COMMAND_STATUS, FLAG, ARGUMENT(watch),
     .help = "follow the job until it ends"},
    {"failed", 0, NULL, MR_COMMAND_LOGS, FLAG, ARGUMENT(only_failed),
     .help = "show only the attempts that failed"},
    {"output", 'o', "FILE", MR_COMMAND_REPORT, FILE_OR_DASH, ARGUMENT(file),
     .help = "write this, or - (default: DIR/_report.html)"},
    {"trace", 0, NULL, MR_COMMAND_REPORT, FLAG, ARGUMENT(trace),
     .help = "write Trace Event JSON (default: DIR/_trace.json)"},
    {"input", 0, NULL, MR_COMMAND_TASK, FLAG, ARGUMENT(prints_input),
     .help = "print the task's input, and do not run it"},
    {"step", 0, "N", MR_COMMAND_TASK, COUNT, ARGUMENT(step), 1, MR_MAX_STEPS,
     .help = "in a chain, of that step's first round (default: the latest)"},
    {"debugger", 0, "CMD", MR_COMMAND_TASK, TEXT, ARGUMENT(debugger),
     .help = "run it under this, such as 'gdb --args'"},
    {"sequential", 0, NULL, RUN, FLAG, SETTING(sequential),
     .help = "run every task in this process, for gdb and valgrind"},
    {"assume-header", 0, NULL, STEP, FLAG, OF_STEP(format.assumes_header)},
    {"status-fd", 0, "FD", JOB, COUNT, SETTING(status_fd), 3, INT32_MAX},
    {"attached", 0, NULL, WORKER, FLAG, ARGUMENT(attached)},
    {"batch-job", 0, NULL, WORKER, FLAG, ARGUMENT(is_batch_job)},
    {"help", 'h', NULL, ALL, FLAG, ARGUMENT(help), .help = "show this help"},
};
// clang-format on

char *mr_option_help(const mr_option *spec) {
    if (!spec->list_values) return mr_strdup(spec->help);
    char *values = spec->list_values(), *help = mr_sprintf("%s %s", spec->help, values);
    free(values);
    return help;
}

const mr_option *mr_next_option(mr_command_id command, const mr_option *after) {
    for (const mr_option *spec = after ? after + 1 : OPTIONS; spec < OPTIONS + MR_COUNT(OPTIONS);
         spec++)
        if (spec->commands & command) return spec;
    return NULL;
}

static const char *scope_name(const mr_option *spec) {
    if (spec->kind == NEXT_STEP || spec->kind == NEW_STEP) return "step";
    if (!(spec->commands & OWN_STEP_ONLY)) return "job";
    const bool is_in_format =
        spec->field >= OF_STEP(format) && spec->field < OF_STEP(format) + sizeof(mr_format_spec);
    return is_in_format ? "reading" : "step";
}

static const char *type_name(option_kind kind) {
    switch (kind) {
    case FLAG:
    case NEXT_STEP:
    case NEW_STEP: return "flag";
    case COUNT:
    case OPTIONAL_COUNT: return "count";
    case STATUS: return "counts";
    case SIZE: return "size";
    case SECONDS: return "seconds";
    case MAPPER:
    case PARAMETER:
    case LIST:
    case NULL_TEXT: return "texts";
    case MAPPER_RULE: return "switch";
    default: return "text";
    }
}

void mr_list_options(mr_command_id command, FILE *out) {
    MR_FOR_EACH_OPTION(spec, command) {
        if (!spec->help) continue;
        fprintf(out, "%s %c %s %s\n", spec->name, spec->letter ? spec->letter : '-',
                scope_name(spec), type_name((option_kind)spec->kind));
    }
}

static mr_status parse_codec(const char *text, mr_codec *out, mr_error *err) {
    for (mr_compression codec = MR_GZIP; codec <= MR_LZ4; codec++) {
        *out = (mr_codec)codec;
        if (strcmp(text, mr_compression_name(codec)) == 0 ||
            strcmp(text + (*text == '.'), mr_compression_suffix(codec) + 1) == 0)
            return MR_OK;
    }
    return mr_error_set(err, MR_USAGE, "%s is not gz, zst, bz2, xz or lz4",
                        mr_quote(mr_str(text)).text);
}

static mr_status parse_mapper_rule(const char *text, Mr__MapperRule *out, mr_error *err) {
    const bool is_yes = strcmp(text, "yes") == 0;
    *out = is_yes ? MR__MAPPER_RULE__ALWAYS_TITLES : MR__MAPPER_RULE__NEVER_TITLES;
    if (is_yes || strcmp(text, "no") == 0) return MR_OK;
    return mr_error_set(err, MR_USAGE, "%s is not yes or no", mr_quote(mr_str(text)).text);
}

static mr_step_settings *current_step(const mr_arguments *arguments) {
    return &arguments->settings.steps[arguments->settings.step_count - 1];
}

static mr_status begin_step(mr_arguments *out, bool reads_previous, mr_error *err) {
    mr_settings *settings = &out->settings;
    if (settings->step_count == MR_MAX_STEPS)
        return mr_error_set(err, MR_USAGE, "a chain has at most %d steps", MR_MAX_STEPS);
    MR_PUSH(settings->steps, settings->step_count,
            (mr_step_settings){.reads_previous = reads_previous});
    return MR_OK;
}

static mr_status check_parameter(const mr_strings *earlier, const char *text, mr_error *err) {
    const mr_bytes name = {text, strcspn(text, "=")};
    if (name.size == 0 || !text[name.size])
        return mr_error_set(err, MR_USAGE, "%s is not NAME=VALUE", mr_quote(mr_str(text)).text);
    for (size_t i = 0; i < earlier->count; i++)
        if (strncmp(earlier->items[i], text, name.size + 1) == 0)
            return mr_error_set(err, MR_USAGE,
                                "the parameter %s is given twice; give it once, with commas "
                                "between fields if it names several",
                                mr_quote(name).text);
    return MR_OK;
}

static mr_status store(const mr_option *spec, char *value, mr_arguments *out, mr_error *err) {
    mr_step_settings *step = current_step(out);
    void *field = (spec->commands & OWN_STEP_ONLY ? (char *)step : (char *)out) + spec->field;
    mr_optional *optional = field;
    mr_strings *list = field;
    uint64_t number;
    if (spec->value_name && (!value || !*value))
        return mr_error_set(err, MR_USAGE, "it needs a value: %s", spec->value_name);
    switch ((option_kind)spec->kind) {
    case NEXT_STEP: return begin_step(out, true, err);
    case NEW_STEP: return begin_step(out, false, err);
    case FLAG: *(bool *)field = true; break;
    case TEXT:
    case FILE_OR_DASH: *(const char **)field = value; break;
    case MAPPER:
        MR_PUSH(step->mappers.items, step->mappers.count,
                (mr_mapper_setting){value, step->inputs.count});
        break;
    case COUNT: return mr_parse_count(value, spec->min, spec->max, field, err);
    case OPTIONAL_COUNT:
        optional->given = true;
        return mr_parse_count(value, spec->min, spec->max, &optional->value, err);
    case SIZE: return mr_parse_size(value, field, err);
    case SECONDS: return mr_parse_seconds(value, field, err);
    case LIST: MR_PUSH(list->items, list->count, value); break;
    case STATUS:
        MR_TRY(mr_parse_count(value, spec->min, spec->max, &number, err));
        ((bool *)field)[number] = true;
        break;
    case FRAMING: return mr_format_parse(value, field, err);
    case SEPARATOR: return mr_separator_parse(value, field, err);
    case ESCAPE: return mr_escape_parse(value, field, err);
    case COMMENT: return mr_comment_parse(value, field, err);
    case DECIMAL: return mr_decimal_mark_parse(value, field, err);
    case NULL_TEXT: MR_PUSH(step->format.nulls, step->format.n_nulls, value); break;
    case OUTPUT_FORMAT: return mr_output_format_parse(value, field, err);
    case MAPPER_RULE: return parse_mapper_rule(value, field, err);
    case CODEC: return parse_codec(value, field, err);
    case PARAMETER:
        MR_TRY(check_parameter(list, value, err));
        MR_PUSH(list->items, list->count, value);
        break;
    }
    return MR_OK;
}

/* Names are never abbreviated, as getopt_long and argp would allow: every abbreviation that works
 * would have to keep working. */
const mr_option *mr_find_option(mr_command_id command, char *word, char **attached) {
    bool is_long = word[1] == '-';
    size_t length = is_long ? strcspn(word, "=") : 2;
    *attached = word[length] ? word + length + is_long : NULL;
    MR_FOR_EACH_OPTION(spec, command) {
        if (is_long ? mr_bytes_equal((mr_bytes){word + 2, length - 2}, mr_str(spec->name))
                    : word[1] == spec->letter)
            return spec;
    }
    return NULL;
}

static mr_status take_option(mr_command_id command, char ***words, mr_arguments *out,
                             mr_error *err) {
    char *word = **words, *value;
    const mr_option *spec = mr_find_option(command, word, &value);
    if (!spec) return mr_error_set(err, MR_USAGE, "there is no option %s; see --help", word);
    if (!spec->value_name && value)
        return mr_error_set(err, MR_USAGE, "--%s takes no value", spec->name);
    char *next = (*words)[1];
    bool takes_dashes = spec->kind != TEXT && spec->kind != MAPPER && spec->kind != CODEC;
    bool next_is_value = next && (takes_dashes || *next != '-');
    if (spec->value_name && !value && next_is_value) value = *++*words;
    if (store(spec, value, out, err) == MR_OK) return MR_OK;
    return word[1] == '-' ? mr_wrap(err, "--%s", spec->name) : mr_wrap(err, "-%c", spec->letter);
}

/* The same words, with --resume for --overwrite. */
static void compose_resume_command(int argc, char **argv, mr_buffer *out) {
    bool options_ended = false;
    for (int i = 0; i < argc; i++) {
        if (!options_ended && strcmp(argv[i], "--") == 0) {
            mr_buffer_printf(out, " --resume");
            options_ended = true;
        }
        if (!options_ended &&
            (strcmp(argv[i], "--overwrite") == 0 || strcmp(argv[i], "--resume") == 0))
            continue;
        if (i > 0) mr_buffer_printf(out, " ");
        char *shown = mr_path_shown(argv[i]);
        mr_buffer_append_word(out, shown);
        free(shown);
    }
    if (!options_ended) mr_buffer_printf(out, " --resume");
}

mr_status mr_arguments_parse(mr_command_id command, int argc, char **argv, mr_arguments *out,
                             mr_error *err) {
    *out = (mr_arguments){.settings.attempts = MR_DEFAULT_ATTEMPTS};
    compose_resume_command(argc, argv, &out->resume_command);
    out->settings.resume_command = out->resume_command.data;
    MR_TRY(begin_step(out, false, err));
    bool options_ended = false;
    for (char **words = argv + 2; *words; words++) {
        if (options_ended || **words != '-' || strcmp(*words, "-") == 0) {
            mr_strings *operands = command & JOB ? &current_step(out)->inputs : &out->operands;
            MR_PUSH(operands->items, operands->count, *words);
        } else if (strcmp(*words, "--") == 0) {
            options_ended = true;
        } else {
            MR_TRY(take_option(command, &words, out, err));
        }
    }
    return MR_OK;
}

mr_status mr_one_operand(const mr_arguments *arguments, const char *what, mr_error *err) {
    if (arguments->operands.count == 1) return MR_OK;
    return mr_error_set(err, MR_USAGE, "give one %s; see --help", what);
}

void mr_arguments_free(mr_arguments *arguments) {
    for (size_t i = 0; i < arguments->settings.step_count; i++) {
        const mr_step_settings *step = &arguments->settings.steps[i];
        free(step->inputs.items);
        free(step->passed.items);
        free(step->format.nulls);
        free(step->named_outputs.items);
        free(step->mappers.items);
        free(step->params.items);
    }
    free(arguments->settings.steps);
    free(arguments->settings.files.items);
    free(arguments->settings.sbatch.items);
    mr_buffer_free(&arguments->resume_command);
    free(arguments->operands.items);
    free(arguments->near.items);
}
