#include "cli/complete.h"

#include "base/memory.h"
#include "cli/commands.h"
#include "compat/streaming.h"
#include "runtime/builtins.h"

#include <stdio.h>
#include <stdlib.h>

static const char FILES[] = "files", FOLDERS[] = "folders", NOTHING[] = "nothing";

/* What the words before the cursor say. */
typedef struct {
    const mr_option *awaited; /* The option whose value comes next. */
    const mr_app *app;
    size_t operands; /* In this step, where commands count as its APP. */
    bool options_ended;
    bool has_earlier_step;
} context;

static bool is_among(const char *word, const char *const *words, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(word, words[i]) == 0) return true;
    return false;
}

static bool begins_step(const mr_option *spec) {
    static const char *const NAMES[] = {"then", "and"};
    return is_among(spec->name, NAMES, MR_COUNT(NAMES));
}

static bool replaces_app(const mr_option *spec) {
    static const char *const NAMES[] = {"map", "combine", "reduce", "fold", "group-by", "sort-by"};
    return is_among(spec->name, NAMES, MR_COUNT(NAMES));
}

static context read_words(mr_command_id command, char **words, size_t count) {
    context seen = {0};
    for (size_t i = 0; i < count; i++) {
        char *word = words[i], *attached;
        if (seen.awaited) {
            seen.awaited = NULL;
        } else if (seen.options_ended || *word != '-' || !word[1]) {
            if (seen.operands++ == 0) seen.app = mr_find_builtin(word);
        } else if (strcmp(word, "--") == 0) {
            seen.options_ended = true;
        } else {
            const mr_option *spec = mr_find_option(command, word, &attached);
            if (!spec) continue;
            if (spec->value_name && !attached) seen.awaited = spec;
            if (begins_step(spec)) seen = (context){.has_earlier_step = true};
            if (replaces_app(spec)) seen.operands++;
        }
    }
    return seen;
}

static const char *offer_each(const char *list, const char *separator, const char *suffix) {
    while (*list) {
        size_t length = strcspn(list, separator);
        printf("%.*s%s\n", (int)length, list, suffix);
        list += length + strspn(list + length, separator);
    }
    return NOTHING;
}

static const char *offer_commands(void) {
    for (const mr_cli_command *command = mr_cli_commands; command->name; command++)
        printf("%s\t%s\n", command->name, command->summary);
    return NOTHING;
}

static const char *offer_options(mr_command_id command) {
    MR_FOR_EACH_OPTION(spec, command) {
        if (spec->help) printf("--%s\t%s\n", spec->name, spec->help);
    }
    return NOTHING;
}

/* Its help names those worth offering: its table also holds the ones that it ignores or refuses. */
static const char *offer_streaming_options(void) {
    char *help = mr_strdup(mr_streaming_help);
    for (char *word = strtok(help, " ,\n"); word; word = strtok(NULL, " ,\n"))
        if (*word == '-') puts(word);
    free(help);
    return NOTHING;
}

/* Goes by what help calls the word. */
static const char *offer_for(const char *name) {
    if (strchr(name, '|')) return offer_each(name, "|", "");
    if (strcmp(name, "DIR") == 0) return FOLDERS;
    if (strcmp(name, "APP") == 0)
        for (const mr_app *const *app = mr_builtin_apps; *app; app++)
            printf("%s\tbuilt-in app\n", (*app)->name);
    static const char *const PATHS[] = {"APP", "CMD", "FILE", "INPUT...", "PATH"};
    return is_among(name, PATHS, MR_COUNT(PATHS)) ? FILES : NOTHING;
}

/* Frees the list, which is as an option's `list_values` gives it. */
static const char *offer_listed(char *list) {
    for (char *word = strtok(list, " ,"); word; word = strtok(NULL, " ,")) {
        char *colon = strchr(word, ':');
        if (colon) colon[1] = '\0';
        if (strcmp(word, "or") != 0) puts(word);
    }
    free(list);
    return NOTHING;
}

static const char *offer_value(const mr_option *spec, const mr_app *app) {
    if (spec->choices) return offer_each(spec->choices, "|", "");
    if (spec->list_values) return offer_listed(spec->list_values());
    if (strcmp(spec->name, "param") == 0 && app && app->params)
        return offer_each(app->params, ",", "=");
    return spec->value_name ? offer_for(spec->value_name) : NOTHING;
}

/* The usage line starts with the operands' names, and one with "..." stands for all the rest. */
static const char *offer_operand(const char *usage, size_t index) {
    static const char BETWEEN[] = " []\n";
    char *names = mr_strdup(usage), *name = strtok(names, BETWEEN);
    while (name && !strstr(name, "...") && index-- > 0) name = strtok(NULL, BETWEEN);
    const char *paths = name && *name != '-' ? offer_for(name) : NOTHING;
    free(names);
    return paths;
}

static const char *offer(char **words, size_t count) {
    char *last = words[count - 1], *attached;
    if (count == 1 && *last == '-') return offer_each("--help|--version", "|", "");
    if (count == 1) puts("help\tshow a command's options");
    if (count == 1 || (count == 2 && strcmp(*words, "help") == 0)) return offer_commands();

    const mr_cli_command *command = mr_find_command(*words);
    if (!command) return NOTHING;
    if (!command->usage) return *last == '-' ? offer_streaming_options() : FILES;

    context seen = read_words(command->id, words + 1, count - 2);
    if (seen.awaited) return offer_value(seen.awaited, seen.app);
    if (seen.options_ended || *last != '-') {
        if (seen.has_earlier_step && seen.operands > 0) puts(MR_STEP_PREFIX);
        return offer_operand(command->usage, seen.operands);
    }
    if (last[1] != '-' || !strchr(last, '=')) return offer_options(command->id);
    const mr_option *spec = mr_find_option(command->id, last, &attached);
    return spec ? offer_value(spec, seen.app) : NOTHING;
}

void mr_complete(char **words, size_t count) {
    puts(offer(words, count));
}
