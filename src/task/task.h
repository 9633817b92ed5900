/* One attempt at a task: the same code in an executor and under --sequential. */
#pragma once

#include "base/file.h"
#include "shuffle/source.h"
#include "task/context.h"

/* The least memory that a task can work in. */
enum { MR_MIN_TASK_MEMORY = 12 * MR_MIB };

/* What the job's codecs need of a slot's memory, on top of that. */
uint64_t mr_codec_memory(const mr_job *job);

/* Writes the attempt's output file, or else leaves none. `source` is for a reduce. The result
 * borrows from the context, and a failure is in context->error. */
mr_status mr_task_run(mr_context *context, const mr_assignment *assignment, mr_source *source,
                      mr_arena memory, mr_task_result *result);
/* Likewise, to a file that the caller has opened. Named outputs are not kept. */
mr_status mr_task_write(mr_context *context, const mr_assignment *assignment, mr_source *source,
                        mr_arena memory, mr_file *output, mr_task_result *result);

/* Its two halves. They fill in what the result says of the output. */
mr_status mr_map_task_run(mr_context *context, mr_file *output, mr_arena memory,
                          mr_task_result *result);
mr_status mr_reduce_task_run(mr_context *context, mr_source *source, mr_file *output,
                             mr_arena memory, mr_task_result *result);
