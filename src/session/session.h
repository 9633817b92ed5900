/* Runs a job from its settings to its result. */
#pragma once

#include "base/error.h"
#include "job/settings.h"

/* Ends the process itself if it is interrupted or its output is closed. After success it has
 * printed a summary. Standard output is left pointing at standard error. */
mr_status mr_run_job(const mr_settings *settings, mr_error *err);
