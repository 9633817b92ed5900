/* Where a reduce task gets its input. The task never learns whether that is a folder or a network.
 */
#pragma once

#include "job/job.h"
#include "shuffle/map_reader.h"

/* An implementation embeds this as its first member. */
typedef struct mr_source mr_source;
struct mr_source {
    /* Puts a bucket's blocks into `sink`, in input order. After MR_LOST_OUTPUT, `lost` names the
     * maps that must run again. */
    mr_status (*read)(mr_source *source, uint32_t bucket, mr_block_sink *sink, mr_error *err);
    void (*close)(mr_source *source);
    mr_lost_output **lost;
    size_t lost_count;
};

/* Reads the job's shuffle folder, with one file open at a time. Borrows both arguments. */
mr_source *mr_folder_source_open(const mr_job *job, const mr_map_outputs *outputs);
