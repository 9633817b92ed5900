/* Looks at a job, or stops it, from outside. */
#pragma once

#include "coordinator/status.h"

typedef struct {
    mr_job_status *status; /* NULL while a job is being planned. */
    bool alive;            /* A coordinator holds the folder. */
    uint64_t kept_bytes;   /* For the caller to fill in: it takes a walk through the folder. */
} mr_job_view;

/* The caller frees out->status with mr_message_free, even on failure. */
mr_status mr_view_job(const char *output, mr_job_view *out, mr_error *err);

/* Returns once the job has ended, ready to resume. A job that is not running is no error. */
mr_status mr_stop_job(const char *output, mr_error *err);
