/* Copies what a plugin prints through stdio to the attempt's log, where a command's text goes.
 * A pipe would catch more, but whoever drained it could be blocked by the user's terminal. */
#pragma once

#include "task/context.h"

void mr_app_log_start(mr_context *context);
/* Flushes what is left, since the process may be killed before its next task. */
void mr_app_log_stop(void);
