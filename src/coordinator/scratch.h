/* Keeps track of a job's folder within a --scratch, which does not move or get copied with DIR.
 *
 * That folder is named after DIR, so that jobs can share a --scratch. A file in the state folder
 * says where it is, and where the file itself was written. So a DIR that has been moved still finds
 * the folder, and a copy of DIR leaves it to the original. */
#pragma once

#include "base/error.h"
#include "job/job.h"
#include "job/stored.pb-c.h"

typedef Mr__ScratchRecord mr_scratch_record;

/* Starts the name of a job's folder in a --scratch. The underscore keeps it out of any input. */
#define MR_SCRATCH_PREFIX "_millrace-"

/* What the folder of the job in `output` is called in any --scratch. The caller frees it. */
char *mr_scratch_name(const char *output);
/* The path of that folder in the --scratch `root`. The caller frees it. */
char *mr_scratch_path(const char *root, const char *output);

/* The record in a state folder, or NULL if it has none. Free it with mr_message_free. */
mr_scratch_record *mr_scratch_read(const char *state_folder);
/* Whether the folder in a record that was read from `state_folder` is that job's to use or remove.
 */
bool mr_scratch_is_owned(const mr_scratch_record *record, const char *state_folder);
/* Records that the job uses `folder` within `root`; or if `root` is empty, no such folder. */
mr_status mr_scratch_write(const char *state_folder, const char *root, const char *folder,
                           mr_error *err);
