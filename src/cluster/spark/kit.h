/* All that Spark needs of this machine, gathered in a temporary folder:
 *
 *     millrace_driver.py   what spark-submit runs
 *     cargo/millrace       this program
 *     cargo/lib/           the libraries that it has loaded, less glibc's
 *     cargo/code-*         the job's code, named as a worker keeps it: see worker/mirror.h
 *
 * The cargo is links, which the driver follows as it packs them. The kit is not in the job's
 * folder, because Spark reads a path as a URI and a glob, and DIR may have any name. */
#pragma once

#include "rpc/cargo.h"

#define MR_SPARK_DRIVER "millrace_driver.py"

/* The caller removes and frees *folder, if it is set, even on failure. */
mr_status mr_spark_kit_make(const mr_briefing *briefing, char **folder, mr_error *err);
