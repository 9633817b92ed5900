/* Keeps a worker running on each host of a launch plan. It knows a worker only by the command that
 * started it: whether the worker is of any use is for the scheduler to find out.
 *
 * A portable program is sent to a host that lacks it, through a shell there. A user's template may
 * allow for nothing but the worker's own command, so it gets that first, and the shell only if the
 * host turns out to lack the program. */
#pragma once

#include "job/settings.h"
#include "rpc/loop.h"
#include "rpc/tcp.h"

typedef struct mr_launcher mr_launcher;

/* Where to start workers, and how. */
typedef struct {
    mr_strings hosts;
    struct {
        mr_strings *items;
        size_t count;
    } templates; /* One for each host, or one for all. See template.h. */
    size_t
        most_starting;  /* How many commands may be on their way to a worker at once; 0 for all. */
    bool reaches_shell; /* The templates are known to, so the shell comes first. */
    bool uses_parquet;  /* In any of the job's steps. */
    mr_buffer secret_line; /* For each worker's standard input. */
} mr_launch_plan;

/* For a coordinator that listens at `bound`. Borrows the settings, the plan and the loop. */
mr_status mr_launcher_new(const mr_settings *settings, const mr_launch_plan *plan,
                          const mr_endpoint *bound, mr_loop *loop, mr_launcher **out,
                          mr_error *err);
/* Starts the workers, and replaces those that have ended. Fails when it has given up on every host.
 * `accepted` counts the job's finished tasks. Lowers *wake_at_ms to when it next has work. */
mr_status mr_launcher_tend(mr_launcher *launcher, uint64_t accepted, uint64_t *wake_at_ms,
                           mr_error *err);
/* Ends the workers, and turns the loop until they are gone. Accepts NULL. */
void mr_launcher_free(mr_launcher *launcher);
