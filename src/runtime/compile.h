/* Compiles a job written in C. */
#pragma once

#include "base/error.h"

/* Builds `source` as a plugin in `folder`, with the compiler's messages on standard error. It
 * honours CC, CFLAGS and LDLIBS. If the job `resumes`, a millrace.h that is already there is tried
 * first. The caller frees *plugin. */
mr_status mr_compile_job(const char *source, const char *folder, bool resumes, char **plugin,
                         mr_error *err);
