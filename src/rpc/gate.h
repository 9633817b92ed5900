/* Takes TCP connections, and lets through those that prove that they hold the secret.
 *
 * Anyone can connect, so an unproven connection gets little: MR_GATE_PATIENCE_MS, and one of
 * MR_GATE_PLACES places, which it loses if it is the oldest when another comes. */
#pragma once

#include "rpc/loop.h"
#include "rpc/secret.h"

enum { MR_GATE_PATIENCE_MS = 5000, MR_GATE_PLACES = 128 };

typedef struct mr_gate mr_gate;

/* Borrows the loop, the listening socket and the secret. `admit` owns the link that it is given. */
mr_gate *mr_gate_new(mr_loop *loop, int listener, const mr_secret *secret,
                     void (*admit)(void *owner, mr_link link), void *owner);
/* Accepts NULL. */
void mr_gate_free(mr_gate *gate);
