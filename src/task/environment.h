/* The variables that a command is given. docs/commands.md lists them. */
#pragma once

#include "base/memory.h"
#include "job/job.h"

/* `role` is "map", "combine" or "reduce". `input` is the one file that a mapper reads, or NULL.
 * Free the result with mr_strings_free. */
mr_strings mr_command_environment(const mr_job *job, const mr_assignment *assignment,
                                  const char *role, const mr_input_file *input);
