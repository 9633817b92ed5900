/* `millrace task --debugger`. The debugger gets this process's terminal, and `output` as its
 * standard output. */
#pragma once

#include "base/file.h"
#include "runtime/program.h"
#include "tools/replay.h"

/* Runs the task's program under it. `input` is the absolute path of the task's input. */
mr_status mr_debug_program(const mr_replay *asked, const mr_task_program *program,
                           const char *input, const mr_file *output, mr_error *err);
/* An app runs inside millrace, so the debugger is given `millrace task` itself. */
mr_status mr_debug_app(const mr_replay *asked, const mr_file *output, mr_error *err);
