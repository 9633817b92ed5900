/* Where and how to start one run of a command that is a program and its arguments. The run has
 * a working folder of its own, with a link to each shipped file, so that commands which
 * run at once may write files of the same name. */
#pragma once

#include "job/job.h"

/* Starts the names in the shipped folder that belong to one run. */
#define MR_RUN_FOLDER_PREFIX ".millrace-run-"

typedef struct {
    char **argv; /* Its strings are borrowed. */
    const char *folder;
    char *own_folder; /* NULL where links cannot be made: the run is then in the shared folder. */
} mr_run_folder;

/* Borrows its arguments. */
mr_run_folder mr_run_folder_make(const mr_command *command, const char *shipped_folder);
/* Removes the folder, and zeroes *run. Accepts a zeroed one. */
void mr_run_folder_remove(mr_run_folder *run);
