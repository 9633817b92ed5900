/* The files of a job's code, as both the coordinator and its workers know them. */
#pragma once

#include "rpc/rpc.h"

typedef Mr__CodeFile mr_code_file;

enum { MR_MAX_HASHED_CODE = 16 * MR_MIB };

/* Fills in a regular file's size, digest and mode. The digest is of its content; but a large file
 * is data that every worker would otherwise read in vain, so its size and time stand in for that.
 */
mr_status mr_code_file_inspect(const char *path, mr_code_file *out, mr_error *err);
/* What a worker calls its copy of the file. The caller frees it. */
char *mr_code_file_name(const mr_code_file *file);
/* Appends the piece that a worker asked for. Only the setup's files can be named. */
mr_status mr_code_file_read(const mr_stage_setup *setup, const mr_code_request *wanted,
                            mr_buffer *out, mr_error *err);
