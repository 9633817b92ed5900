/* Listens for workers, and makes each connection a peer of the current stage's dispatcher.
 * Call order: open, then (begin_stage, turn any number, end_stage) any number, dismiss, close. */
#pragma once

#include "coordinator/dispatcher.h"
#include "rpc/loop.h"
#include "rpc/tcp.h"

typedef struct mr_server mr_server;

typedef struct {
    const char *control_address; /* A Unix socket, for this machine's worker and `millrace stop`. */
    const char *address;         /* Where to listen beside the control address, or NULL. */
    const mr_secret *secret;     /* Set if and only if that address is TCP's. */
    bool expects_many;           /* Workers, so the limit on open files is raised. */
} mr_server_options;

/* Borrows the loop and the secret. */
mr_status mr_server_open(mr_loop *loop, const mr_server_options *options, mr_server **out,
                         mr_error *err);
/* The address from the options, with the port that was chosen. */
const char *mr_server_address(const mr_server *server);
/* The same in parts, for a server that listens on TCP. */
mr_endpoint mr_server_tcp_endpoint(const mr_server *server);

/* Borrows the dispatcher until the stage ends. */
void mr_server_begin_stage(mr_server *server, mr_dispatcher *dispatcher);
/* Turns the loop. After a long absence, that includes hearing from every worker. Fails if it cannot
 * take connections and has none, so that waiting would be in vain. */
mr_status mr_server_turn(mr_server *server, uint64_t wake_at_ms, mr_error *err);
/* Tells the workers that the stage is over. They stay connected, and wait for as long as it takes.
 * Until the next stage or the dismissal, the loop must not be turned. */
void mr_server_end_stage(mr_server *server);

/* Tells every peer how the job ended, and any that comes later. Without this, workers wait for
 * another coordinator. */
void mr_server_dismiss(mr_server *server, mr_status outcome);
/* Hangs up on every peer, and stops listening. */
void mr_server_close(mr_server *server);
