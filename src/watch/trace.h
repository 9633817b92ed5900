/* The history as Trace Event JSON: a process for each worker, and a thread for each slot. */
#pragma once

#include "watch/view.h"

mr_status mr_trace_write(const char *state_folder, const mr_job_view *view, mr_buffer *out,
                         mr_error *err);
/* Whether a file's first bytes are those of such a trace. */
bool mr_is_trace(mr_bytes head);
