/* The variables that a command is given. docs/commands.md lists them. */
#pragma once

#include "base/memory.h"
#include "runtime/account.h"

/* What a command serves as. */
typedef enum { MR_MAPPER, MR_COMBINER, MR_REDUCER } mr_role;

/* "map", "combine" or "reduce". */
const char *mr_role_name(mr_role role);

/* `input` is the one file that a mapper reads, or NULL. Free the result with mr_strings_free. */
mr_strings mr_command_environment(const mr_commands *commands, const mr_account *account,
                                  mr_role role, const mr_input_file *input,
                                  const char *output_folder);
