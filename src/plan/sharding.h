/* What --partition-by, --part-records and --part-size ask of the rounds that write the result. */
#pragma once

#include "plan/steps.h"

/* Whether the job's result is cut into shards. */
bool mr_result_is_sharded(const mr_job_site *site);
/* Works out how the key is found in records of this `shape`, which is NULL for lines and pairs, and
 * refuses a field that they cannot have. The rest of the `job` must have been described. The caller
 * frees *out with mr_message_free, even on failure. */
mr_status mr_plan_sharding(const mr_settings *settings, const mr_job *job, const mr_shape *shape,
                           mr_sharding **out, mr_error *err);
/* Refuses a field that is not among the titles of a shape, which are all that its JSON has. */
mr_status mr_check_json_names(const mr_sharding *sharding, const mr_shape *shape, mr_error *err);
