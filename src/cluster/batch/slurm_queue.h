/* Slurm's queue, through sbatch, squeue and scancel. Each call waits for its command. */
#pragma once

#include "base/error.h"
#include "base/memory.h"

#include <millrace.h>

typedef enum {
    MR_BATCH_WAITING,
    MR_BATCH_RUNNING, /* Or Slurm is still clearing up after it. */
    MR_BATCH_EXPIRED, /* At its time limit, preempted, or on sbatch's --signal before either. */
    MR_BATCH_ENDED,   /* In any other way. */
} mr_batch_state;

typedef struct {
    uint64_t id; /* 0 for no job. */
    mr_batch_state state;
    char state_name[32], reason[96]; /* In Slurm's words. The reason is why it waits. */
} mr_batch_job;

/* Cuts each of the user's texts into words, and refuses the options that a worker's job cannot
 * have. The caller frees the words, even on failure. */
mr_status mr_queue_parse_options(const mr_strings *texts, mr_strings *words, mr_error *err);

/* Submits a job for one node, which prints to `log_path` unless the user has chosen a file. The
 * script goes to sbatch on a pipe, so it may hold a secret. */
mr_status mr_queue_submit(const mr_strings *options, const char *log_path, mr_bytes script,
                          mr_batch_job *out, mr_error *err);
/* Fails, in Slurm's words, if a job that waits asks for what it can never have. */
mr_status mr_queue_check_request(const mr_strings *options, const mr_batch_job *job, mr_error *err);
/* Brings the jobs up to date, with one request. On failure they stay as they were. */
mr_status mr_queue_refresh(mr_batch_job *jobs, size_t count, mr_error *err);
/* Cancels the jobs that are still waiting or running. */
mr_status mr_queue_cancel(const mr_batch_job *jobs, size_t count, mr_error *err);

static inline bool mr_batch_job_is_live(const mr_batch_job *job) {
    return job->id != 0 && job->state <= MR_BATCH_RUNNING;
}
