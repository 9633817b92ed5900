/* One run of the command that starts a worker on a host. It gets a delivery on standard input,
 * which then stays open for as long as the worker is wanted. What it prints is logged under the
 * host's name. */
#pragma once

#include "cluster/launch/delivery.h"

/* Start with the first three set and the rest zeroed. It may be started again once it has ended,
 * and must not move while it runs. */
typedef struct {
    const char *host;
    mr_bytes secret_line;
    const char *program; /* The coordinator's, by its path. */

    pid_t pid;       /* 0 unless it runs. It leads a process group. */
    bool has_worker; /* The worker has said that it runs. */
    /* The program's path leads to nothing on the host, or to another version. Final once it ends.
     */
    bool lacks_program;
    int wait_status;
    mr_buffer tail; /* Its last lines, each after a line end and an indent. */

    bool expects_program; /* It was started with no bundle. */
    mr_delivery *input;   /* NULL once it is released. */
    struct event *output;
    mr_buffer line;
} mr_launched;

/* With a bundle, which is borrowed, `argv` must start `sh -s` on the host. */
mr_status mr_launched_start(mr_launched *self, char *const *argv, const mr_program_bundle *bundle,
                            mr_loop *loop, mr_error *err);
/* Closes its input, which asks the worker to end. */
void mr_launched_release(mr_launched *self);
/* Whether it has just ended. */
bool mr_launched_reap(mr_launched *self);
void mr_launched_signal(const mr_launched *self, int number);
/* Kills it if it still runs. */
void mr_launched_free(mr_launched *self);
