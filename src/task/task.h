/* One attempt at a task: the same code in an executor, under --sequential and in the tools.
 * Call order: open, run or write, close. It must not be moved. */
#pragma once

#include "base/file.h"
#include "output/named_outputs.h"
#include "runtime/runtime.h"
#include "shuffle/source.h"

/* The least memory that a task can work in. */
enum { MR_MIN_TASK_MEMORY = 12 * MR_MIB };

/* What the job's codecs need of a slot's memory, on top of that. */
uint64_t mr_codec_memory(const mr_job *job);

typedef struct {
    mr_named_sink named_sink; /* The runtime's way to `named`. */
    mr_runtime *runtime;
    mr_account account;      /* A failure is in its error. */
    uint64_t decoder_memory; /* What a decoder may use, beside the arena. */
    /* How many keys the last bucket that a reduce folded had. A job's buckets are much alike, so
     * the owner may carry this from one attempt to the next, which saves a table's growing. */
    size_t keys_per_bucket;

    /* The result borrows these. */
    mr_named_outputs named;
    Mr__Upload *upload;
    Mr__Load *load;
    uint64_t *shares;
} mr_task_attempt;

/* Borrows its arguments, and clears `progress`. */
void mr_task_open(mr_task_attempt *attempt, mr_runtime *runtime, const mr_job *job,
                  const mr_assignment *assignment, mr_progress *progress);
/* Writes the attempt's output file, or else leaves none. `source` is for a reduce. The result
 * borrows from the attempt. */
mr_status mr_task_run(mr_task_attempt *attempt, mr_source *source, mr_arena memory,
                      mr_task_result *result);
/* As mr_task_run, but writes to a file that the caller has opened, and keeps no named output. */
mr_status mr_task_write(mr_task_attempt *attempt, mr_source *source, mr_arena memory,
                        mr_file *output, mr_task_result *result);
/* Frees what the attempt holds. */
void mr_task_close(mr_task_attempt *attempt);

/* Does the work of a map for mr_task_write, and fills in what the result says of the output. */
mr_status mr_map_task_run(mr_task_attempt *attempt, mr_file *output, mr_arena memory,
                          mr_task_result *result);
/* Does the work of a reduce for mr_task_write, and fills in what the result says of the output. */
mr_status mr_reduce_task_run(mr_task_attempt *attempt, mr_source *source, mr_file *output,
                             mr_arena memory, mr_task_result *result);
