/* Copies the inputs that can be read only once, such as pipes, to disk. */
#pragma once

#include "format/inputs.h"

/* What the name of a stream's copy starts with. */
#define MR_SPOOL_PREFIX "input-"

/* Copies the streams of some steps in a row into `folder`, after which every file has a snapshot.
 * Pipes are read side by side, since one program may be writing to several. */
mr_status mr_spool_streams(mr_inputs *const *steps, size_t first_step, size_t step_count,
                           const char *folder, mr_error *err);
