/* The portable program as a host that lacks it is sent it: a list of files, and the script that
 * asks for them. receive.sh is the host's side. */
#pragma once

#include "base/file.h"
#include "job/settings.h"

typedef struct {
    char *name;   /* Its path within the host's copy. */
    mr_file file; /* Held open, so that an upgrade during the job changes nothing. */
    uint64_t size;
} mr_bundled_file;

typedef struct {
    mr_bundled_file *files;
    size_t count;
    mr_buffer script; /* For `sh -s`, with the worker's command as its arguments. */
} mr_program_bundle;

/* Whether the program at this real path has its libraries with it. */
bool mr_is_portable(const char *program);

/* Lists and hashes what the job needs of a portable program. Free *out even on failure. */
mr_status mr_program_bundle_make(const char *program, const mr_settings *settings,
                                 bool with_parquet, mr_program_bundle *out, mr_error *err);
/* Accepts a zeroed one, and leaves one. */
void mr_program_bundle_free(mr_program_bundle *bundle);
