/* What an attempt's commands write to standard error: counters, and text to keep. */
#pragma once

#include "base/file.h"
#include "runtime/account.h"

/* Set the account and zero the rest. The owner closes the file. */
typedef struct {
    mr_account *account;
    mr_file file; /* Opened for the first text. */
} mr_command_log;

/* Takes a line for the mr_command_log `owner`, and returns whether it is text. */
bool mr_command_log_hear(void *owner, mr_bytes line);
/* Returns whether a line is text, but counts nothing and keeps nothing, as suits a trial. */
bool mr_command_log_overhear(void *owner, mr_bytes line);
/* Keeps the end of a command's text, if the cap has cut that off. */
void mr_command_log_end(mr_command_log *log, mr_bytes tail);
