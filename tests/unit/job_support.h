/* Runs small jobs in this process, through the code that an executor runs. */
#pragma once

#include "support.h"

#include "runtime/code.h"
#include "task/task.h"

typedef struct {
    mr_job job;
    mr_format_spec format;
    mr_code code;
} test_job;

/* Describes a job with one partition, in the test's folder. `param` is NAME=VALUE or NULL. */
test_job *job_new(mr_code_options options, const char *param);
/* Frees its code. */
void job_free(test_job *job);

/* The options for one map command, and any reducer. */
mr_code_options job_of_commands(const char *map, const char *reduce);
/* The options for a job in C with this text, after <millrace.h>. */
mr_code_options job_in_c(const char *source);

/* The assignment to map all of a file. Its attempt is new. */
mr_assignment *job_map_assignment(const mr_input_file *file);

/* What a job gave. */
typedef struct {
    mr_status status;   /* A failure's message is in test_error. */
    mr_place place;     /* Of a failure. */
    const char *text;   /* Of its part. */
    mr_task_result map; /* Only its numbers. */
} job_outcome;

/* Runs the map, and the reduce unless the job has no partition. */
job_outcome job_run(const test_job *job, mr_runtime *runtime, const mr_assignment *map);
/* Runs the whole job on a file, with a runtime of its own. */
job_outcome job_run_on(const test_job *job, mr_input_file file);

/* The text of the part that an attempt wrote. */
const char *job_part(const test_job *job, const mr_assignment *assignment);
