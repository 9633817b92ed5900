/* Decides whether a result is Parquet, and with what schema. */
#pragma once

#include "job/job.h"
#include "plan/job_site.h"

/* The format of a result whose records have this shape, which may be NULL. */
Mr__Framing mr_result_framing(const mr_job_site *site, const mr_shape *shape);
/* Refuses a result in Parquet that could not be written. */
mr_status mr_check_parquet_result(const mr_settings *settings, mr_error *err);
/* Sets `result_schema` or `draft_schema` from `converted_shape`, for a round that reads so many
 * files. The job owns it. */
void mr_plan_result_schema(mr_job *job, size_t file_count);
/* The schema of the files that are made from the piles of the job's tasks. The caller frees *out
 * with mr_message_free. */
mr_status mr_settle_result_schema(const mr_job *job, mr_task_result *const *results, size_t count,
                                  mr_schema **out, mr_error *err);
/* Likewise, the shape of a table for which mr_job_surveys_titles. Free *out even on failure. */
mr_status mr_settle_result_titles(const mr_job *job, mr_task_result *const *results, size_t count,
                                  mr_shape **out, mr_error *err);
