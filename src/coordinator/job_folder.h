/* The folders of one job, and the lock that keeps a second job out of them:
 *
 *     DIR/                    the published parts and _SUCCESS
 *     DIR/.millrace/          the lock, and what millrace remembers of the job
 *     DIR/.millrace/staging/  finished parts, until they are published
 *     DIR/.millrace/shuffle/  map output, spills and spooled input, unless --scratch moves it */
#pragma once

#include "storage/file.h"

typedef struct {
    char *output, *state, *staging, *shuffle;
    bool temporary; /* The result goes to standard output. */
    bool made_output, made_state;
    mr_file lock;
} mr_job_folder;

/* Makes and locks DIR, or a temporary folder if `output` is NULL. Close *out even on failure. */
mr_status mr_job_folder_open(const char *output, const char *scratch, mr_job_folder *out,
                             mr_error *err);
/* Leaves empty staging and shuffle folders, whatever an earlier job left in them. */
mr_status mr_job_folder_reset(const mr_job_folder *folder, mr_error *err);
/* Removes the work in progress: everything, if the folder is temporary. Safe in a signal handler.
 */
void mr_job_folder_clean(const mr_job_folder *folder);
/* Removes the folders that open made, for a job that was refused before it began. */
void mr_job_folder_abandon(const mr_job_folder *folder);
/* Accepts a zeroed folder. */
void mr_job_folder_close(mr_job_folder *folder);
