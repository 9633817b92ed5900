/* An output folder on S3.
 *
 * An attempt stages its part as a multipart upload to the part's own URL, which nobody sees until
 * the coordinator completes it. The object carries the attempt's id in its metadata. That tells a
 * resumed job which parts it has published, and any job which objects are millrace's to delete. */
#pragma once

#include "coordinator/job_folder.h"
#include "coordinator/ledger.h"

/* The names in the folder, and those of the parts that millrace wrote. Both come sorted. */
mr_status mr_s3_output_survey(const char *folder, mr_strings *names, mr_strings *ours,
                              mr_error *err);

/* Where the part is that the ledger's result for a task describes. */
mr_status mr_s3_output_find(const mr_ledger *ledger, uint32_t task, mr_output_state *out,
                            mr_error *err);

/* Puts the staged parts in place of the result that is there, less its `stale` parts. Does nothing
 * if that would change nothing. */
mr_status mr_s3_output_replace(const mr_ledger *ledger, const mr_strings *names,
                               const mr_strings *stale, mr_error *err);
