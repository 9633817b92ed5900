/* Where a job runs, as far as planning must know. */
#pragma once

#include "base/number_set.h"
#include "job/settings.h"
#include "output/staging.h"

/* Everything in it is borrowed. */
typedef struct {
    const mr_settings *settings;
    const char *working_folder; /* Absolute. The other paths may be relative to it. */
    mr_destination destination;
    const char *shuffle_folder, *code_folder, *log_folder;
    const mr_number_set *written; /* As in mr_code_options. */
    bool publishes;               /* Otherwise the result is printed. */
    bool is_trial;                /* It is only being checked, so it needs no DIR. */

    bool runs_in_process;      /* User code runs in the coordinator, one task at a time. */
    bool has_remote_workers;   /* They may have programs that this machine lacks. */
    bool shuffles_by_network;  /* Map output stays with the worker that made it. */
    bool hides_shuffle_folder; /* Workers may be unable to see that folder. */
    bool reports_only_ends;    /* Nothing is heard from an attempt while it runs. */
    uint32_t slots;            /* How many to plan for, or 0 for this machine's. */
} mr_job_site;
