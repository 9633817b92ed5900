/* The environment as a part of the code. A shell or an interpreter reads all of it as it starts, so
 * a variable counts by being named, and not by being read. */
#pragma once

#include "base/memory.h"
#include "observe/files.h"

/* An environment. Only `hashed` is ever stored. */
typedef struct {
    mr_strings settings; /* NAME=VALUE */
    uint64_t salt;
    mr_dependencies *hashed; /* NULL until it is needed. */
} mr_variables;

/* Copies this process's. */
mr_variables mr_variables_now(void);
/* Lends each name with a salted hash of its value. */
const mr_dependencies *mr_variables_hashed(mr_variables *variables);
/* The names, perhaps repeated, of those that were otherwise in `earlier`. The caller frees them. */
mr_strings mr_variables_changed(const mr_variables *variables, const mr_dependencies *earlier);
/* Frees what it holds. */
void mr_variables_free(mr_variables *variables);

/* Whether a variable counts for the tasks of these phases, a set of bits, whatever they read. */
bool mr_job_uses_variable(const mr_job *job, unsigned phases, const char *name);
/* The first of the variables that a file of the user's makes count, or NULL. */
const char *mr_file_mentions(const char *path, const mr_strings *variables);
