/* The files that an attempt leaves, and what they are called.
 *
 * Each has the attempt's id in its name, so that no two attempts ever write one file, and so that
 * the owner of any file can be told:
 *
 *     SHUFFLE/map-7.3                a map's output
 *     SHUFFLE/unpack-7.3             a decoded copy of an input
 *     STAGING/reduce-7.3             a part of the result, or a pile
 *     STAGING/reduce-7.3.step        a part for later rounds
 *     STAGING/reduce-7.3.named/NAME  a part of a named output
 *     STAGING/reduce-7.3.named/12    a file that a command wrote for DIR
 *     STAGING/reduce-7.3.dir/        $MILLRACE_OUTPUT_DIR, while the attempt runs */
#pragma once

#include "output/staging.h"

#define MR_STEP_PART_SUFFIX ".step"
#define MR_NAMED_SUFFIX ".named"
#define MR_OUTPUT_DIR_SUFFIX ".dir"

/* Where the job's files go, as a task sees it. It borrows from the job. */
mr_destination mr_job_destination(const mr_job *job);

/* The name of one of an attempt's files. The caller frees it. */
char *mr_attempt_file(mr_phase phase, uint64_t attempt, const char *suffix);
/* The attempt that a file of the shuffle or staging folder belongs to, or 0. */
uint64_t mr_attempt_of_file(const char *name);
/* Deletes whatever an attempt has left in those folders. */
void mr_attempt_remove_files(const mr_job *job, uint64_t attempt);
/* Deletes whatever it has left in one folder. */
void mr_attempt_remove_files_in(const char *folder, uint64_t attempt);

/* The name in DIR of a task's part: of a named `output`, or of the result if that is NULL. A pile's
 * is empty. The caller frees it. */
char *mr_published_name(const mr_job *job, mr_phase phase, uint32_t task, const char *output);
/* The name in DIR of a shard's file. The caller frees it. */
char *mr_shard_name(const mr_job *job, const mr_shard *shard);
/* Gives a file, which came from mr_message_unpack, the name that it would have from this task. */
void mr_staged_rename(mr_staged_file *file, const mr_job *job, mr_phase phase, uint32_t task);

/* Whether a file is a part of a named output or a command's own: one that any round may publish. */
static inline bool mr_staged_is_named(const mr_staged_file *file) {
    return file->is_side || strchr(file->name, '/') != NULL;
}

/* The part of the result among a task's files, or NULL. */
mr_staged_file *mr_result_part(const mr_task_result *result);
