/* One run of the command that starts a worker on a host. It gets the secret on standard input,
 * which then stays open for as long as the worker is wanted. What it prints is logged under the
 * host's name. */
#pragma once

#include "base/buffer.h"
#include "rpc/loop.h"

/* Start with the first two set and the rest zeroed. It may be started again once it has ended, and
 * must not move while it runs. */
typedef struct {
    const char *host;
    mr_bytes secret_line;

    pid_t pid;       /* 0 unless it runs. It leads a process group. */
    bool has_worker; /* The worker has said that it runs. */
    int wait_status;
    mr_buffer tail; /* Its last lines, each after a line end and an indent. */

    int input; /* -1 once it is released. */
    struct event *output;
    mr_buffer line;
} mr_launched;

mr_status mr_launched_start(mr_launched *self, char *const *argv, mr_loop *loop, mr_error *err);
/* Closes its input, which asks the worker to end. */
void mr_launched_release(mr_launched *self);
/* Whether it has just ended. */
bool mr_launched_reap(mr_launched *self);
void mr_launched_signal(const mr_launched *self, int number);
/* Kills it if it still runs. */
void mr_launched_free(mr_launched *self);
