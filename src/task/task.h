/* One attempt at a task: the same code in an executor, under --sequential and in the tools.
 * Call order: open, run or write, close. It must not be moved. */
#pragma once

#include "shuffle/source.h"
#include "task/kinds.h"

/* Borrows its arguments, and clears `progress`. */
void mr_task_open(mr_task_attempt *attempt, mr_runtime *runtime, const mr_job *job,
                  const mr_assignment *assignment, mr_progress *progress);
/* Writes and stages the attempt's files. If it fails, closing the attempt deletes them. `source` is
 * for a reduce. The result borrows from the attempt. */
mr_status mr_task_run(mr_task_attempt *attempt, mr_source *source, mr_arena memory,
                      mr_task_result *result);
/* Runs a map or a reduce into one file that the caller has opened, and keeps no named output. */
mr_status mr_task_write(mr_task_attempt *attempt, mr_source *source, mr_arena memory,
                        mr_file *output, mr_task_result *result);
/* Frees what the attempt holds. */
void mr_task_close(mr_task_attempt *attempt);
