/* Explains why a script will not start, where the shell's own words mislead. */
#pragma once

#include "base/error.h"
#include "job/job.h"

/* Fails with MR_APP_FAILED if one of the command's programs has no run bit, or a #! line that ends
 * in CRLF or names a missing interpreter. `folder` is where it runs, or empty. Before it has run,
 * only the first can be judged: that one may set the others up. */
mr_status mr_diagnose_command(const mr_command *command, const char *folder, bool has_run,
                              mr_error *err);
