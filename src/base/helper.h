/* Runs a step of planning in a child process, so that the coordinator runs no user code. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/file.h"

/* Appends its answer to `out`. */
typedef mr_status mr_helper_fn(void *argument, mr_buffer *out, mr_error *err);

/* Gives back the function's answer or error. A crash is MR_APP_FAILED. */
mr_status mr_helper_run(mr_helper_fn *function, void *argument, mr_buffer *out, mr_error *err);

/* As mr_helper_run, but after `limit_ms`, unless that is 0, the child and all that it has started
 * are ended, and it fails with MR_TIMED_OUT. */
mr_status mr_helper_run_within(uint64_t limit_ms, mr_helper_fn *function, void *argument,
                               mr_buffer *out, mr_error *err);
