/* Moves a job's parts into its output folder: all of them or, as far as _SUCCESS says, none.
 *
 * DIR/.millrace/parts lists the parts that millrace has put there, and only those are ever
 * replaced or deleted. For a folder on S3, see s3_output.h. */
#pragma once

#include "coordinator/job_folder.h"
#include "coordinator/ledger.h"

/* Refuses a folder that holds somebody else's parts, or a result unless `may_replace`, or a part
 * that is one of the inputs. */
mr_status mr_publish_check(const mr_job_folder *folder, const mr_inputs *inputs, bool may_replace,
                           mr_error *err);
/* Refuses likewise what somebody else has put where the job's named outputs will go. */
mr_status mr_publish_check_named(const mr_job_folder *folder, const mr_job *job, mr_error *err);

/* Where a task's part is published. The caller frees it. */
char *mr_published_path(const char *output, const mr_plan *plan, uint32_t task);

static inline bool mr_part_is_omitted(const mr_ledger *ledger, uint32_t task) {
    return ledger->plan->omits_empty_parts && ledger->results[task]->records_out == 0;
}

/* Does nothing if the folder already holds exactly this result. */
mr_status mr_publish(const mr_job_folder *folder, const mr_ledger *ledger, mr_error *err);
