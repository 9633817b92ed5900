/* The spark-submit process behind --on spark, and its log. */
#pragma once

#include "rpc/code_file.h"
#include "rpc/loop.h"

typedef struct {
    const char *on; /* "spark" or "spark:MASTER". */
    const char *name;
    const char *address; /* Where the driver finds the coordinator. */
    const char *state_folder, *working_folder;
    uint64_t attempts;
} mr_spark_job;

/* Starts zeroed. */
typedef struct {
    pid_t pid; /* 0 unless it is running. */
    char *bundle, *log;
} mr_submission;

/* Whether there is a spark-submit, and sound arguments for it. */
mr_status mr_submission_check(const char *on, mr_error *err);

/* End it even on failure. */
mr_status mr_submission_start(mr_submission *submission, const mr_spark_job *job, mr_error *err);
/* Fails, with the end of the log, if the process has ended. */
mr_status mr_submission_tend(mr_submission *submission, mr_error *err);
/* Waits for a driver that `was_told` to stop, and then insists. */
void mr_submission_end(mr_submission *submission, mr_loop *loop, bool was_told);
/* Asks the process to end, waits a little, and removes the bundle. Safe in a signal handler. */
void mr_submission_abandon(const mr_submission *submission);
