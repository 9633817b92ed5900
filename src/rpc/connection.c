#include "rpc/connection.h"

#include "base/bytes.h"
#include "base/memory.h"

#include <stdlib.h>

/* A whole TLS record fits in one read, so nothing is left where epoll cannot see it. */
enum { READ_SIZE = 16 * MR_KIB };

struct mr_connection {
    mr_link link; /* Closed once it has been freed from inside `received`. */
    const mr_connection_handler *handler;
    void *owner;
    struct event *readable, *writable;
    mr_buffer input, output; /* Both are freed when empty: most connections are idle. */
    size_t sent;             /* Of the output. */
    bool delivering;
};

/* Takes a frame off the input. Leaves *message NULL until a whole one has arrived. */
static mr_status take_message(const mr_connection *connection, mr_bytes *input, void **message,
                              mr_error *err) {
    mr_frame_header header;
    size_t size;
    *message = NULL;
    if (input->size < sizeof header) return MR_OK;
    memcpy(&header, input->data, sizeof header);
    MR_TRY(mr_frame_size(header, &size, err));
    if (input->size < sizeof header + size) return MR_OK;
    mr_bytes body = {input->data + sizeof header, size};
    *input = mr_bytes_after(*input, sizeof header + size);
    return mr_frame_unpack(connection->handler->incoming, body, message, err);
}

static mr_status receive(mr_connection *connection, mr_error *err) {
    mr_buffer *input = &connection->input;
    size_t got;
    MR_TRY(
        mr_link_read(&connection->link, mr_buffer_reserve(input, READ_SIZE), READ_SIZE, &got, err));
    input->size += got;
    mr_bytes rest = mr_buffer_bytes(input);
    for (void *message; connection->link.fd >= 0; mr_message_free(message)) {
        MR_TRY(take_message(connection, &rest, &message, err));
        if (!message) break;
        connection->handler->received(connection->owner, message);
    }
    if (rest.size == 0)
        mr_buffer_free(input);
    else if (rest.size < input->size)
        mr_buffer_consume(input, input->size - rest.size);
    return MR_OK;
}

static void release(mr_connection *connection) {
    mr_buffer_free(&connection->input);
    mr_buffer_free(&connection->output);
    free(connection);
}

static void deliver(int fd, short events, void *self) {
    mr_connection *connection = self;
    mr_error err;
    connection->delivering = true;
    mr_status status = events & EV_READ ? receive(connection, &err)
                                        : mr_error_set(&err, MR_CLOSED, "the connection was idle");
    connection->delivering = false;
    if (connection->link.fd < 0) {
        release(connection);
    } else if (status != MR_OK) {
        event_del(connection->readable);
        connection->handler->closed(connection->owner, &err);
    }
}

/* A failure is not reported: the other side's last words may still be unread, and reading will
 * come to the end too. */
static void flush(int fd, short events, void *self) {
    mr_connection *connection = self;
    mr_bytes rest = mr_bytes_after(mr_buffer_bytes(&connection->output), connection->sent);
    mr_error ignored;
    if (mr_link_write(&connection->link, &rest, &ignored) == MR_OK && rest.size > 0) {
        connection->sent = connection->output.size - rest.size;
        event_add(connection->writable, NULL);
    } else {
        connection->sent = 0;
        mr_buffer_free(&connection->output);
    }
}

mr_connection *mr_connection_new(mr_loop *loop, mr_link link, const mr_connection_handler *handler,
                                 void *owner) {
    mr_connection *connection = MR_NEW(mr_connection);
    evutil_make_socket_nonblocking(link.fd);
    *connection =
        (mr_connection){link, handler, owner,
                        event_new(loop->base, link.fd, EV_READ | EV_PERSIST, deliver, connection),
                        event_new(loop->base, link.fd, EV_WRITE, flush, connection)};
    event_add(connection->readable, NULL);
    return connection;
}

void mr_connection_limit_idleness(mr_connection *connection, uint64_t limit_ms) {
    if (limit_ms)
        event_add(connection->readable, &(struct timeval){(time_t)(limit_ms / 1000)});
    else
        event_remove_timer(connection->readable);
}

void mr_connection_send(mr_connection *connection, const void *message) {
    if (connection->output.size == 0) event_add(connection->writable, NULL);
    mr_frame_pack(message, &connection->output);
}

void mr_connection_flush(mr_connection *connection) {
    flush(connection->link.fd, EV_WRITE, connection);
}

void mr_connection_free(mr_connection *connection) {
    if (!connection) return;
    mr_connection_flush(connection);
    event_free(connection->readable);
    event_free(connection->writable);
    mr_link_close(&connection->link);
    if (!connection->delivering) release(connection);
}
