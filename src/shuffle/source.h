/* Where a reduce task gets its input. The task never learns whether that is a folder or a network.
 */
#pragma once

#include "job/job.h"
#include "shuffle/map_reader.h"

/* An implementation embeds this as its first member. */
typedef struct mr_source mr_source;
struct mr_source {
    /* Is called for every map in order, and for a partition's buckets in order. */
    mr_status (*read_map)(mr_source *source, uint32_t map, uint32_t bucket, mr_block_sink *sink,
                          mr_error *err);
    void (*release)(mr_source *source); /* What it holds beyond this struct. May be NULL. */
    const mr_job *job;
    const mr_map_outputs *outputs;
    mr_buffer buffer; /* For one block. */

    mr_lost_output **lost;
    size_t lost_count;
    uint32_t unreachable; /* The worker that has them, if it would not give them. */
};

/* Puts a bucket's blocks into `sink`, in input order. After MR_LOST_OUTPUT, `lost` names the maps
 * that must run again. */
mr_status mr_source_read(mr_source *source, uint32_t bucket, mr_block_sink *sink, mr_error *err);
void mr_source_close(mr_source *source);

/* Reads the job's shuffle folder, with one file open at a time. Borrows both arguments. */
mr_source *mr_folder_source_open(const mr_job *job, const mr_map_outputs *outputs);
/* A read_map for output that lies in `folder`. */
mr_status mr_source_read_in(mr_source *source, const char *folder, uint32_t map, uint32_t bucket,
                            mr_block_sink *sink, mr_error *err);
