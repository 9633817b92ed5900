/* The text of --help. */
#pragma once

#include "cli/commands.h"

#include <stdio.h>

/* NULL if there is none of that name. */
const mr_cli_command *mr_find_command(const char *name);

void mr_print_overview(FILE *out);
void mr_print_help(const mr_cli_command *command, FILE *out);

/* The help of `millrace streaming`, the one command with no `usage`: it has Hadoop's syntax, and
 * its options are not in our table. The caller frees it. */
char *mr_streaming_help(void);
