/* Decides which of the paths that a task used count, and names them as the coordinator would. */
#pragma once

#include "base/memory.h"
#include "job/job.h"

/* Its paths are absolute and without dots. Each is listed as given and with its links resolved. */
typedef struct {
    const mr_job *job;
    mr_strings working, mirror; /* The working folder, and the root of a worker's mirror. */
    mr_strings own;             /* The job's folders. */
    mr_strings places;          /* Folders that are only where the job happens to run. */
    mr_strings input;           /* The task's files, in order. */
} mr_scope;

/* Borrows the job, whose working folder must be the current one. */
mr_scope mr_scope_of(const mr_job *job);
/* Leaves out the files of this split, in place of the last one's. Accepts NULL. */
void mr_scope_set_input(mr_scope *scope, const mr_split *split);
/* The name of an absolute path, or NULL if it does not count. It is relative if the path is in the
 * working folder, so that a project can be moved. The caller frees it. */
char *mr_scope_name(const mr_scope *scope, const char *path);
/* Frees its lists. */
void mr_scope_free(mr_scope *scope);
