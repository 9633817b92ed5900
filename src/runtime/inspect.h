/* The things that planning must learn from user code. Each packs its answer into `out`, so
 * that it can run in a process of its own. */
#pragma once

#include "base/error.h"
#include "format/inputs.h"

/* Loads the app and lets it check its parameters. The answer is an AppInfo. */
mr_status mr_inspect_app(const mr_job *job, mr_buffer *out, mr_error *err);

/* Lets the app check the fields that its parameters name against the start of each input. The
 * answer is a Job that holds only `headers`. */
mr_status mr_preview_inputs(const mr_job *job, const mr_inputs *inputs, mr_buffer *out,
                            mr_error *err);
