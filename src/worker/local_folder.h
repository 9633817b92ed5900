/* A job's folder on a worker's own disk, for map output, spills and the code that was sent there.
 * Workers that share a disk share the folder, and the last to leave removes it. */
#pragma once

#include "base/file.h"

/* A zeroed one is closed. */
typedef struct {
    mr_file folder; /* Its path is absolute. */
    mr_file lock;   /* In it. Each worker that uses the folder holds a shared lock on this. */
} mr_local_folder;

/* Opens the folder `name` in `parent`, and makes either if need be. */
mr_status mr_local_folder_open(mr_local_folder *local, const char *parent, const char *name,
                               mr_error *err);
/* The attempts whose map output is there, in order. The caller frees them. */
uint64_t *mr_local_folder_outputs(const mr_local_folder *local, size_t *count);
/* Removes an attempt's map output. */
void mr_local_folder_discard(const mr_local_folder *local, uint64_t attempt);
/* Accepts a closed one. */
void mr_local_folder_close(mr_local_folder *local, bool keep_outputs);
