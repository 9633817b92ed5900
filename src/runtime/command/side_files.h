/* Files that a command leaves for DIR, as Hadoop's tasks may. Each run writes them in a folder of
 * its own, from which they are moved only if it succeeds. */
#pragma once

#include "runtime/command/environment.h"

/* The folder's absolute path, for a job whose commands have a `folder`. The caller frees it. */
char *mr_side_folder(const mr_account *account, mr_role role);
/* Moves all that `from` holds into `to`, merging folders and replacing files. */
mr_status mr_side_files_move(const char *from, const char *to, bool syncs, mr_error *err);
