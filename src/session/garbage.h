/* Deletes a job's files that nothing refers to, in its work folders or staged in a remote store:
 * those of attempts that were killed or overtaken, and of rounds that the job no longer has. */
#pragma once

#include "coordinator/job_folder.h"
#include "coordinator/journal.h"
#include "output/staging.h"

/* Keeps the files of every attempt that the journal knows, which may be NULL. Copies of pipes and
 * of unpacked files stay only if it `keeps_copies`. Call it when no task runs. */
mr_status mr_collect_garbage(const mr_job_folder *folder, mr_journal *journal, bool keeps_copies,
                             mr_error *err);
/* Aborts what is staged in a remote store, except for the files `in_use` and those that the journal
 * has under other names in its `unreached` sections. Sets *kept_count. Call it when no task runs.
 */
mr_status mr_collect_remote_garbage(const mr_destination *to, mr_staged_files in_use,
                                    mr_journal *journal, mr_journal_range unreached,
                                    size_t *kept_count, mr_error *err);
/* Deletes the copies of pipes, which every run makes again. */
void mr_remove_spooled_inputs(const mr_job_folder *folder);
