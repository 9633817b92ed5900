/* Finds what the user's code depends on, by watching the paths that it uses: in this process if the
 * job has a plugin, and in every program that this process starts.
 * Call order: open before the code is loaded; begin and end around each task; close. A process has
 * one at a time. Each call accepts NULL. */
#pragma once

#include "base/error.h"
#include "observe/files.h"

typedef struct mr_observer mr_observer;

/* Whether a job runs any command or plugin. */
bool mr_job_has_users_code(const mr_job *job);

/* Leaves *out NULL if the job asks for no observing, or runs no code of the user's. It borrows the
 * job, whose working folder must be the current one. It sets LD_PRELOAD, which the caller restores.
 */
mr_status mr_observer_open(const mr_job *job, mr_observer **out, mr_error *err);
/* Forgets the task before, except what a plugin may still hold in its memory. */
void mr_observer_begin(mr_observer *observer);
/* What the task depends on, in order of name. It is lent until the next call. */
mr_dependencies *mr_observer_end(mr_observer *observer, const mr_assignment *assignment);
/* Stops observing. */
void mr_observer_close(mr_observer *observer);
