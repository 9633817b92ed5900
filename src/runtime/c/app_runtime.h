/* The runtime of an app written against millrace.h, whose callbacks run in this process. */
#pragma once

#include "runtime/c/load.h"
#include "runtime/runtime.h"

/* Borrows the job, and owns the app. */
mr_runtime *mr_app_runtime_new(const mr_job *job, mr_loaded_app loaded);
