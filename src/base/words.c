#include "base/words.h"

#include "base/buffer.h"
#include "base/memory.h"

#include <stdlib.h>

static const char BREAKS[] = " \t<>", COMMAND_BREAKS[] = "\n|&;()`";

static char *take_word(const char **cursor) {
    mr_buffer word = {0};
    const char *at = *cursor;
    for (char quote = 0; *at && (quote || (!strchr(BREAKS, *at) && !strchr(COMMAND_BREAKS, *at)));
         at++) {
        if (*at == quote) {
            quote = 0;
        } else if (!quote && (*at == '"' || *at == '\'')) {
            quote = *at;
        } else {
            at += *at == '\\' && at[1] && quote != '\'';
            mr_buffer_append(&word, (mr_bytes){at, 1});
        }
    }
    *cursor = at;
    *mr_buffer_reserve(&word, 1) = '\0';
    return word.data;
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
            char *text = take_word(&at);
            bool sets_variable = role == MR_WORD_PROGRAM && text[strcspn(text, "=/")] == '=';
            MR_PUSH(words.items, words.count,
                    (mr_word){text, sets_variable ? MR_WORD_ARGUMENT : role});
            if (!sets_variable) role = MR_WORD_ARGUMENT;
        }
    }
    return words;
}

void mr_words_free(mr_words *words) {
    for (size_t i = 0; i < words->count; i++) free(words->items[i].text);
    free(words->items);
}
