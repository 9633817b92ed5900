/* What the user asked for. A zero or NULL stands for the default. */
#pragma once

#include "base/base.h"

typedef struct {
    char **items;
    size_t count;
} mr_strings;

/* For a count whose zero means something. */
typedef struct {
    bool given;
    uint64_t value;
} mr_optional;

enum { MR_DEFAULT_ATTEMPTS = 4, MR_MIN_MEMORY = 32 * MR_MIB };

typedef struct {
    const char *app; /* A built-in's name, or the path of a .c or .so file. */
    mr_strings inputs;
    mr_strings params;
    const char *output; /* NULL for standard output. */
    const char *scratch;
    mr_optional reducers;
    uint64_t slots, memory, split_size, attempts;
    bool sequential, sorted, overwrite, no_sync;
} mr_settings;
