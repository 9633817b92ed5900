/* Stops a job from outside. */
#pragma once

#include "base/error.h"

/* Returns once the job has ended, ready to resume. A job that is not running is no error. */
mr_status mr_stop_job(const char *output, mr_error *err);
