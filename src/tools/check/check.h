/* `millrace check`: a trial of a job on a sample, which publishes nothing. */
#pragma once

#include "job/settings.h"

/* Prints a report on standard output. A finding is MR_FAILED. Standard output is left pointing at
 * standard error. */
mr_status mr_check_job(const mr_settings *settings, mr_error *err);
