/* Judges from the history what limited a job. */
#pragma once

#include "base/error.h"

#include <stdint.h>

typedef struct {
    const char
        *cause; /* "user code", "sorting", "disk", "network", "skew", "retries" or "waiting" */
    char sentence[1024];
} mr_limit;

mr_status mr_limit_find(const char *state_folder, uint64_t elapsed_ms, mr_limit *out,
                        mr_error *err);
