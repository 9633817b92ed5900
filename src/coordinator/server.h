/* Accepts connections, and makes each a peer of the dispatcher. */
#pragma once

#include "coordinator/dispatcher.h"
#include "rpc/loop.h"
#include "rpc/secret.h"

typedef struct mr_server mr_server;

/* Borrows the loop and the dispatcher. */
mr_server *mr_server_new(mr_loop *loop, mr_dispatcher *dispatcher);
/* Each borrows a listening socket: any number of Unix ones, and at most one for TCP. */
void mr_server_listen(mr_server *server, int fd);
void mr_server_listen_on_tcp(mr_server *server, int fd, const mr_secret *secret);
/* Turns the loop. After a long absence, that includes hearing from every worker. */
void mr_server_turn(mr_server *server, uint64_t wake_at_ms);
/* Fails if it cannot take connections and has none, so that waiting would be in vain. */
mr_status mr_server_check(const mr_server *server, mr_error *err);
/* Tells every peer how the job ended. Without this, workers wait for another coordinator. It waits
 * a little until `expected` peers have come. */
void mr_server_dismiss(mr_server *server, mr_status outcome, uint32_t expected);
void mr_server_free(mr_server *server);
