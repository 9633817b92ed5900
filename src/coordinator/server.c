#include "coordinator/server.h"

#include "base/memory.h"
#include "rpc/connection.h"
#include "rpc/socket.h"

#include <stdlib.h>
#include <sys/queue.h>
#include <unistd.h>

typedef struct client {
    mr_peer peer;
    mr_server *server;
    mr_connection *connection;
    LIST_ENTRY(client) link;
} client;

struct mr_server {
    mr_loop *loop;
    mr_dispatcher *dispatcher;
    struct event *listener;
    LIST_HEAD(, client) clients;
};

static void send_reply(mr_peer *peer, const mr_reply *reply) {
    mr_connection_send(((client *)peer)->connection, reply);
}

static void drop(mr_peer *peer) {
    client *self = (client *)peer;
    LIST_REMOVE(self, link);
    mr_connection_free(self->connection);
    free(self);
}

static void take_request(void *owner, const void *request) {
    client *self = owner;
    mr_dispatcher_receive(self->server->dispatcher, &self->peer, request);
}

static void notice_hangup(void *owner, const mr_error *why) {
    client *self = owner;
    mr_dispatcher_disconnect(self->server->dispatcher, &self->peer);
    drop(&self->peer);
}

static const mr_connection_handler CLIENT_HANDLER = {&mr__request__descriptor, take_request,
                                                     notice_hangup};

static void accept_clients(int listener, short events, void *owner) {
    mr_server *server = owner;
    for (int fd; (fd = mr_socket_accept(listener)) >= 0;) {
        client *self = MR_NEW(client);
        self->peer = (mr_peer){.send = send_reply, .drop = drop};
        self->server = server;
        self->connection = mr_connection_new(server->loop, fd, &CLIENT_HANDLER, self);
        LIST_INSERT_HEAD(&server->clients, self, link);
    }
}

mr_status mr_server_open(mr_loop *loop, const char *address, mr_dispatcher *dispatcher,
                         mr_server **out, mr_error *err) {
    int fd;
    MR_TRY(mr_socket_listen(address, &fd, err));
    mr_server *server = *out = MR_NEW(mr_server);
    server->loop = loop;
    server->dispatcher = dispatcher;
    /* Edge-triggered, so that running out of descriptors does not become a busy loop. */
    server->listener =
        event_new(loop->base, fd, EV_READ | EV_PERSIST | EV_ET, accept_clients, server);
    event_add(server->listener, NULL);
    return MR_OK;
}

void mr_server_close(mr_server *server) {
    if (!server) return;
    int fd = event_get_fd(server->listener);
    event_free(server->listener);
    close(fd);
    for (client *self = LIST_FIRST(&server->clients), *next; self; self = next) {
        next = LIST_NEXT(self, link);
        send_reply(&self->peer, MR_REPLY(EXIT, .exit = true));
        drop(&self->peer);
    }
    free(server);
}
