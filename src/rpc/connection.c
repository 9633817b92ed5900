#include "rpc/connection.h"

#include "base/bytes.h"
#include "base/memory.h"

#include <stdlib.h>
#include <sys/queue.h>

/* A whole TLS record fits in one read, so nothing is left where epoll cannot see it. */
enum { READ_SIZE = 16 * MR_KIB };

struct mr_frames {
    mr_buffer bytes;
    size_t holders;
};

typedef struct queued {
    mr_frames *frames;
    size_t sent;
    TAILQ_ENTRY(queued) link;
} queued;

struct mr_connection {
    mr_link link; /* Closed once it has been freed from inside `received`. */
    const mr_connection_handler *handler;
    void *owner;
    struct event *readable, *writable;
    mr_buffer input; /* Freed when empty: most connections are idle. */
    TAILQ_HEAD(queue, queued) output;
    bool delivering, was_idle;
};

mr_frames *mr_frames_of(const void *message) {
    mr_frames *frames = MR_NEW(mr_frames);
    frames->holders = 1;
    mr_frame_pack(message, &frames->bytes);
    return frames;
}

void mr_frames_release(mr_frames *frames) {
    if (!frames || --frames->holders > 0) return;
    mr_buffer_free(&frames->bytes);
    free(frames);
}

/* The next turn tries to write without asking epoll first, since there is nearly always room. */
static void enqueue(mr_connection *connection, mr_frames *frames) {
    if (TAILQ_EMPTY(&connection->output)) mr_loop_await(connection->writable, -1, 0, 0);
    queued *last = MR_NEW(queued);
    last->frames = frames;
    TAILQ_INSERT_TAIL(&connection->output, last, link);
}

static void dequeue(mr_connection *connection, queued *first) {
    TAILQ_REMOVE(&connection->output, first, link);
    mr_frames_release(first->frames);
    free(first);
}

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

/* It reads even when the time is up, since this process may be the one that was not listening. */
static mr_status receive(mr_connection *connection, bool is_overdue, mr_error *err) {
    mr_buffer *input = &connection->input;
    size_t got;
    MR_TRY(
        mr_link_read(&connection->link, mr_buffer_reserve(input, READ_SIZE), READ_SIZE, &got, err));
    connection->was_idle = is_overdue && got == 0;
    if (connection->was_idle) return mr_error_set(err, MR_CLOSED, "the connection was idle");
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
    for (queued *first = TAILQ_FIRST(&connection->output), *next; first; first = next) {
        next = TAILQ_NEXT(first, link);
        dequeue(connection, first);
    }
    free(connection);
}

static void deliver(int fd, short events, void *self) {
    mr_connection *connection = self;
    mr_error err;
    connection->delivering = true;
    mr_status status = receive(connection, !(events & EV_READ), &err);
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
    mr_error ignored;
    for (queued *first = TAILQ_FIRST(&connection->output), *next; first; first = next) {
        mr_bytes all = mr_buffer_bytes(&first->frames->bytes);
        mr_bytes rest = mr_bytes_after(all, first->sent);
        if (mr_link_write(&connection->link, &rest, &ignored) == MR_OK && rest.size > 0) {
            first->sent = all.size - rest.size;
            mr_loop_await(connection->writable, connection->link.fd, EV_WRITE, UINT64_MAX);
            return;
        }
        next = TAILQ_NEXT(first, link);
        dequeue(connection, first);
    }
}

mr_connection *mr_connection_new(mr_loop *loop, mr_link link, const mr_connection_handler *handler,
                                 void *owner) {
    mr_connection *connection = MR_NEW(mr_connection);
    evutil_make_socket_nonblocking(link.fd);
    *connection =
        (mr_connection){link, handler, owner,
                        event_new(loop->base, link.fd, EV_READ | EV_PERSIST, deliver, connection),
                        evtimer_new(loop->base, flush, connection)};
    TAILQ_INIT(&connection->output);
    event_add(connection->readable, NULL);
    return connection;
}

void mr_connection_limit_idleness(mr_connection *connection, uint64_t limit_ms) {
    if (limit_ms)
        event_add(connection->readable, &(struct timeval){(time_t)(limit_ms / 1000)});
    else
        event_remove_timer(connection->readable);
}

bool mr_connection_was_idle(const mr_connection *connection) {
    return connection->was_idle;
}

void mr_connection_expect(mr_connection *connection) {
    event_active(connection->readable, EV_READ, 0);
}

void mr_connection_send(mr_connection *connection, const void *message) {
    queued *last = TAILQ_LAST(&connection->output, queue);
    if (last && last->frames->holders == 1)
        mr_frame_pack(message, &last->frames->bytes);
    else
        enqueue(connection, mr_frames_of(message));
}

void mr_connection_send_shared(mr_connection *connection, mr_frames *frames) {
    frames->holders++;
    enqueue(connection, frames);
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
