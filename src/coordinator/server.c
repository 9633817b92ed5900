#include "coordinator/server.h"

#include "base/log.h"
#include "base/machine.h"
#include "base/memory.h"
#include "base/units.h"
#include "rpc/connection.h"
#include "rpc/gate.h"
#include "rpc/socket.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <unistd.h>

/* A peer that has not registered has no lease, so its silence is limited here. One that is setting
 * up on another machine may be looking through a slow file system. */
enum { HELLO_PATIENCE_MS = MR_LEASE_MS, SETUP_PATIENCE_MS = 300 * 1000, DISMISSAL_MS = 2000 };
enum { MAX_MUTE = 128, LONG_TURN_MS = 2 * MR_HEARTBEAT_MS };
/* Workers leave these for the status, for publishing and for `millrace stop`. */
enum { KEPT_DESCRIPTORS = 8 };

typedef struct client {
    mr_peer peer;
    mr_server *server;
    mr_connection *connection;
    LIST_ENTRY(client) link;
    bool is_one_too_many; /* It has one of the kept descriptors. */
    bool is_remote;
    bool is_mute; /* It came over TCP, and has yet to send a request. */
    TAILQ_ENTRY(client) mute_link;
} client;

struct mr_server {
    mr_loop *loop;
    mr_dispatcher *dispatcher; /* NULL between stages. */
    char *address;
    struct event *listeners[2]; /* Of the Unix sockets. */
    size_t listener_count;
    int tcp_listener;
    int accept_errno; /* Why the last connection could not be taken, or 0. */
    LIST_HEAD(, client) clients;
    TAILQ_HEAD(, client) mute; /* The oldest first. */
    size_t mute_count;
    mr_gate *gate;
    uint64_t descriptor_limit;
    uint32_t last_peer_id;
    uint64_t turned_ms;     /* When the last turn ended. */
    mr_frames *map_outputs; /* As last sent. */
    uint64_t map_outputs_version;
    bool dismissing;
    mr_status outcome;
};

/* Every worker is sent this list at the same moment. A copy for each would take memory in
 * proportion to the maps times the workers. */
static mr_frames *shared_map_outputs(mr_server *server, const mr_reply *reply) {
    if (server->map_outputs_version != server->dispatcher->map_outputs_version) {
        mr_frames_release(server->map_outputs);
        server->map_outputs = mr_frames_of(reply);
        server->map_outputs_version = server->dispatcher->map_outputs_version;
    }
    return server->map_outputs;
}

static void limit_silence_after(client *self, const mr_reply *reply) {
    if (reply->answer_case == MR_ANSWER(SETUP))
        mr_connection_limit_idleness(self->connection,
                                     self->is_remote ? SETUP_PATIENCE_MS : MR_LEASE_MS);
    if (reply->answer_case == MR_ANSWER(REGISTERED))
        mr_connection_limit_idleness(self->connection, 0);
    if (reply->answer_case == MR_ANSWER(STAGE_OVER))
        mr_connection_limit_idleness(self->connection, HELLO_PATIENCE_MS);
}

static void send_reply(mr_peer *peer, const mr_reply *reply) {
    client *self = (client *)peer;
    limit_silence_after(self, reply);
    if (reply->answer_case == MR_ANSWER(MAP_OUTPUTS))
        mr_connection_send_shared(self->connection, shared_map_outputs(self->server, reply));
    else
        mr_connection_send(self->connection, reply);
}

static void end_muteness(client *self) {
    if (!self->is_mute) return;
    self->is_mute = false;
    TAILQ_REMOVE(&self->server->mute, self, mute_link);
    self->server->mute_count--;
}

static void drop(mr_peer *peer) {
    client *self = (client *)peer;
    end_muteness(self);
    LIST_REMOVE(self, link);
    mr_connection_free(self->connection);
    free(self);
}

static void turn_away(client *self) {
    char why[] = "the coordinator is at its limit of open files; raise its ulimit -n";
    mr_log("refused a worker: %s", why);
    send_reply(&self->peer, MR_REPLY(REFUSED, .refused = why));
    mr_dispatcher_disconnect(self->server->dispatcher, &self->peer);
    drop(&self->peer);
}

static void take_request(void *owner, const void *request) {
    client *self = owner;
    end_muteness(self);
    if (!self->server->dispatcher) return;
    bool registers = ((const mr_request *)request)->call_case == MR_CALL(REGISTER_WORKER);
    if (registers && self->is_one_too_many)
        turn_away(self);
    else
        mr_dispatcher_receive(self->server->dispatcher, &self->peer, request);
}

static void notice_hangup(void *owner, const mr_error *why) {
    client *self = owner;
    mr_dispatcher *dispatcher = self->server->dispatcher;
    if (why->code != MR_CLOSED && dispatcher && dispatcher->narrates)
        mr_log("dropped a connection: %s", why->message);
    if (dispatcher && self->peer.state != MR_PEER_NEW && mr_connection_was_idle(self->connection))
        dispatcher->dropped_workers++;
    if (dispatcher) mr_dispatcher_disconnect(dispatcher, &self->peer);
    drop(&self->peer);
}

static const mr_connection_handler CLIENT_HANDLER = {&mr__request__descriptor, take_request,
                                                     notice_hangup};

static void await_hello(client *self) {
    mr_server *server = self->server;
    if (server->mute_count == MAX_MUTE) drop(&TAILQ_FIRST(&server->mute)->peer);
    self->is_mute = true;
    TAILQ_INSERT_TAIL(&server->mute, self, mute_link);
    server->mute_count++;
    mr_connection_limit_idleness(self->connection, HELLO_PATIENCE_MS);
}

static void add_client(void *owner, mr_link link) {
    mr_server *server = owner;
    client *self = MR_NEW(client);
    self->peer = (mr_peer){.send = send_reply, .drop = drop};
    self->server = server;
    /* Descriptors are handed out from the lowest, so this one's number tells how many are left. */
    self->is_one_too_many = (uint64_t)link.fd + KEPT_DESCRIPTORS >= server->descriptor_limit &&
                            !LIST_EMPTY(&server->clients);
    self->connection = mr_connection_new(server->loop, link, &CLIENT_HANDLER, self);
    LIST_INSERT_HEAD(&server->clients, self, link);
    self->is_remote = link.tls != NULL;
    if (self->is_remote) await_hello(self);
    if (server->dismissing) send_reply(&self->peer, MR_REPLY(EXIT, .exit = server->outcome));
}

static void accept_clients(int listener, short events, void *owner) {
    mr_server *server = owner;
    for (int fd; (fd = mr_socket_accept(listener)) >= 0;) add_client(server, (mr_link){fd});
    server->accept_errno = errno == EMFILE || errno == ENFILE ? errno : 0;
}

static mr_status listen_on_unix(mr_server *server, const char *address, mr_error *err) {
    int fd;
    MR_TRY(mr_socket_listen(address, &fd, err));
    /* Edge-triggered, so that running out of descriptors does not become a busy loop. */
    struct event *listener =
        event_new(server->loop->base, fd, EV_READ | EV_PERSIST | EV_ET, accept_clients, server);
    event_add(listener, NULL);
    server->listeners[server->listener_count++] = listener;
    return MR_OK;
}

static mr_status listen_on_tcp(mr_server *server, const mr_server_options *options, mr_error *err) {
    mr_endpoint at;
    MR_TRY(mr_endpoint_parse(options->address, &at, err));
    MR_TRY(mr_tcp_listen(&at, &server->tcp_listener, err));
    server->gate =
        mr_gate_new(server->loop, server->tcp_listener, options->secret, add_client, server);
    mr_endpoint bound = mr_server_tcp_endpoint(server);
    server->address = mr_endpoint_text(&bound);
    return MR_OK;
}

static mr_status start_listening(mr_server *server, const mr_server_options *options,
                                 mr_error *err) {
    MR_TRY(listen_on_unix(server, options->control_address, err));
    if (!options->address) return MR_OK;
    if (options->secret) return listen_on_tcp(server, options, err);
    server->address = mr_strdup(options->address);
    return listen_on_unix(server, options->address, err);
}

mr_status mr_server_open(mr_loop *loop, const mr_server_options *options, mr_server **out,
                         mr_error *err) {
    mr_server *server = MR_NEW(mr_server);
    server->loop = loop;
    /* A local job has one worker, whose commands should inherit the limit that the user set. */
    server->descriptor_limit = options->expects_many ? mr_raise_descriptor_limit() : UINT64_MAX;
    TAILQ_INIT(&server->mute);
    mr_status status = start_listening(server, options, err);
    if (status == MR_OK)
        *out = server;
    else
        mr_server_close(server);
    return status;
}

const char *mr_server_address(const mr_server *server) {
    assert(server->address);
    return server->address;
}

mr_endpoint mr_server_tcp_endpoint(const mr_server *server) {
    assert(server->gate);
    return mr_tcp_near_end(server->tcp_listener);
}

void mr_server_begin_stage(mr_server *server, mr_dispatcher *dispatcher) {
    assert(!server->dispatcher && !server->dismissing);
    dispatcher->last_peer_id = server->last_peer_id;
    server->dispatcher = dispatcher;
    server->map_outputs_version = 0;
}

void mr_server_end_stage(mr_server *server) {
    for (client *self = LIST_FIRST(&server->clients); self; self = LIST_NEXT(self, link)) {
        mr_dispatcher_release(server->dispatcher, &self->peer);
        mr_connection_flush(self->connection);
    }
    server->last_peer_id = server->dispatcher->last_peer_id;
    server->dispatcher = NULL;
    mr_frames_release(server->map_outputs);
    server->map_outputs = NULL;
}

/* A turn takes only so many of the ready sockets. If this process was stopped, or held up by its
 * disk, the other workers' leases would run out with their heartbeats waiting to be read. */
mr_status mr_server_turn(mr_server *server, uint64_t wake_at_ms, mr_error *err) {
    assert(server->dispatcher);
    mr_loop_turn(server->loop, wake_at_ms);
    if (mr_now_ms() - server->turned_ms > LONG_TURN_MS) {
        for (client *self = LIST_FIRST(&server->clients); self; self = LIST_NEXT(self, link))
            if (self->peer.worker) mr_connection_expect(self->connection);
        mr_loop_turn(server->loop, 0);
    }
    server->turned_ms = mr_now_ms();
    if (!server->accept_errno || !LIST_EMPTY(&server->clients)) return MR_OK;
    return mr_error_set(err, MR_FAILED, "cannot take a worker's connection: %s; raise ulimit -n",
                        strerror(server->accept_errno));
}

void mr_server_dismiss(mr_server *server, mr_status outcome) {
    assert(!server->dispatcher);
    for (size_t i = 0; i < server->listener_count; i++) /* Those that have only just come, too. */
        accept_clients(event_get_fd(server->listeners[i]), EV_READ, server);
    for (client *self = LIST_FIRST(&server->clients); self; self = LIST_NEXT(self, link)) {
        mr_connection_send(self->connection, MR_REPLY(EXIT, .exit = outcome));
        mr_connection_flush(self->connection);
    }
    server->dismissing = true;
    server->outcome = outcome;
    /* Over TCP, what is still unacknowledged when a socket is closed may never arrive. */
    for (uint64_t deadline_ms = mr_now_ms() + DISMISSAL_MS;
         server->gate && !LIST_EMPTY(&server->clients) && mr_now_ms() < deadline_ms;)
        mr_loop_turn(server->loop, deadline_ms);
}

void mr_server_close(mr_server *server) {
    assert(!server->dispatcher);
    for (client *self = LIST_FIRST(&server->clients), *next; self; self = next) {
        next = LIST_NEXT(self, link);
        drop(&self->peer);
    }
    for (size_t i = 0; i < server->listener_count; i++) {
        int fd = event_get_fd(server->listeners[i]);
        event_free(server->listeners[i]);
        mr_socket_close_listener(fd);
    }
    bool is_on_tcp = server->gate != NULL;
    mr_gate_free(server->gate);
    if (is_on_tcp) close(server->tcp_listener);
    free(server->address);
    free(server);
}
