/* The text of --help. */
#pragma once

#include "cli/commands.h"

#include <stdio.h>

void mr_print_overview(FILE *out);
void mr_print_help(const mr_cli_command *command, FILE *out);
