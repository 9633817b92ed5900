/* Rewrites a job to find its code in a mirror, which is a folder that stands for the root. The job
 * is one that mr_message_free will free. */
#pragma once

#include "base/error.h"
#include "job/job.h"

/* Puts `root` before this absolute path wherever the job names it, or finds it through PATH if it
 * is `on_path`. An empty `root` leads to this machine's own copy. */
mr_status mr_redirect_file(mr_job *job, const char *path, bool on_path, const char *root,
                           mr_error *err);
/* Puts `root` before the working folder. */
void mr_redirect_working_folder(mr_job *job, const char *root);
