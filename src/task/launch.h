/* Where and how to start one run of a command that is a program and its arguments. As in Hadoop,
 * the run has a working folder of its own, with a link to each shipped file, so that commands which
 * run at once may write files of the same name. */
#pragma once

#include "job/job.h"

typedef struct {
    char **argv; /* Its strings are borrowed. */
    const char *folder;
    char *own_folder; /* NULL where links cannot be made: the run is then in the shared folder. */
} mr_launch;

/* Borrows its arguments. */
mr_launch mr_launch_prepare(const mr_command *command, const char *shipped_folder);
/* Removes the folder, and zeroes the launch. Accepts a zeroed one. */
void mr_launch_free(mr_launch *launch);
