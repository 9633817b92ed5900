/* What each accepted attempt skipped waits in a file of the job's folder until skipped.tsv is
 * written, so that the coordinator holds only counts. */
#pragma once

#include "base/file.h"
#include "job/job.h"

/* The file of that number in a state folder. The caller frees it. */
char *mr_skip_file_path(const char *state, uint64_t number);
/* Moves a result's list, if it has one, to a new file, which the result then names. */
mr_status mr_skip_file_save(const char *state, bool sync, mr_task_result *result, mr_error *err);
/* Whether the file is there. The number 0 stands for none, which is never missed. */
bool mr_skip_file_exists(const char *state, uint64_t number);
/* Deletes all but the `kept` files. It sorts those numbers. */
void mr_skip_files_sweep(const char *state, uint64_t *kept, size_t count);
