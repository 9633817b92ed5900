/* A rough reading of a shell command: good enough to find the files that it names. It is never
 * used to run one. */
#pragma once

#include "base/base.h"

typedef enum { MR_WORD_ARGUMENT, MR_WORD_PROGRAM, MR_WORD_OUTPUT } mr_word_role;

typedef struct {
    char *text; /* Less its quotes. */
    mr_word_role role;
} mr_word;

typedef struct {
    mr_word *items;
    size_t count;
} mr_words;

mr_words mr_words_split(const char *command);
void mr_words_free(mr_words *words);
