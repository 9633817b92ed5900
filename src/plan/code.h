/* What counts as a job's code: the app, its commands, the files that those name, its parameters and
 * its side files. A task's result is reused only while this is unchanged. */
#pragma once

#include "base/error.h"
#include "base/memory.h"
#include "job/job.h"

typedef struct {
    uint64_t digests[2];      /* By phase. */
    uint64_t *mapper_digests; /* If there are several: the map's digest, were each the only one. */
    mr_strings files;         /* The paths that were looked at, as the user gave them. */
    mr_strings contents;      /* The regular files among those, and in those that are folders. */
    bool mapper_wants_path;   /* It may depend on which file it is reading. */
} mr_code;

/* Free *out even on failure. */
mr_status mr_code_find(const mr_job *job, const mr_strings *side_files, mr_code *out,
                       mr_error *err);
void mr_code_free(mr_code *code);
