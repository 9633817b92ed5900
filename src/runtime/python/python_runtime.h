/* The runtime of a Python step. Its functions run in the user's own interpreter, which is started
 * for the first attempt and kept for the rest. */
#pragma once

#include "runtime/runtime.h"

/* The job's plugin is the step's file. Borrows the job. */
mr_status mr_python_runtime_open(const mr_job *job, mr_code_variant variant, mr_runtime **out,
                                 mr_error *err);
