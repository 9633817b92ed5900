#include "compat/streaming_command.h"

#include "base/folder.h"
#include "base/log.h"
#include "base/words.h"
#include "compat/streaming_classes.h"
#include "compat/streaming_paths.h"

#include <ctype.h>
#include <stdlib.h>
#include <sys/stat.h>

static bool is_shell_operator(mr_bytes word) {
    static const char *const operators[] = {"|", "||", "&&", "<", ">", ">>", "2>&1"};
    for (size_t i = 0; i < MR_COUNT(operators); i++)
        if (mr_bytes_equal(word, mr_str(operators[i]))) return true;
    return false;
}

/* Only spaces and quotes are special, and a quote always ends a word. */
static void split_words(const char *option, const char *text, mr_command *out) {
    bool warned = false;
    for (const char *at = text; *(at += strspn(at, " "));) {
        bool quoted = *at == '"' || *at == '\'';
        const char *start = at + quoted;
        const char *end = quoted ? strchrnul(start, *at) : start + strcspn(start, " \"'");
        at = end + (quoted && *end);
        if (start == end) continue;
        char *word = mr_strndup(start, (size_t)(end - start));
        MR_PUSH(out->argv, out->n_argv, word);
        if (quoted || warned || !is_shell_operator(mr_str(word))) continue;
        mr_log("warning: %s runs with no shell, so %s is just an argument; write bash -c '...'",
               option, word);
        warned = true;
    }
}

/* As com.example.Mapper does, and mapper.R does not. */
static bool looks_like_class(const char *text) {
    const char *last_dot = strrchr(text, '.');
    return last_dot && last_dot != strchr(text, '.') && isupper((unsigned char)last_dot[1]) &&
           !strpbrk(text, " /");
}

static bool is_lone_file(const char *tidy, const mr_strings *lone_files,
                         const mr_shipment *shipment) {
    bool found = false;
    for (size_t i = 0; i < lone_files->count && !found; i++) {
        char *path = mr_tidy_path(shipment->working_folder, lone_files->items[i]);
        found = strcmp(path, tidy) == 0;
        free(path);
    }
    return found;
}

static bool is_shipped_file(const char *name, const mr_shipment *shipment) {
    const mr_shipment_item *item = mr_shipment_find(shipment, mr_str(name));
    struct stat info;
    return item && !item->is_archive && stat(item->path, &info) == 0 && S_ISREG(info.st_mode);
}

/* What to run in the commands' folder. A name with no slash is then sought on PATH. */
static char *locate_program(const char *program, const mr_strings *lone_files,
                            mr_shipment *shipment) {
    char *tidy = mr_tidy_path(shipment->working_folder, program), *located;
    if (is_lone_file(tidy, lone_files, shipment)) {
        located = mr_sprintf("./%s", basename(tidy));
    } else if (*tidy == '/' && strchr(program, '/')) {
        located = mr_path_from(shipment->working_folder, program);
    } else {
        mr_shipment_add_mentioned(shipment, program);
        located = mr_sprintf("%s%s", is_shipped_file(program, shipment) ? "./" : "", program);
    }
    free(tidy);
    return located;
}

/* An argument may be a shell command itself, as in sh -c '...'. */
static void ship_mentioned_files(const char *argument, mr_shipment *shipment) {
    mr_shipment_add_mentioned(shipment, argument);
    mr_words words = mr_words_split(argument);
    for (size_t i = 0; i < words.count; i++)
        if (words.items[i].role != MR_WORD_OUTPUT)
            mr_shipment_add_mentioned(shipment, words.items[i].text);
    mr_words_free(&words);
}

/* What an archive holds is not known until it is unpacked. */
static bool may_exist(const char *program, const mr_shipment *shipment) {
    if (*program == '/') return mr_exists(program);
    if (!strchr(program, '/')) {
        char *on_path = mr_find_program(program);
        bool found = on_path;
        free(on_path);
        return found;
    }
    char *tidy = mr_tidy_path(shipment->working_folder, program);
    bool shipped = mr_shipment_holds(shipment, tidy);
    free(tidy);
    return shipped;
}

mr_status mr_streaming_command_parse(const char *option, const char *text,
                                     const mr_strings *lone_files, mr_shipment *shipment,
                                     mr_command *out, mr_error *err) {
    mr__command__init(out);
    out->text = (char *)text;
    split_words(option, text, out);
    if (out->n_argv == 0) return mr_error_set(err, MR_USAGE, "%s names no program", option);
    char *program = locate_program(out->argv[0], lone_files, shipment);
    free(out->argv[0]);
    out->argv[0] = program;
    for (size_t i = 1; i < out->n_argv; i++) ship_mentioned_files(out->argv[i], shipment);

    if (may_exist(program, shipment)) return MR_OK;
    if (looks_like_class(program)) return mr_refuse_class(option, program, "a command", err);
    return mr_error_set(err, MR_BAD_INPUT, "%s: there is no program %s%s", option, program,
                        *program == '/' ? "" : " on PATH or among the files; ship it with -files");
}
