/* Brings a folder that release 1 left up to date, once, so that the rest of the engine knows only
 * the current layout. Release 1 ran each round of a chain as a job of its own, in steps/N/, and
 * listed the finished ones in the file `chain`. */
#pragma once

#include "coordinator/job_folder.h"
#include "coordinator/journal.h"
#include "plan/steps.h"

/* Upgrades an outdated journal as of its next commit, and links the files of its rounds into the
 * job's own folders, unless this is a dry run. The steps say which round is which. Until that
 * commit, it can be done again. */
mr_status mr_migrate_folder(const mr_job_folder *folder, mr_steps *steps, mr_journal *journal,
                            mr_error *err);
