/* The memory that one task needs. */
#pragma once

#include "codec/codec.h"
#include "job/job.h"

/* The least that it can work in. */
enum { MR_MIN_TASK_MEMORY = 12 * MR_MIB };

/* Parquet's code, once on each machine, and what a slot's companion takes besides pages. */
enum { MR_COMPANION_LIBRARY_MEMORY = 32 * MR_MIB, MR_COMPANION_MEMORY = 16 * MR_MIB };

/* What the code of the job's store and companions takes, once on each machine. */
static inline uint64_t mr_shared_library_memory(const mr_job *job) {
    return job->store_library_memory + (job->companion_memory ? MR_COMPANION_LIBRARY_MEMORY : 0);
}

/* What the job's compressor, store and companion take outside the arena. */
static inline uint64_t mr_library_memory(const mr_job *job) {
    return job->store_memory + job->companion_memory + job->companion_overhead +
           (job->part_codec ? MR_COMPRESSOR_MEMORY : 0);
}

/* What writing a pile takes from the arena. */
static inline uint64_t mr_pile_memory(const mr_job *job) {
    return mr_job_writes_piles(job) ? MR_PILE_MEMORY : 0;
}

/* What those and the job's decoders need of a slot's memory, on top of the least. */
static inline uint64_t mr_codec_memory(const mr_job *job) {
    return job->decoder_window + mr_pile_memory(job) + mr_library_memory(job);
}
