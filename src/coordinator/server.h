/* Accepts connections, and makes each a peer of the dispatcher. */
#pragma once

#include "coordinator/dispatcher.h"
#include "rpc/loop.h"

typedef struct mr_server mr_server;

/* Borrows the loop and the dispatcher. */
mr_status mr_server_open(mr_loop *loop, const char *address, mr_dispatcher *dispatcher,
                         mr_server **out, mr_error *err);
/* Tells every worker to exit, and hangs up. Accepts NULL. */
void mr_server_close(mr_server *server);
