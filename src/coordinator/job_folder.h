/* The folders of one job, and the lock that keeps a second job out of them:
 *
 *     DIR/                    the published parts and _SUCCESS
 *     DIR/.millrace/          the lock, the journal, the status, the history and other records
 *     DIR/.millrace/logs/     commands' standard error
 *     DIR/.millrace/staging/  finished parts, until they are published or read by later steps
 *     DIR/.millrace/shuffle/  map output, spills and spooled input, unless --scratch moves it
 *
 * If DIR is in a remote store, a folder in the user's state folder takes the place of
 * DIR/.millrace. */
#pragma once

#include "base/file.h"
#include "base/memory.h"
#include "job/job.h"

typedef struct {
    char *output, *state, *staging, *shuffle;
    char *code; /* A job.c, compiled; or the files that commands run among. */
    char *logs;
    bool temporary; /* The result goes to standard output. */
    bool is_remote; /* `output` is a URL. */
    bool made_output, made_state;
    mr_file lock;
} mr_job_folder;

/* In that: */
#define MR_STAGING_FOLDER "staging"
#define MR_SHUFFLE_FOLDER "shuffle"
#define MR_CODE_FOLDER "code"
#define MR_LOGS_FOLDER "logs"
#define MR_SKIPPED_FILE "skipped.tsv"

/* DIR/.millrace, or what takes its place. The caller frees it. */
char *mr_state_folder(const char *output);

/* Makes and locks DIR, or a temporary folder if `output` is NULL. `state_name` is usually
 * MR_STATE_FOLDER. A temporary folder that is `shared` with other machines is made in the working
 * folder. Close *out even on failure. */
mr_status mr_job_folder_open(const char *output, const char *state_name, bool shared,
                             mr_job_folder *out, mr_error *err);
/* Names the shuffle folder that goes with a --scratch, which may be empty. */
void mr_job_folder_set_scratch(mr_job_folder *folder, const char *scratch);
/* Makes the folders for the work in progress. The shuffle folder must have been named. */
mr_status mr_job_folder_make_work_folders(const mr_job_folder *folder, mr_error *err);
/* Adds the paths of the work folders that a state folder may hold. */
void mr_list_work_folders(const char *state_folder, mr_strings *paths);
/* Removes the work folders. Safe in a signal handler. */
void mr_job_folder_clean(const mr_job_folder *folder);
/* Removes the folders that open made, and what they hold unless it was published. Safe in a signal
 * handler. */
void mr_job_folder_abandon(const mr_job_folder *folder);
/* NFS keeps a removed file, and so its folder, while it is open. This finishes a removal once the
 * files have been closed. It is safe in a signal handler. */
void mr_job_folder_prune(const mr_job_folder *folder);
/* Whether the journal is that of a job which succeeded, with its result in a remote store. It
 * outlives the deleting of that result, and must not then stand in a new job's way. */
bool mr_job_folder_is_spent(const mr_job_folder *folder);
/* Accepts a zeroed folder. */
void mr_job_folder_close(mr_job_folder *folder);

/* Tells onlookers that the status file is now this run's, and no longer an earlier one's. */
void mr_job_folder_claim_status(const mr_job_folder *folder);

typedef enum { MR_FOLDER_IDLE, MR_FOLDER_PLANNING, MR_FOLDER_RUNNING } mr_folder_use;

/* Where locks do not work, a job is taken to be running. */
mr_folder_use mr_job_folder_use(const char *state_folder);
/* Returns when that job has ended. */
void mr_job_folder_await(const char *state_folder);
