/* The one table of options, from which come parsing, help, man pages and completions. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "job/settings.h"

#include <stdio.h>

/* Bits, so that an option can name the commands that take it. */
typedef enum {
    MR_COMMAND_RUN = 1,
    MR_COMMAND_COORDINATOR = 2,
    MR_COMMAND_WORKER = 4,
    MR_COMMAND_STATUS = 8,
    MR_COMMAND_STOP = 16,
    MR_COMMAND_TASK = 32,
    MR_COMMAND_SECRET = 64,
    MR_COMMAND_CLEAN = 128,
    MR_COMMAND_LOGS = 256,
    MR_COMMAND_REPORT = 512,
} mr_command_id;

/* Everything that a command line can say. Its strings are borrowed from argv. */
typedef struct {
    mr_settings settings;
    mr_strings operands; /* A job's go to its steps instead, as their `inputs`. */
    mr_buffer resume_command;
    uint64_t patience_ms, step;
    const char *debugger, *advertise, *file;
    mr_strings near;
    bool help, attached, is_batch_job, json, prints_input, watch, trace, only_failed;
} mr_arguments;

/* argv[1] is the command's name. Free *out even on failure. */
mr_status mr_arguments_parse(mr_command_id command, int argc, char **argv, mr_arguments *out,
                             mr_error *err);
/* Fails unless there is exactly one. `what` names it for the user. */
mr_status mr_one_operand(const mr_arguments *arguments, const char *what, mr_error *err);
void mr_arguments_free(mr_arguments *arguments);

typedef struct {
    const char *name;
    char letter;
    const char *value_name; /* NULL for a flag. */
    unsigned commands;
    int kind;     /* How the parser reads its value, */
    size_t field; /* and at what offset it stores it, in mr_arguments or in a step. */
    uint64_t min, max;
    const char *help;    /* NULL for one that only millrace itself passes. */
    const char *choices; /* The values for a shell to offer, as "a|b|prefix:", or NULL. */
    /* Or, if another layer's table has them, as "a, b or prefix:N". The caller frees the text. */
    char *(*list_values)(void);
} mr_option;

/* An option's help, and after it any values that it lists. The caller frees it. */
char *mr_option_help(const mr_option *spec);

/* Takes "--name", "--name=VALUE", "-n" or "-nVALUE", and points *attached at VALUE or sets it to
 * NULL. Returns NULL if the command has no such option. */
const mr_option *mr_find_option(mr_command_id command, char *word, char **attached);
/* The command's next option, its first after NULL, or NULL after its last. */
const mr_option *mr_next_option(mr_command_id command, const mr_option *after);
/* Prints a line for each, from which the Python package makes its keywords: its name, its letter
 * or "-", what it applies to, and the type of its value. */
void mr_list_options(mr_command_id command, FILE *out);

#define MR_FOR_EACH_OPTION(each, command)                                                          \
    for (const mr_option *(each) = NULL; ((each) = mr_next_option(command, each));)
