/* The commands of `millrace`. */
#pragma once

#include "cli/options.h"

typedef struct {
    const char *name;
    mr_command_id id;
    const char *summary;
    const char *usage;    /* What follows the name. NULL for `streaming`, which has its own. */
    const char *details;  /* Printed before the options, */
    const char *examples; /* and after them. */
    mr_status (*run)(mr_arguments *arguments, mr_error *err);
} mr_cli_command;

/* Ends with a NULL name. */
extern const mr_cli_command mr_cli_commands[];

/* NULL if there is none of that name. */
const mr_cli_command *mr_find_command(const char *name);
