#include "compat/streaming_options.h"

#include "base/log.h"
#include "base/units.h"
#include "compat/streaming_conf.h"
#include "rpc/rpc.h"

#include <stdlib.h>

typedef enum {
    FLAG,
    TEXT,
    LIST,  /* May be repeated. */
    WORDS, /* Likewise, and takes every word up to the next option. */
    PROPERTY,
    COUNT,
    SIZE,
    IGNORED,
    REFUSED,
} option_kind;

typedef struct {
    const char *name;
    option_kind kind;
    size_t field; /* Its offset in mr_streaming_options. */
    uint64_t min, max;
    const char *reason; /* Why it is ignored or refused. */
} option;

#define FIELD(name) offsetof(mr_streaming_options, name)
#define NEEDS_JAVA "it needs Java, which millrace does not run"
#define NO_DEBUG_SCRIPTS "`millrace task` replays a task that failed"

static const option OPTIONS[] = {
    {"resume", FLAG, FIELD(settings.resume)},
    {"overwrite", FLAG, FIELD(settings.overwrite)},
    {"no-sync", FLAG, FIELD(settings.no_sync)},
    {"j", COUNT, FIELD(settings.slots), 1, MR_MAX_SLOTS},
    {"slots", COUNT, FIELD(settings.slots), 1, MR_MAX_SLOTS},
    {"memory", SIZE, FIELD(settings.memory)},
    {"scratch", TEXT, FIELD(settings.scratch)},
    {"split-size", SIZE, FIELD(step.split_size)},
    {"attempts", COUNT, FIELD(settings.attempts), 1, MR_MAX_ATTEMPTS},
    {"skip-bad-records", COUNT, FIELD(settings.skip_bad_records), 0, MR_MAX_SKIPPED},
    {"skip-bad-files", FLAG, FIELD(settings.skip_bad_files)},
    {"h", FLAG, FIELD(help)},
    {"help", FLAG, FIELD(help)},
    {"info", FLAG, FIELD(help)},

    {"D", PROPERTY},
    {"jobconf", PROPERTY},
    {"conf", LIST, FIELD(conf_files)},
    {"input", WORDS, FIELD(inputs)},
    {"output", TEXT, FIELD(output)},
    {"mapper", TEXT, FIELD(mapper)},
    {"combiner", TEXT, FIELD(combiner)},
    {"reducer", TEXT, FIELD(reducer)},
    {"numReduceTasks", TEXT, FIELD(reducers)},
    {"partitioner", TEXT, FIELD(partitioner)},
    {"inputformat", TEXT, FIELD(input_format)},
    {"outputformat", TEXT, FIELD(output_format)},
    {"io", TEXT, FIELD(io)},
    {"fs", TEXT, FIELD(file_system)},
    {"file", WORDS, FIELD(lone_files)},
    {"files", LIST, FIELD(files)},
    {"cacheFile", LIST, FIELD(files)},
    {"archives", LIST, FIELD(archives)},
    {"cacheArchive", LIST, FIELD(archives)},
    {"cmdenv", LIST, FIELD(variables)},
    {"lazyOutput", FLAG, FIELD(lazy_output)},
    {"verbose", FLAG, FIELD(verbose)},

    {"jt", IGNORED, .reason = "the job runs on this machine"},
    {"mapdebug", IGNORED, .reason = NO_DEBUG_SCRIPTS},
    {"reducedebug", IGNORED, .reason = NO_DEBUG_SCRIPTS},
    {"libjars", REFUSED, .reason = NEEDS_JAVA},
    {"inputreader", REFUSED, .reason = NEEDS_JAVA},
    {"background", REFUSED, .reason = "end the command with & instead"},
};

/* Like Hadoop, takes one dash or two before any name. */
static const option *find_option(char *word, char **attached) {
    char *name = word + (word[1] == '-' ? 2 : 1);
    size_t length = strcspn(name, "=");
    if (*name == 'D' || (*name == 'j' && name[1] >= '0' && name[1] <= '9')) length = 1;
    *attached = name[length] ? name + length + (name[length] == '=') : NULL;
    for (const option *spec = OPTIONS; spec < OPTIONS + MR_COUNT(OPTIONS); spec++)
        if (mr_bytes_equal((mr_bytes){name, length}, mr_str(spec->name))) return spec;
    return NULL;
}

static bool is_option(char *word) {
    char *attached;
    return *word == '-' && find_option(word, &attached);
}

static mr_status store(const option *spec, char *value, mr_streaming_options *out, mr_error *err) {
    void *field = (char *)out + spec->field;
    mr_strings *list = field;
    const char **text = field;
    if (spec->kind != FLAG && spec->kind != REFUSED && (!value || !*value))
        return mr_error_set(err, MR_USAGE, "it needs a value");
    switch (spec->kind) {
    case FLAG:
        *(bool *)field = true;
        return value ? mr_error_set(err, MR_USAGE, "it takes no value") : MR_OK;
    case TEXT:
        if (*text)
            mr_log("warning: -%s is given twice; as in Hadoop, the first counts", spec->name);
        else
            *text = value;
        break;
    case LIST:
    case WORDS: MR_PUSH(list->items, list->count, value); break;
    case PROPERTY: mr_property_assign(&out->properties, value); break;
    case COUNT: return mr_parse_count(value, spec->min, spec->max, field, err);
    case SIZE: return mr_parse_size(value, field, err);
    case IGNORED: mr_log("warning: ignoring -%s: %s", spec->name, spec->reason); break;
    case REFUSED: return mr_error_set(err, MR_USAGE, "not supported: %s", spec->reason);
    }
    return MR_OK;
}

/* Moves *words, which ends in NULL, past the option and its values. */
static mr_status take_option(char ***words, mr_streaming_options *out, mr_error *err) {
    char *word = *(*words)++, *value;
    if (*word != '-')
        return mr_error_set(err, MR_USAGE,
                            "%s follows no option; put quotes around a command that has arguments",
                            mr_quote(mr_str(word)).text);
    const option *spec = find_option(word, &value);
    if (!spec) return mr_error_set(err, MR_USAGE, "there is no option %s; see --help", word);
    if (spec->kind != FLAG && !value && **words && !is_option(**words)) value = *(*words)++;
    mr_status status = store(spec, value, out, err);
    while (status == MR_OK && spec->kind == WORDS && **words && ***words != '-')
        status = store(spec, *(*words)++, out, err);
    return status == MR_OK ? MR_OK : mr_wrap(err, "%s%s", word[1] == '-' ? "--" : "-", spec->name);
}

static mr_status check(const mr_streaming_options *options, mr_error *err) {
    const mr_settings *settings = &options->settings;
    if (options->inputs.count == 0 || !options->output)
        return mr_error_set(err, MR_USAGE, "give -input PATH and -output DIR; see --help");
    if (settings->memory && settings->memory < MR_MIN_MEMORY)
        return mr_error_set(err, MR_USAGE, "--memory must be at least 32M");
    if (settings->resume && settings->overwrite)
        return mr_error_set(err, MR_USAGE, "give either --resume or --overwrite");
    for (size_t i = 0; i < options->variables.count; i++) {
        const char *variable = options->variables.items[i];
        if (*variable == '=' || !strchr(variable, '='))
            return mr_error_set(err, MR_USAGE, "-cmdenv: %s is not NAME=VALUE",
                                mr_quote(mr_str(variable)).text);
    }
    const char *where = options->file_system;
    if (where && strcmp(where, "local") != 0 && strncmp(where, "file:", strlen("file:")) != 0)
        return mr_error_set(err, MR_USAGE, "-fs %s: only the local file system is supported",
                            where);
    return MR_OK;
}

/* Some options are other spellings of properties, and override them wherever they stand. */
static void override_properties(mr_streaming_options *options) {
    mr_properties *properties = &options->properties;
    if (options->reducers) mr_property_set(properties, MR_REDUCES, options->reducers);
    if (!options->reducer)
        options->reducer = mr_property_text(properties, "mapred.reducer.class", NULL);
    if (options->reducer && strcmp(options->reducer, "NONE") == 0) {
        mr_property_set(properties, MR_REDUCES, "0");
        options->reducer = NULL;
    }
    if (options->partitioner) mr_property_set(properties, MR_PARTITIONER, options->partitioner);
    if (!options->mapper)
        options->mapper = mr_property_text(properties, "mapred.mapper.class", NULL);
    if (!options->combiner)
        options->combiner = mr_property_text(properties, "mapred.combiner.class", NULL);
}

static void add_property_to(mr_strings *list, const mr_properties *properties, const char *name) {
    const char *paths = mr_property_text(properties, name, NULL);
    if (paths) MR_PUSH(list->items, list->count, (char *)paths);
}

/* --attempts overrides both properties. */
static mr_status choose_attempts(mr_streaming_options *options, mr_error *err) {
    mr_settings *settings = &options->settings;
    if (settings->attempts) return MR_OK;
    settings->attempts = settings->dialect.reduce_attempts = MR_DEFAULT_ATTEMPTS;
    MR_TRY(mr_property_count(&options->properties, MR_MAP_ATTEMPTS, 1, MR_MAX_ATTEMPTS,
                             &settings->attempts, err));
    return mr_property_count(&options->properties, MR_REDUCE_ATTEMPTS, 1, MR_MAX_ATTEMPTS,
                             &settings->dialect.reduce_attempts, err);
}

mr_status mr_streaming_options_parse(int argc, char **argv, mr_streaming_options *out,
                                     mr_error *err) {
    *out = (mr_streaming_options){0};
    mr_property_set(&out->properties, MR_JOB_NAME, "streaming");
    for (char **words = argv + 2; words < argv + argc && *words;)
        MR_TRY(take_option(&words, out, err));
    MR_TRY(mr_streaming_read_conf(&out->conf_files, &out->properties, err));
    override_properties(out);
    add_property_to(&out->files, &out->properties, MR_CACHE_FILES);
    add_property_to(&out->archives, &out->properties, MR_CACHE_ARCHIVES);
    MR_TRY(choose_attempts(out, err));
    return out->help ? MR_OK : check(out, err);
}

void mr_streaming_options_free(mr_streaming_options *options) {
    mr_properties_free(&options->properties);
    free(options->inputs.items);
    free(options->files.items);
    free(options->archives.items);
    free(options->lone_files.items);
    free(options->variables.items);
    free(options->conf_files.items);
}

char *mr_streaming_resume_command(int argc, char **argv) {
    mr_buffer command = {0};
    mr_buffer_append_word(&command, argv[0]);
    mr_buffer_printf(&command, " streaming --resume");
    for (int i = 2; i < argc; i++) {
        char *attached;
        const option *spec = *argv[i] == '-' ? find_option(argv[i], &attached) : NULL;
        if (spec && (strcmp(spec->name, "resume") == 0 || strcmp(spec->name, "overwrite") == 0))
            continue;
        mr_buffer_printf(&command, " ");
        mr_buffer_append_word(&command, argv[i]);
    }
    return command.data;
}
