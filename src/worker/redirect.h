/* Rewrites a job to use a mirror. The job is one that mr_message_free will free. */
#pragma once

#include "base/error.h"
#include "job/job.h"

/* Wherever the job names this absolute path, or finds it through PATH. */
mr_status mr_redirect_file(mr_job *job, const char *path, const char *root, mr_error *err);
void mr_redirect_working_folder(mr_job *job, const char *root);
