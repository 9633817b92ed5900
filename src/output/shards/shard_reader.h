/* Reads shards out of a job's piles, with one of those open at a time.
 *
 * Shards must come in the order of their folders' ids, and within a folder none may start before
 * the one before it did. Call order: new, read (any number), free. */
#pragma once

#include "job/job.h"
#include "job/record.h"

typedef struct mr_shard_reader mr_shard_reader;

/* Borrows the job. `pulse` goes up as it reads. */
mr_shard_reader *mr_shard_reader_new(const mr_job *job, volatile uint64_t *pulse);
/* Puts the shard's records into a sink, in order. */
mr_status mr_shard_reader_read(mr_shard_reader *reader, const mr_shard *shard, mr_sink *sink,
                               mr_error *err);
/* Accepts NULL. */
void mr_shard_reader_free(mr_shard_reader *reader);
