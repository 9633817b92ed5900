/* A job's folder and journal, held from before its first step until after its last.
 * Call order: open; take_over before anything is changed; finish if it succeeded; close. */
#pragma once

#include "cluster/pool.h"
#include "coordinator/job_folder.h"
#include "coordinator/journal.h"
#include "coordinator/scratch.h"
#include "plan/job_site.h"

/* It must not be moved. */
typedef struct {
    mr_job_site site; /* It borrows from the rest. */
    mr_job_folder folder;
    mr_journal *journal;      /* NULL if the job cannot be resumed. */
    mr_staged_finder *finder; /* NULL unless it is being resumed. */
    bool is_taken_over;

    char *working_folder;
    char *scratch;                      /* The --scratch, absolute; or empty. */
    mr_scratch_record *earlier_scratch; /* NULL unless an earlier run left one that is ours. */
    char *stop_message;
} mr_workspace;

/* Makes and locks the folder, and refuses one that holds a result or an earlier run's work unless
 * that may be used. A trial gets a temporary folder. Close it even on failure. */
mr_status mr_workspace_open(mr_workspace *workspace, const mr_settings *settings,
                            const mr_pool_traits *traits, bool is_trial, mr_error *err);
/* Refuses to go on without the standard input that the earlier run read. */
mr_status mr_workspace_check_pipe(const mr_workspace *workspace, uint64_t piped_size,
                                  mr_error *err);
/* Gives up an earlier run's work, unless it is being resumed, and deletes the files that the
 * journal does not know. Until this, a run has changed nothing that an earlier one left. A second
 * call does nothing. */
mr_status mr_workspace_take_over(mr_workspace *workspace, uint64_t piped_size, mr_error *err);
/* Deletes what a job that has succeeded no longer needs. A temporary folder goes too, unless
 * `has_skips` to show. */
void mr_workspace_finish(mr_workspace *workspace, bool has_skips);
/* Adds to a failure where its work is kept, or how to go on with it. */
void mr_workspace_say_what_is_kept(const mr_workspace *workspace, bool has_work, mr_error *failure);
/* Removes the folders that open made, unless it was taken over. Accepts a zeroed one. */
void mr_workspace_close(mr_workspace *workspace);
