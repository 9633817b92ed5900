#include "runtime/command/name.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "base/words.h"

#include <ctype.h>

enum { MAX_PROGRAM_NAME = 32 };

static bool is_among(const char *word, const char *const *list) {
    while (*list && strcmp(word, *list) != 0) list++;
    return *list != NULL;
}

/* The last part of a word that is a plain path, or else NULL. */
static const char *plain_name(const char *word) {
    for (const char *at = word; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("._-/", *at)) return NULL;
    const char *name = basename(word);
    return isalnum((unsigned char)*name) && strlen(name) <= MAX_PROGRAM_NAME ? name : NULL;
}

/* The first program, or the script that it is given. NULL if there is no telling. */
static const char *find_program(const mr_words *words) {
    static const char *const KEYWORDS[] = {"case", "for", "if", "until", "while", NULL};
    static const char *const SCRIPTS[] = {".awk", ".js", ".pl", ".py", ".R", ".rb", ".sh", NULL};
    size_t at = 0;
    while (at < words->count && words->items[at].role != MR_WORD_PROGRAM) at++;
    const char *program = at < words->count ? plain_name(words->items[at].text) : NULL;
    if (!program || is_among(program, KEYWORDS)) return NULL;
    while (++at < words->count && words->items[at].role == MR_WORD_ARGUMENT) {
        if (*words->items[at].text == '-') continue;
        const char *name = plain_name(words->items[at].text),
                   *suffix = name ? strrchr(name, '.') : NULL;
        return suffix && is_among(suffix, SCRIPTS) ? name : program;
    }
    return program;
}

static void add_program(mr_buffer *name, const mr_command *command) {
    if (!command) return;
    mr_words words = mr_words_split(command->text);
    const char *program = find_program(&words);
    if (program && (name->size == 0 || strcmp(name->data, program) != 0))
        mr_buffer_printf(name, "%s%s", name->size > 0 ? "+" : "", program);
    mr_words_free(&words);
}

char *mr_commands_name(const mr_commands *commands) {
    mr_buffer name = {0};
    add_program(&name, commands->map);
    add_program(&name, commands->reduce);
    return name.size > 0 ? name.data : mr_strdup("commands");
}
