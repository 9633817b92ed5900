/* Judges from the history what limited a job. */
#pragma once

#include "watch/view.h"

typedef struct {
    const char *cause;  /* As docs/watching.md lists them. */
    const char *fate;   /* Such as "failed"; empty after success. */
    const char *remedy; /* What to try; empty if there is no telling. */
    char sentence[1024];
} mr_limit;

mr_status mr_limit_find(const char *state_folder, const mr_job_view *view, mr_limit *out,
                        mr_error *err);
