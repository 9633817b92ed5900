/* Runs one task of an earlier job again, in the foreground, and leaves the job's folder alone. */
#pragma once

#include "base/error.h"
#include "job/job.h"

typedef struct {
    const char *folder;
    mr_phase phase;
    uint64_t task;
    uint32_t step;        /* From 1, for its first round; or 0 for the latest round of the job. */
    bool prints_input;    /* Rather than what the task makes of it. */
    const char *debugger; /* Shell words to put before the program; or NULL. */
    /* If set, brings what only a higher layer knows of the stored job up to date. */
    void (*upgrade)(mr_job *job);
} mr_replay;

/* Prints what the task makes or reads, or runs it under a debugger. */
mr_status mr_replay_task(const mr_replay *asked, mr_error *err);
