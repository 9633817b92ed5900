/* The files of a job's code, as both the coordinator and its workers know them. */
#pragma once

#include "rpc/rpc.h"

typedef Mr__Cargo mr_cargo_file;
typedef Mr__Briefing mr_briefing;

enum { MR_MAX_HASHED_CARGO = 16 * MR_MIB };

/* Fills in a regular file's size, digest and mode. The digest is of its content; but a large file
 * is data that every worker would otherwise read in vain, so its size and time stand in for that.
 */
mr_status mr_cargo_inspect(const char *path, mr_cargo_file *out, mr_error *err);
/* What a worker calls its copy of the file. The caller frees it. */
char *mr_cargo_name(const mr_cargo_file *file);
