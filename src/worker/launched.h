/* What ties a worker to the coordinator that launched it on another machine: a list of addresses
 * to choose from, and a standard input that stays open for as long as the worker is wanted. */
#pragma once

#include "rpc/loop.h"
#include "rpc/secret.h"

/* A launched worker logs its greeting first, to tell the launcher that its command has got through.
 * It starts with MR_WORKER_RUNS, and the rest tells versions apart. */
#define MR_WORKER_RUNS "the worker has started"
const char *mr_worker_greeting(void);

/* Finds the first of "HOST:PORT,..." that holds the secret. An empty HOST is where Slurm or sshd
 * says that this process was launched from. The caller frees *out. */
mr_status mr_choose_coordinator_address(const char *addresses, const mr_secret *secret, char **out,
                                        mr_error *err);
/* For a launcher's process, which must not pass on where the coordinator's user came from. */
void mr_forget_launch_origin(void);

/* The parent watch: makes the end of standard input stop the loop as SIGHUP would. The caller frees
 * the event. */
struct event *mr_parent_watch_new(mr_loop *loop);
