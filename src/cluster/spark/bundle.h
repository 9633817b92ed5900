/* All that Spark needs of this machine, gathered in a temporary folder:
 *
 *     millrace_driver.py   what spark-submit runs
 *     program/millrace     this program
 *     program/lib/         the libraries that it has loaded, less glibc's
 *     code/code-*          the current stage's code, named as a worker keeps it: see
 * worker/mirror.h
 *
 * Those in the two folders are links, which the driver follows as it packs them. The bundle is not
 * in the job's folder, because Spark reads a path as a URI and a glob, and DIR may have any name.
 */
#pragma once

#include "rpc/code_file.h"

#define MR_SPARK_DRIVER "millrace_driver.py"

/* Makes a bundle with no code. The caller removes and frees *folder, if it is set, even on failure.
 */
mr_status mr_spark_bundle_make(const char *working_folder, char **folder, mr_error *err);
/* Replaces the code with a stage's. */
mr_status mr_spark_bundle_set_code(const char *folder, const mr_stage_setup *setup, mr_error *err);
