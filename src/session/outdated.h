/* What can be done with a folder of release 1 without knowing its job. migrate.h has the rest. */
#pragma once

#include "coordinator/job_folder.h"

/* Whether an outdated folder holds any finished task. */
bool mr_outdated_folder_has_work(const char *state_folder);
/* Records the --scratch of an outdated folder as a current one would. */
mr_status mr_migrate_scratch(const mr_job_folder *folder, mr_error *err);
/* Adds the paths of the space that an outdated folder keeps outside the usual places. */
void mr_list_outdated_space(const char *output, const char *state_folder, mr_strings *paths);
/* Removes what is left of the old layout, once the journal has been upgraded. */
void mr_remove_outdated_files(const char *state_folder);
