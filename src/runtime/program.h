/* The program that a task pipes its input to, if it has one, for the tools that run it by hand. */
#pragma once

#include "base/error.h"
#include "base/memory.h"
#include "job/job.h"
#include "runtime/command/output_folder.h"

typedef struct {
    char *line;                     /* For bash. */
    const char *argument;           /* For its $1, or NULL. */
    const char *folder;             /* Where it runs; NULL for the job's working folder. */
    mr_strings variables;           /* NAME=VALUE. Its named outputs are discarded. */
    mr_output_folder output_folder; /* Its files are dropped. */
} mr_task_program;

/* Returns false if the task's code runs inside millrace. *out borrows from the other arguments. */
bool mr_task_program_find(const mr_job *job, const mr_assignment *assignment, mr_task_program *out);
/* Accepts a zeroed one. */
void mr_task_program_free(mr_task_program *program);

/* Runs the program of a job whose reduce prints text, even if `input` is empty, and appends the
 * lines that it prints to `out`. */
mr_status mr_reduce_program_run(const mr_job *job, mr_bytes input, mr_buffer *out, mr_error *err);
