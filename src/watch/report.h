/* `millrace report`: the status page as one file, or the same history as a trace. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

/* `path` is "-" for standard output, or NULL for the usual file in the job's folder. */
mr_status mr_write_report(const char *output, const char *path, bool as_trace, mr_error *err);
/* Removes the usual files, if they hold reports of ours. */
void mr_remove_reports(const char *output);
