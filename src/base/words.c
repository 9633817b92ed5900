#include "base/words.h"

#include "base/buffer.h"
#include "base/memory.h"

#include <stdlib.h>

#define BREAKS " \t<>"
#define COMMAND_BREAKS "\n|&;()`"

static bool is_escape(const char *at, char quote) {
    return *at == '\\' && at[1] && (!quote || (quote == '"' && strchr("\"\\$`", at[1])));
}

static bool is_argument(const char *at) {
    return *at == '$' && strspn(at + 1 + (at[1] == '{'), "1@*") > 0;
}

mr_word mr_word_take(const char **cursor, const char *breaks) {
    mr_word word = {0};
    mr_buffer text = {0};
    const char *at = *cursor;
    for (; *at && (word.open_quote || !strchr(breaks, *at)); at++) {
        if (*at == word.open_quote) {
            word.open_quote = 0;
        } else if (!word.open_quote && (*at == '"' || *at == '\'')) {
            word.open_quote = *at;
        } else {
            word.uses_argument |= word.open_quote != '\'' && is_argument(at);
            at += is_escape(at, word.open_quote);
            mr_buffer_append(&text, (mr_bytes){at, 1});
        }
    }
    *cursor = at;
    *mr_buffer_reserve(&text, 1) = '\0';
    word.text = text.data;
    return word;
}

mr_words mr_words_split(const char *command) {
    mr_words words = {0};
    mr_word_role role = MR_WORD_PROGRAM;
    for (const char *at = command; *at;) {
        if (strchr(COMMAND_BREAKS, *at)) {
            role = MR_WORD_PROGRAM;
            at++;
        } else if (strchr(BREAKS, *at)) {
            if (*at == '>') role = MR_WORD_OUTPUT;
            if (*at == '<') role = MR_WORD_ARGUMENT;
            at++;
        } else {
            mr_word word = mr_word_take(&at, BREAKS COMMAND_BREAKS);
            bool sets_variable =
                role == MR_WORD_PROGRAM && word.text[strcspn(word.text, "=/")] == '=';
            word.role = sets_variable ? MR_WORD_ARGUMENT : role;
            MR_PUSH(words.items, words.count, word);
            if (!sets_variable) role = MR_WORD_ARGUMENT;
        }
    }
    return words;
}

void mr_words_free(mr_words *words) {
    for (size_t i = 0; i < words->count; i++) free(words->items[i].text);
    free(words->items);
}

bool mr_command_uses_input_path(const char *command) {
    mr_words words = mr_words_split(command);
    bool uses = strstr(command, "MILLRACE_INPUT") != NULL;
    for (size_t i = 0; i < words.count; i++) uses |= words.items[i].uses_argument;
    mr_words_free(&words);
    return uses;
}
