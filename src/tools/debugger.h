/* `millrace task --debugger`. The debugger gets this process's terminal, and `output` as its
 * standard output. */
#pragma once

#include "base/file.h"
#include "plan/plan.h"
#include "tools/replay.h"

/* Runs the task's command under it. `input` is the absolute path of the task's input. */
mr_status mr_debug_command(const mr_replay *asked, const mr_plan *plan, const mr_command *command,
                           const char *input, const mr_file *output, mr_error *err);
/* An app runs inside millrace, so the debugger is given `millrace task` itself. */
mr_status mr_debug_app(const mr_replay *asked, const mr_file *output, mr_error *err);
