/* Rewrites a job to use a mirror. The job is one that mr_message_free will free. */
#pragma once

#include "rpc/cargo.h"

/* Wherever the job names this file by its absolute path, or finds it through PATH. An empty `root`
 * leads to this machine's own copy. */
mr_status mr_redirect_file(mr_job *job, const mr_cargo_file *file, const char *root, mr_error *err);
void mr_redirect_working_folder(mr_job *job, const char *root);
