/* What a step that is made of commands is called in summaries and the status. */
#pragma once

#include "job/job.h"

/* Their programs, as in "map.py+sort", or else "commands". The caller frees it. */
char *mr_commands_name(const mr_commands *commands);
