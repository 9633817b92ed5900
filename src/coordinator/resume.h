/* Takes over the work of an earlier run in the same folder. */
#pragma once

#include "coordinator/job_folder.h"
#include "coordinator/ledger.h"

/* Fills a new ledger with the journal's tasks whose input and code are unchanged, and looks for
 * their output. */
mr_status mr_resume_tasks(mr_ledger *ledger, const mr_job_folder *folder, mr_error *err);

/* Leaves the journal holding just `pins` and the ledger's tasks, and deletes every other attempt's
 * output. Until this, a run has changed nothing that an earlier one left. */
mr_status mr_forget_other_tasks(mr_ledger *ledger, const mr_job_folder *folder, const mr_pins *pins,
                                mr_error *err);

/* Finds published parts that this run will give other numbers, and stages them again. With
 * `pretend`, only the ledger changes. */
void mr_restage_moved_parts(mr_ledger *ledger, const mr_job_folder *folder, bool pretend);
/* Follows that, and does the same for the files of named outputs. A task that has lost one is
 * forgotten. */
void mr_resume_named_parts(mr_ledger *ledger, const mr_job_folder *folder, bool pretend);
