/* Messages over a socket, in an event loop. */
#pragma once

#include "rpc/loop.h"
#include "rpc/rpc.h"

typedef struct mr_connection mr_connection;

/* Either callback may free the connection. */
typedef struct {
    const ProtobufCMessageDescriptor *incoming;
    void (*received)(void *owner, const void *message); /* The message is lent. */
    void (*closed)(void *owner, const mr_error *why);   /* Nothing is received after this. */
} mr_connection_handler;

/* Owns the link. Borrows the loop and the handler. */
mr_connection *mr_connection_new(mr_loop *loop, mr_link link, const mr_connection_handler *handler,
                                 void *owner);
/* Reports it closed when nothing has come for so many whole seconds. 0 lifts the limit. */
void mr_connection_limit_idleness(mr_connection *connection, uint64_t limit_ms);
/* Queues the message. A failure to deliver it shows as `closed`. */
void mr_connection_send(mr_connection *connection, const void *message);
/* Sends as much of the queue as it can without waiting. */
void mr_connection_flush(mr_connection *connection);
/* Flushes, and closes. Accepts NULL. */
void mr_connection_free(mr_connection *connection);
