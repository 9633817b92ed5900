/* A page that is up to date asks for `feed?from=N&wait`, which is answered at the next tick or when
 * the job ends. So every tab hears of the end, even one whose timers the browser has slowed. */
#include "watch/page_server.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/process.h"
#include "base/units.h"
#include "coordinator/job_folder.h"
#include "rpc/tcp.h"
#include "watch/page.h"

#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <inttypes.h>
#include <limits.h>
#include <openssl/crypto.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    FEED_SIZE = 256 * MR_KIB, /* Of history, in one reply. */
    TICK_MS = 1000,
    LINGER_MS = 2 * TICK_MS,
    IDLE_SECONDS = 30,
    MAX_HEADERS_SIZE = 64 * MR_KIB, /* Cookies of other servers on loopback come along. */
    HTTP_FORBIDDEN = 403,
};

typedef struct {
    struct evhttp_request *request;
    uint64_t from;
} feed_request;

typedef struct {
    struct event_base *base;
    char prefix[sizeof "/0123456789abcdef0123456789abcdef/"];
    char state_folder[PATH_MAX]; /* Empty while the job is being planned. */
    uint64_t fed_ms;             /* When a page last asked for the feed; 0 if none has. */
    uint64_t open_pages;         /* Those that have begun to read it, and not had its end. */
    feed_request *waiting;
    size_t waiting_count;
    bool is_over;
    mr_limit limit; /* Its cause is NULL until the job has ended. */
} site;

/* Another site can make its own name resolve to loopback, but not change this header. Any port will
 * do, since `ssh -L` may forward from another. */
static bool is_addressed_to_loopback(struct evhttp_request *request) {
    const char *host = evhttp_find_header(evhttp_request_get_input_headers(request), "Host");
    mr_endpoint named;
    mr_error ignored;
    return host && mr_endpoint_parse(host, &named, &ignored) == MR_OK &&
           (strcmp(named.host, "127.0.0.1") == 0 || strcmp(named.host, "::1") == 0 ||
            strcasecmp(named.host, "localhost") == 0);
}

static void reply(struct evhttp_request *request, const char *type, const mr_buffer *body) {
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    evhttp_add_header(headers, "Content-Type", type);
    evhttp_add_header(headers, "Cache-Control", "no-store");
    evhttp_add_header(headers, "Referrer-Policy", "no-referrer");
    evhttp_add_header(headers, "X-Content-Type-Options", "nosniff");
    evhttp_add_header(headers, "X-Frame-Options", "DENY");
    if (evhttp_request_get_command(request) == EVHTTP_REQ_GET)
        evbuffer_add(evhttp_request_get_output_buffer(request), body->data, body->size);
    evhttp_send_reply(request, HTTP_OK, "OK", NULL);
}

static mr_status write_feed(site *self, uint64_t from, mr_buffer *out, bool *is_last,
                            mr_error *err) {
    mr_job_view view = {0};
    /* Not by the lock, which changes hands between the rounds of a chain. */
    if (*self->state_folder && mr_job_folder_use(self->state_folder) != MR_FOLDER_PLANNING &&
        mr_job_status_read(self->state_folder, &view.status, err) != MR_OK) {
        mr_message_free(view.status);
        view.status = NULL;
    }
    bool has_ended = view.status && view.status->state != MR__JOB_STATE__RUNNING;
    view.alive = !has_ended;
    mr_status status = has_ended && !self->limit.cause
                           ? mr_limit_find(self->state_folder, &view, &self->limit, err)
                           : MR_OK;

    uint64_t until = from + FEED_SIZE;
    if (status == MR_OK)
        status = mr_page_feed(self->state_folder, &view, has_ended ? &self->limit : NULL, &from,
                              until, out, err);
    *is_last = has_ended && from < until;
    mr_message_free(view.status);
    return status;
}

static void close_page(struct evhttp_request *request, void *owner) {
    site *self = owner;
    if (self->open_pages > 0) self->open_pages--;
    if (self->is_over && self->open_pages == 0) event_base_loopexit(self->base, NULL);
}

static void send_feed(site *self, feed_request asked) {
    mr_buffer body = {0};
    mr_error err;
    bool is_last;
    if (write_feed(self, asked.from, &body, &is_last, &err) == MR_OK) {
        if (is_last) evhttp_request_set_on_complete_cb(asked.request, close_page, self);
        reply(asked.request, "application/json", &body);
    } else {
        evhttp_send_error(asked.request, HTTP_INTERNAL, NULL);
    }
    mr_buffer_free(&body);
}

static void feed_the_waiting(int socket, short what, void *owner) {
    site *self = owner;
    for (size_t i = 0; i < self->waiting_count; i++) send_feed(self, self->waiting[i]);
    free(self->waiting);
    self->waiting = NULL;
    self->waiting_count = 0;
}

/* `query` is what follows "from=". */
static void take_feed_request(site *self, struct evhttp_request *request, const char *query) {
    const char *rest = strchrnul(query, '&');
    const bool waits = strcmp(rest, "&wait") == 0;
    char *number = mr_strndup(query, (size_t)(rest - query));
    feed_request asked = {.request = request};
    mr_error err;
    const bool is_valid =
        (waits || !*rest) && mr_parse_count(number, 0, INT64_MAX, &asked.from, &err) == MR_OK;
    free(number);
    if (!is_valid) {
        evhttp_send_error(request, HTTP_NOTFOUND, NULL);
        return;
    }
    self->fed_ms = mr_now_ms();
    if (asked.from == 0 && !waits) self->open_pages++;
    if (waits && !self->is_over)
        MR_PUSH(self->waiting, self->waiting_count, asked);
    else
        send_feed(self, asked);
}

static void answer(struct evhttp_request *request, void *owner) {
    static const char FEED[] = "feed?from=";
    site *self = owner;
    const char *path = evhttp_request_get_uri(request);
    const size_t length = strlen(self->prefix);
    mr_buffer body = {0};
    if (!is_addressed_to_loopback(request) || strlen(path) < length - 1 ||
        CRYPTO_memcmp(path, self->prefix, length - 1) != 0) {
        evhttp_send_error(request, HTTP_FORBIDDEN, "Open the URL that millrace printed");
    } else if (path[length - 1] != '/') {
        evhttp_add_header(evhttp_request_get_output_headers(request), "Location", self->prefix);
        evhttp_send_reply(request, HTTP_MOVETEMP, "Found", NULL);
    } else if (!path[length]) {
        mr_page_begin(&body, false);
        mr_page_end(&body, false);
        reply(request, "text/html; charset=utf-8", &body);
    } else if (strncmp(path + length, FEED, strlen(FEED)) == 0) {
        take_feed_request(self, request, path + length + strlen(FEED));
    } else {
        evhttp_send_error(request, HTTP_NOTFOUND, NULL);
    }
    mr_buffer_free(&body);
}

/* The coordinator names the folder, and later hangs up. */
static void hear_coordinator(int socket, short what, void *owner) {
    site *self = owner;
    if (recv(socket, self->state_folder, sizeof self->state_folder - 1, 0) > 0) {
        event_base_once(self->base, socket, EV_READ, hear_coordinator, self, NULL);
        return;
    }
    self->is_over = true;
    feed_the_waiting(-1, 0, self);
    bool is_watched = self->open_pages > 0 && mr_now_ms() < self->fed_ms + LINGER_MS;
    event_base_loopexit(self->base, &(struct timeval){is_watched ? LINGER_MS / 1000 : 0});
}

static mr_status serve(uint64_t port, int coordinator, mr_error *err) {
    mr_endpoint at = {"127.0.0.1"};
    int listener;
    snprintf(at.port, sizeof at.port, "%u", (uint16_t)port);
    MR_TRY(mr_tcp_listen(&at, &listener, err));
    site self = {mr_allocated(event_base_new())};
    snprintf(self.prefix, sizeof self.prefix, "/%016" PRIx64 "%016" PRIx64 "/", mr_random(),
             mr_random());
    struct evhttp *http = mr_allocated(evhttp_new(self.base));
    evhttp_set_allowed_methods(http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
    evhttp_set_max_headers_size(http, MAX_HEADERS_SIZE);
    evhttp_set_max_body_size(http, 0);
    evhttp_set_timeout(http, IDLE_SECONDS);
    evhttp_set_gencb(http, answer, &self);
    evhttp_accept_socket(http, listener);
    event_base_once(self.base, coordinator, EV_READ, hear_coordinator, &self, NULL);
    struct event *tick =
        mr_allocated(event_new(self.base, -1, EV_PERSIST, feed_the_waiting, &self));
    event_add(tick, &(struct timeval){.tv_sec = TICK_MS / 1000});
    mr_log("status page: http://%s:%s%s", at.host, mr_tcp_near_end(listener).port, self.prefix);
    send(coordinator, "", 1, MSG_NOSIGNAL);
    event_base_dispatch(self.base);
    return MR_OK;
}

/* The child answers with an empty string once it listens, or else with why it cannot. */
mr_status mr_page_server_start(mr_page_server *server, uint64_t port, mr_error *err) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return mr_error_errno(err, "start the status page");
    pid_t pid;
    mr_status status = mr_fork(ends[1], SIGKILL, &pid, err);
    if (pid == 0) {
        prctl(PR_SET_NAME, "millrace-page");
        signal(SIGPIPE, SIG_IGN);
        if (serve(port, ends[1], err) != MR_OK)
            send(ends[1], err->message, strlen(err->message) + 1, MSG_NOSIGNAL);
        mr_child_exit(EXIT_SUCCESS);
    }
    close(ends[1]);
    if (status != MR_OK) {
        close(ends[0]);
        return status;
    }
    *server = (mr_page_server){pid, ends[0]};
    char complaint[sizeof err->message] = "its server died";
    recv(server->socket, complaint, sizeof complaint, 0);
    return *complaint ? mr_error_set(err, MR_FAILED, "the status page: %s", complaint) : MR_OK;
}

void mr_page_server_show(mr_page_server *server, const char *state_folder) {
    if (server->pid) send(server->socket, state_folder, strlen(state_folder), MSG_NOSIGNAL);
}

void mr_page_server_stop(mr_page_server *server) {
    if (!server->pid) return;
    shutdown(server->socket, SHUT_WR);
    poll(&(struct pollfd){server->socket, POLLIN}, 1, 2 * LINGER_MS);
    kill(server->pid, SIGKILL);
    close(server->socket);
    mr_wait(server->pid);
    *server = (mr_page_server){0};
}
