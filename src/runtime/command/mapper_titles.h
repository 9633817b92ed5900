/* Keeps the titles that a mapper prints in every task from being taken for records.
 *
 * Before the job, the mapper is run on its input's titles alone, and what it prints goes into
 * Job.mapper_titles. Each of its runs in a task then holds its output back until it is clear
 * whether that starts so. The session decides from the tasks' counts whether those were titles. */
#pragma once

#include "runtime/command/filter.h"

/* Sets the account's `mapper_titles` for its input, of which the reader has just given the first
 * `records`. A mapper that fails on the titles alone has none. */
void mr_find_mapper_titles(const mr_commands *commands, mr_account *account,
                           const mr_reader *reader, mr_bytes records);
