/* Words, quoted as for the shell. Nothing in them is expanded. */
#pragma once

#include "base/base.h"

typedef enum { MR_WORD_ARGUMENT, MR_WORD_PROGRAM, MR_WORD_OUTPUT } mr_word_role;

typedef struct {
    char *text; /* Less its quotes. */
    mr_word_role role;
    bool uses_argument; /* Has a $1, $@ or $* for the shell. Within single quotes they are awk's. */
    char open_quote;    /* One that was never closed, or 0. */
} mr_word;

typedef struct {
    mr_word *items;
    size_t count;
} mr_words;

/* Takes a word up to the first of `breaks` that is not quoted. The caller frees its text. */
mr_word mr_word_take(const char **cursor, const char *breaks);

/* A rough reading of a command: good enough to find the files that it names, but not to run it. */
mr_words mr_words_split(const char *command);
void mr_words_free(mr_words *words);
/* Whether a command's own text has $1 or MILLRACE_INPUT. */
bool mr_command_uses_input_path(const char *command);
