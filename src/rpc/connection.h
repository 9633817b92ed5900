/* Messages over a socket, in an event loop. */
#pragma once

#include "rpc/loop.h"
#include "rpc/rpc.h"

typedef struct mr_connection mr_connection;

/* A message that is packed once, however many connections are to send it. Each of them holds it
 * until it has, and so does whoever made it, until mr_frames_release, which accepts NULL. */
typedef struct mr_frames mr_frames;
mr_frames *mr_frames_of(const void *message);
void mr_frames_release(mr_frames *frames);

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
/* Whether that limit is why it was reported closed. */
bool mr_connection_was_idle(const mr_connection *connection);
/* Makes the loop's next turn read from it, however many others are ready. */
void mr_connection_expect(mr_connection *connection);
/* Queues the message. A failure to deliver it shows as `closed`. */
void mr_connection_send(mr_connection *connection, const void *message);
/* Likewise, without a copy. */
void mr_connection_send_shared(mr_connection *connection, mr_frames *frames);
/* Sends as much of the queue as it can without waiting. */
void mr_connection_flush(mr_connection *connection);
/* Flushes, and closes. Accepts NULL. */
void mr_connection_free(mr_connection *connection);
