/* What Ctrl-C, SIGTERM and a closed pipe do to a job. They can come at any moment, even inside
 * user code, so the response runs in the signal handler and never returns. */
#pragma once

#include "cluster/pool.h"
#include "coordinator/job_folder.h"

#include <signal.h>
#include <sys/types.h>

enum { MR_EXIT_STOPPED = 75 };

/* From now on, a stop signal that no event loop takes calls mr_interrupt_exit. */
void mr_interrupt_install(void);
/* Names a folder to abandon, or NULL. It is borrowed, like the rest. */
void mr_interrupt_set_folder(const mr_job_folder *folder);
/* Names a pool to abandon, or NULL. */
void mr_interrupt_set_pool(const mr_pool *pool);
/* Names a line to print, or NULL. */
void mr_interrupt_set_message(const char *line);

/* Kills every process that the job started, abandons the folder and prints the line. Then ends as
 * the signal would have, except that SIGTERM exits with MR_EXIT_STOPPED. */
_Noreturn void mr_interrupt_exit(int number);

/* Holds stop signals back, across steps that must not be parted. */
sigset_t mr_interrupt_defer(void);
/* Lets them through again, given what mr_interrupt_defer returned. */
void mr_interrupt_resume(const sigset_t *deferred);
