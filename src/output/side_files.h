/* The files that an attempt's commands leave in $MILLRACE_OUTPUT_DIR, on their way to DIR.
 *
 * A mapper runs once for each of its task's inputs, and those runs share the folder. One may append
 * to another's file, but replacing it would lose data only when their inputs happen to share a
 * task. In the end the files are staged under plain numbers, beside those of the named outputs.
 *
 * Call order: start, check (any number), finish, free. A zeroed one keeps nothing. */
#pragma once

#include "output/staging.h"

typedef struct {
    const mr_job *job;
    const mr_assignment *assignment;
    char *folder; /* Absolute. Whoever runs a command makes it. NULL if the job has no commands. */
    char *waiting_folder; /* NULL until a file is staged. */
    mr_staged_files files;
    void *states; /* A tsearch tree of what each file was like after the last run. */
} mr_side_files;

/* Borrows the job and the assignment. It touches no disk. */
void mr_side_files_start(mr_side_files *side, const mr_job *job, const mr_assignment *assignment);
/* Notes what a run that has ended well left in the folder. What cannot be published, for its kind
 * or its name, is MR_BAD_INPUT. */
mr_status mr_side_files_check(mr_side_files *side, mr_error *err);
/* Stages the files, and moves them to `staged`, which then owns them. */
mr_status mr_side_files_finish(mr_side_files *side, mr_staged_files *staged,
                               volatile uint64_t *pulse, mr_error *err);
/* Also deletes the files, unless it `keeps_files`. */
void mr_side_files_free(mr_side_files *side, bool keeps_files);

/* Refuses a result in which such a file lies in a folder of parts. */
mr_status mr_side_files_check_apart(mr_staged_files result, mr_error *err);
