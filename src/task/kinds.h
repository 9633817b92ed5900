/* The work of each kind of task, and the state that it works with. Only task.c calls these. Each
 * fills in what the result says of its output, and leaves a failure in the account. */
#pragma once

#include "output/attempt_output.h"
#include "runtime/runtime.h"
#include "runtime/task_memory.h"
#include "shuffle/band.h"
#include "shuffle/key_sketch.h"
#include "task/fold_sizes.h"
#include "task/late_split.h"
#include "task/side_input.h"

typedef struct {
    mr_named_sink named_sink; /* The runtime's way to the named outputs. */
    mr_runtime *runtime;
    mr_account account;       /* A failure is in its error. */
    uint64_t decoder_memory;  /* What a decoder may use, beside the arena. */
    mr_fold_sizes fold_sizes; /* The owner may carry this from one attempt to the next. */
    /* An owner that runs a job's attempts in one arena may point this at a side input that it
     * keeps, which is then read only once. */
    mr_side_input *side;
    mr_side_input own_side; /* What that points to otherwise. */
    mr_band
        *band; /* Set by an owner that keeps one for as long as the maps' output stays the same. */

    /* The result borrows these. */
    mr_late_split late_split;
    mr_attempt_output output;
    Mr__Load *load;
    uint64_t *shares;
    Mr__Shuffled shuffled;
    mr_key_sketch folded_keys;
    mr_unpacked *unpacked;
    mr_key_sample *sample;
    Mr__Partners **partners;
    size_t partner_count;
    Mr__Measure **measures;
    size_t measure_count;
} mr_task_attempt;

/* Maps the split into a part, or into the file `files->text` for the shuffle. */
mr_status mr_map_task_run(mr_task_attempt *attempt, const mr_part_files *files, mr_arena memory,
                          mr_task_result *result);
/* Reduces one partition of `source` into a part. */
mr_status mr_reduce_task_run(mr_task_attempt *attempt, mr_source *source,
                             const mr_part_files *files, mr_arena memory, mr_task_result *result);
/* Makes the split's one file fit to be split. */
mr_status mr_unpack_task_run(mr_task_attempt *attempt, mr_task_result *result);
/* Maps the split's windows, and keeps some of the keys. */
mr_status mr_sample_task_run(mr_task_attempt *attempt, mr_arena memory, mr_task_result *result);
/* Maps the split, and keeps the values of the keys that are hot in the other input. */
mr_status mr_match_task_run(mr_task_attempt *attempt, mr_task_result *result);
/* Writes the split's shards as files of the result, or measures them. */
mr_status mr_shard_task_run(mr_task_attempt *attempt, mr_arena memory, mr_task_result *result);
