#include "rpc/connection.h"

#include "base/memory.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <stdlib.h>
#include <unistd.h>

struct mr_connection {
    struct bufferevent *stream; /* NULL once it has been freed from inside `received`. */
    const mr_connection_handler *handler;
    void *owner;
    bool delivering;
};

static void report_closed(mr_connection *connection, const mr_error *why) {
    bufferevent_disable(connection->stream, EV_READ | EV_WRITE);
    connection->handler->closed(connection->owner, why);
}

/* Leaves *message NULL until a whole frame has arrived. */
static mr_status take_message(mr_connection *connection, void **message, mr_error *err) {
    struct evbuffer *input = bufferevent_get_input(connection->stream);
    mr_frame_header header;
    size_t size;
    *message = NULL;
    if (evbuffer_copyout(input, &header, sizeof header) != sizeof header) return MR_OK;
    MR_TRY(mr_frame_size(header, &size, err));
    const char *frame = (const char *)evbuffer_pullup(input, (ev_ssize_t)(sizeof header + size));
    if (!frame) return MR_OK;
    mr_bytes body = {frame + sizeof header, size};
    MR_TRY(mr_frame_unpack(connection->handler->incoming, body, message, err));
    evbuffer_drain(input, sizeof header + size);
    return MR_OK;
}

static void deliver(struct bufferevent *stream, void *self) {
    mr_connection *connection = self;
    mr_error err;
    mr_status status = MR_OK;
    connection->delivering = true;
    for (void *message; connection->stream; mr_message_free(message)) {
        status = take_message(connection, &message, &err);
        if (!message) break;
        connection->handler->received(connection->owner, message);
    }
    connection->delivering = false;
    if (!connection->stream)
        free(connection);
    else if (status != MR_OK)
        report_closed(connection, &err);
}

static void notice_end(struct bufferevent *stream, short events, void *self) {
    /* The other side's last words may still be unread. Reading will come to the end too. */
    if (events & BEV_EVENT_WRITING) return;
    mr_error why;
    mr_error_set(&why, MR_CLOSED, "the connection was closed");
    report_closed(self, &why);
}

mr_connection *mr_connection_new(mr_loop *loop, int fd, const mr_connection_handler *handler,
                                 void *owner) {
    mr_connection *connection = MR_NEW(mr_connection);
    evutil_make_socket_nonblocking(fd);
    *connection = (mr_connection){bufferevent_socket_new(loop->base, fd, 0), handler, owner, false};
    bufferevent_setcb(connection->stream, deliver, NULL, notice_end, connection);
    bufferevent_enable(connection->stream, EV_READ);
    return connection;
}

void mr_connection_send(mr_connection *connection, const void *message) {
    mr_buffer frame = {0};
    mr_frame_pack(message, &frame);
    bufferevent_write(connection->stream, frame.data, frame.size);
    mr_buffer_free(&frame);
}

void mr_connection_free(mr_connection *connection) {
    if (!connection) return;
    int fd = bufferevent_getfd(connection->stream);
    struct evbuffer *output = bufferevent_get_output(connection->stream);
    evbuffer_unfreeze(output, true);
    evbuffer_write(output, fd);
    bufferevent_disable(connection->stream, EV_READ | EV_WRITE);
    bufferevent_free(connection->stream);
    close(fd);
    connection->stream = NULL;
    if (!connection->delivering) free(connection);
}
