/* A .pystep file: one line of JSON that describes a Python step, and then its pickled functions.
 * millrace/_step.py writes it. */
#pragma once

#include "base/error.h"
#include "base/memory.h"
#include "job/job.h"

#include <millrace.h>

/* What the line of JSON says. */
typedef struct {
    char *name, *interpreter;
    char *python_version; /* Such as 3.12. */
    mr_strings path;      /* Python's sys.path. */
    uint64_t map_digest, reduce_digest;
    bool reduces, combines, sorts;
    mr_fold fold;
    bool has_batches; /* Map's functions get several records at a time. */
    mr_strings named_outputs;
    bool has_columns; /* Nothing is wanted of its input but `columns`. */
    mr_strings columns;
    uint32_t slots;       /* The most tasks at once on one worker; 0 for any number. */
    mr_strings modules;   /* The files of the user's own that it may import. */
    mr_strings variables; /* As in AppInfo. */
    Mr__CodePart **parts; /* Likewise. */
    size_t part_count;
} mr_python_step;

/* Whether an app's path names such a file. */
bool mr_is_python_step(const char *path);

/* Free *out even on failure. */
mr_status mr_python_step_read(const char *path, mr_python_step *out, mr_error *err);
/* Copies the file into `folder`, which is made if need be. The caller frees *copy. */
mr_status mr_python_step_copy(const char *path, const char *folder, char **copy, mr_error *err);
/* Has the step find its modules in a worker's mirror, which stands for the root. */
void mr_python_step_redirect(mr_python_step *step, const char *root);
/* Accepts a zeroed one. */
void mr_python_step_free(mr_python_step *step);

static inline bool mr_python_step_shuffles(const mr_python_step *step) {
    return step->reduces || step->sorts || step->fold;
}
