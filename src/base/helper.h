/* Runs a step of planning in a child process, so that the coordinator runs no user code. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/file.h"

/* Appends its answer to `out`. */
typedef mr_status mr_helper_fn(void *argument, mr_buffer *out, mr_error *err);

/* Gives back the function's answer or error. A crash is MR_APP_FAILED. */
mr_status mr_helper_run(mr_helper_fn *function, void *argument, mr_buffer *out, mr_error *err);

/* The same in two halves, so that several can run side by side. */
typedef struct {
    pid_t pid;
    mr_file answer;
} mr_helper;

mr_status mr_helper_start(mr_helper *helper, mr_helper_fn *function, void *argument, mr_error *err);
mr_status mr_helper_finish(mr_helper *helper, mr_buffer *out, mr_error *err);
