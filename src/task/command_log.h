/* What an attempt's commands write to standard error: counters, as in Hadoop, and text to keep. */
#pragma once

#include "task/context.h"

/* For one attempt, less the last lines of a command that fails. */
enum { MR_MAX_LOG_SIZE = MR_MIB };
#define MR_LOG_GAP "\n[millrace keeps only 1 MiB. It ended:]\n"

/* Takes a line for the mr_context `owner`, and returns whether it is text. */
bool mr_command_log_hear(void *owner, mr_bytes line);
/* Likewise for a trial, which counts nothing and keeps nothing. */
bool mr_command_log_overhear(void *owner, mr_bytes line);
/* Keeps the end of a command's text, if the cap has cut that off. */
void mr_command_log_end(mr_context *context, mr_bytes tail);
