/* Takes what an executor prints, which is a plugin's own text, to the attempt's log and on to the
 * worker's standard error. While that is blocked the executor waits, and the worker does not.
 * Call order: new, then (begin, end) any number, free. */
#pragma once

#include "rpc/loop.h"
#include "rpc/rpc.h"

typedef struct mr_capture mr_capture;

/* *input is for the executor to write to. The caller closes it. */
mr_status mr_capture_new(mr_loop *loop, mr_capture **out, int *input, mr_error *err);
/* Sends what follows to this attempt's log too. */
void mr_capture_begin(mr_capture *capture, const mr_job *job, const mr_report *attempt);
/* Call it before the attempt is reported, so that its log is whole by then. */
void mr_capture_end(mr_capture *capture);
/* Accepts NULL, as the two above do. */
void mr_capture_free(mr_capture *capture);
