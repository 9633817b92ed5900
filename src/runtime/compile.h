/* Compiles a job written in C. */
#pragma once

#include "base/error.h"

/* Builds `source` as a plugin in `folder`, with the compiler's messages on standard error. It
 * honours CC, CFLAGS and LDLIBS. For a resumed job, `earlier_digest` points to the digest of the
 * plugin that ran last, or to 0; else it is NULL. The caller frees *plugin. */
mr_status mr_compile_job(const char *source, const char *folder, const uint64_t *earlier_digest,
                         char **plugin, mr_error *err);
