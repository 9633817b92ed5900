/* The coordinator's side of named outputs. Each task may leave a file for each, which is published
 * as DIR/NAME/part-00000, or as DIR/NAME/part-m-00000 if it is from a map that feeds a shuffle.
 *
 * The ledger does not say where such a file is. It is known by its stamp, and looked for where it
 * will be published and then where it was written. */
#pragma once

#include "coordinator/job_folder.h"
#include "coordinator/ledger.h"

/* Whether a path within DIR has the form of one. */
bool mr_is_named_part(const char *path);

/* Believes a result only if its files can be seen, and stamps them. */
mr_status mr_named_parts_stamp(const mr_plan *plan, uint32_t task, uint64_t attempt,
                               mr_task_result *result, mr_error *err);
/* Deletes the files of an attempt that was not accepted. */
void mr_named_parts_discard(const mr_plan *plan, uint32_t task, uint64_t attempt);

/* One file of an accepted result. */
typedef struct {
    const mr_named_part *part;
    char *name; /* Within DIR. */
    char *staged, *published;
} mr_named_file;

/* Returns false, with nothing to free, if the task has no file for that output. */
bool mr_named_file_find(const mr_ledger *ledger, const mr_job_folder *folder, uint32_t task,
                        size_t output, mr_named_file *out);
bool mr_named_file_is_at(const mr_named_file *file, const char *path);
void mr_named_file_free(mr_named_file *file);

/* For publish.c. The first adds the name of every file, counts those that are yet to be moved, and
 * fails if one is missing. The second moves them. The third follows the removal of `stale` names:
 * it removes the folders that this has emptied, and syncs the others. */
mr_status mr_named_parts_list(const mr_ledger *ledger, const mr_job_folder *folder,
                              mr_strings *names, uint32_t *staged, mr_error *err);
mr_status mr_named_parts_move(const mr_ledger *ledger, const mr_job_folder *folder, mr_error *err);
mr_status mr_named_parts_settle(const mr_job *job, const mr_job_folder *folder,
                                const mr_strings *stale, mr_error *err);
