/* The runtime of programs that read and print lines. It stands in front of another runtime, which
 * does whatever the job has no command for. */
#pragma once

#include "runtime/runtime.h"

/* Borrows the job and what `commands` points to, and owns `app`. */
mr_runtime *mr_command_runtime_new(const mr_job *job, const mr_commands *commands, mr_runtime *app);

/* Puts `cat` in the place of a phase's code, so that the phase prints its input. */
void mr_command_runtime_echo(mr_runtime *runtime, mr_phase phase);
