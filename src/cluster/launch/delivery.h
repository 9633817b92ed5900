/* What a launched command is given on its standard input: the secret alone, or else a bundle's
 * script, the files that this asks for, and then the secret. It never blocks the loop. */
#pragma once

#include "cluster/launch/program_bundle.h"
#include "rpc/loop.h"

typedef struct mr_delivery mr_delivery;

/* Owns `pipe`, and borrows the rest. `bundle` may be NULL. */
mr_delivery *mr_delivery_new(int pipe, const char *host, const mr_program_bundle *bundle,
                             mr_bytes secret_line, mr_loop *loop);
/* Answers a line of the command's output that starts with MR_REQUEST_MARK. */
void mr_delivery_answer(mr_delivery *self, mr_bytes line);
/* Closes the pipe. Accepts NULL. */
void mr_delivery_free(mr_delivery *self);

/* How the script's requests start. */
#define MR_REQUEST_MARK "@millrace "
