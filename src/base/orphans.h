/* Ends the processes that user code leaves behind, even those that leave its process group. */
#pragma once

#include "base/base.h"

#include <sys/types.h>

/* From now on, a descendant whose parent dies becomes a child of this process. Children that it
 * already has, such as a shell's `>(gzip)`, are never touched. */
void mr_adopt_orphans(void);

/* Leaves a child out of all that follows. It must end by itself when this process does. */
void mr_keep_child(pid_t child);
/* Call it once such a child has been reaped. */
void mr_forget_child(pid_t child);

/* Kills and reaps every descendant, except the children that `spares` (which may be NULL) picks.
 * Does nothing before mr_adopt_orphans. Safe in a signal handler. */
void mr_end_orphans(bool (*spares)(void *owner, pid_t child), void *owner);

/* Reaps the children that have ended, except those that `spares` picks. Does nothing before
 * mr_adopt_orphans. */
void mr_reap_orphans(bool (*spares)(void *owner, pid_t child), void *owner);

/* For a child that leads a process group and runs user code: on SIGHUP, it and all that it has
 * started end. */
void mr_lead_user_code(void);
