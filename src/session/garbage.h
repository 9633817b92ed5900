/* Deletes the files in a job's work folders that nothing refers to: those of attempts that were
 * killed or overtaken, and of rounds that the job no longer has. */
#pragma once

#include "coordinator/job_folder.h"
#include "coordinator/journal.h"

/* Keeps the files of every attempt that the journal knows, which may be NULL. Copies of pipes and
 * of unpacked files stay only if it `keeps_copies`. Call it when no task runs. */
mr_status mr_collect_garbage(const mr_job_folder *folder, mr_journal *journal, bool keeps_copies,
                             mr_error *err);
/* Deletes the copies of pipes, which every run makes again. */
void mr_remove_spooled_inputs(const mr_job_folder *folder);
