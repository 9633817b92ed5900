/* Where other workers' reducers come for this worker's map output. Each fetch is given a process,
 * so that no disk or link can hold up the worker's heartbeats. */
#pragma once

#include "rpc/loop.h"
#include "rpc/tcp.h"

#include <sys/types.h>

typedef struct mr_shuffle_port mr_shuffle_port;

/* Owns the listening socket, and borrows the rest. Callers beyond `senders` are told to wait. */
mr_shuffle_port *mr_shuffle_port_new(mr_loop *loop, int listener, const mr_secret *secret,
                                     const char *folder, uint32_t senders);

/* All three accept NULL. */
bool mr_shuffle_port_owns(const mr_shuffle_port *port, pid_t child);
void mr_shuffle_port_reap(mr_shuffle_port *port);
void mr_shuffle_port_free(mr_shuffle_port *port);
