/* What the user asked for. A zero or NULL stands for the default. */
#pragma once

#include "base/memory.h"

/* For a count whose zero means something. */
typedef struct {
    bool given;
    uint64_t value;
} mr_optional;

enum { MR_DEFAULT_ATTEMPTS = 4, MR_MIN_MEMORY = 32 * MR_MIB };

typedef struct {
    const char *app; /* A built-in's name, or the path of a .c or .so file. NULL in the lab. */
    mr_strings inputs;
    mr_strings params;
    const char *output; /* NULL for standard output. */
    const char *scratch;
    const char *name;
    const char *listen; /* If set, workers are started by others and come to this address. */
    mr_optional reducers;
    uint64_t slots, memory, split_size, attempts, task_timeout_ms, skip_bad_records;
    bool sequential, sorted, overwrite, resume, no_sync, no_backups;

    const char *resume_command; /* What to type to go on with this job. */
    /* The name of one of the MIT lab's programs, whose rules then apply: see docs/lab.md. */
    const char *lab_program;
} mr_settings;
