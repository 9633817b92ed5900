#include "rpc/tcp.h"

#include "base/bytes.h"
#include "base/memory.h"
#include "base/units.h"

#include <errno.h>
#include <inttypes.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { FLAGS = SOCK_CLOEXEC | SOCK_NONBLOCK, DIAL_PATIENCE_MS = 4000 };

bool mr_is_tcp(const char *address) {
    return !mr_bytes_start_with(mr_str(address), mr_str("unix:"));
}

mr_status mr_endpoint_parse(const char *address, mr_endpoint *out, mr_error *err) {
    bool bracketed = *address == '[';
    const char *host = address + bracketed;
    size_t length = strcspn(host, bracketed ? "]" : ":");
    const char *rest = host + length + (bracketed && host[length]);
    uint64_t port = 0;
    if (length >= sizeof out->host || memchr(host, '/', length) || (bracketed && !host[length]) ||
        (*rest && (*rest != ':' || mr_parse_count(rest + 1, 0, UINT16_MAX, &port, err) != MR_OK)))
        return mr_error_set(err, MR_USAGE,
                            "the address %s is not HOST:PORT, [IPV6]:PORT or unix:PATH", address);
    *out = (mr_endpoint){0};
    memcpy(out->host, host, length);
    if (*rest) snprintf(out->port, sizeof out->port, "%u", (uint16_t)port);
    return MR_OK;
}

char *mr_endpoint_text(const mr_endpoint *endpoint) {
    return mr_sprintf(strchr(endpoint->host, ':') ? "[%s]:%s" : "%s:%s", endpoint->host,
                      endpoint->port);
}

static mr_endpoint describe_end(int fd, bool is_far) {
    static const char MAPPED[] = "::ffff:"; /* IPv4, as a socket for both kinds shows it. */
    struct sockaddr_storage storage;
    struct sockaddr *name = (struct sockaddr *)&storage;
    socklen_t size = sizeof storage;
    mr_endpoint end = {0};
    if ((is_far ? getpeername(fd, name, &size) : getsockname(fd, name, &size)) == 0)
        getnameinfo(name, size, end.host, sizeof end.host, end.port, sizeof end.port,
                    NI_NUMERICHOST | NI_NUMERICSERV);
    if (mr_bytes_start_with(mr_str(end.host), mr_str(MAPPED)))
        memmove(end.host, end.host + strlen(MAPPED), sizeof end.host - strlen(MAPPED));
    return end;
}

mr_endpoint mr_tcp_near_end(int fd) {
    return describe_end(fd, false);
}

mr_endpoint mr_tcp_far_end(int fd) {
    return describe_end(fd, true);
}

bool mr_endpoint_is_loopback(const mr_endpoint *numeric) {
    return strncmp(numeric->host, "127.", strlen("127.")) == 0 || strcmp(numeric->host, "::1") == 0;
}

bool mr_endpoint_is_wildcard(const mr_endpoint *numeric) {
    return strcmp(numeric->host, "0.0.0.0") == 0 || strcmp(numeric->host, "::") == 0;
}

static void set_option(int fd, int level, int name, int value) {
    setsockopt(fd, level, name, &value, sizeof value);
}

/* A name server that does not answer may be part of an outage that will pass. */
static mr_status resolve(const char *host, const char *port, struct addrinfo **out, mr_error *err) {
    struct addrinfo hints = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    int code = getaddrinfo(host, *port ? port : "0", &hints, out);
    if (code == 0) return MR_OK;
    return mr_error_set(err, code == EAI_AGAIN ? MR_CLOSED : MR_FAILED,
                        "cannot find the host %s: %s", host, gai_strerror(code));
}

static mr_status listen_on(const char *host, const char *port, int *fd, mr_error *err) {
    struct addrinfo *found;
    MR_TRY(resolve(host, port, &found, err));
    *fd = socket(found->ai_family, SOCK_STREAM | FLAGS, 0);
    set_option(*fd, SOL_SOCKET, SO_REUSEADDR, true); /* For a coordinator that is restarted. */
    if (found->ai_family == AF_INET6) set_option(*fd, IPPROTO_IPV6, IPV6_V6ONLY, false);
    mr_status status = MR_OK;
    if (*fd < 0 || bind(*fd, found->ai_addr, found->ai_addrlen) != 0 ||
        listen(*fd, SOMAXCONN) != 0) {
        status = mr_error_errno(err, "cannot listen on %s, port %s", host, *port ? port : "0");
        if (*fd >= 0) close(*fd);
    }
    freeaddrinfo(found);
    return status;
}

mr_status mr_tcp_listen(const mr_endpoint *at, int *fd, mr_error *err) {
    if (*at->host) return listen_on(at->host, at->port, fd, err);
    if (listen_on("::", at->port, fd, err) == MR_OK) return MR_OK;
    return listen_on("0.0.0.0", at->port, fd, err); /* Some clusters have IPv6 turned off. */
}

int mr_tcp_accept(int listener) {
    int fd = accept4(listener, NULL, NULL, FLAGS);
    if (fd >= 0) set_option(fd, IPPROTO_TCP, TCP_NODELAY, true);
    return fd;
}

static mr_status start_call(const struct addrinfo *to, const mr_secret *secret, mr_link *out,
                            mr_error *err) {
    int fd = socket(to->ai_family, SOCK_STREAM | FLAGS, 0);
    if (fd < 0) return mr_error_errno(err, "make a socket");
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, true);
    if (connect(fd, to->ai_addr, to->ai_addrlen) != 0 && errno != EINPROGRESS) {
        mr_error_set(err, MR_CLOSED, "%s", strerror(errno));
        close(fd);
        return MR_CLOSED;
    }
    *out = mr_secret_call(secret, fd);
    return MR_OK;
}

mr_status mr_tcp_start_dialling(const mr_endpoint *to, uint32_t turn, const mr_secret *secret,
                                mr_link *out, mr_error *err) {
    struct addrinfo *found;
    if (resolve(to->host, to->port, &found, err) != MR_OK) return err->code = MR_CLOSED;
    const struct addrinfo *chosen = found;
    while (turn-- > 0) chosen = chosen->ai_next ? chosen->ai_next : found;
    mr_status status = start_call(chosen, secret, out, err);
    freeaddrinfo(found);
    return status;
}

static mr_status call(const struct addrinfo *to, const mr_secret *secret, mr_link *out,
                      mr_error *err) {
    MR_TRY(start_call(to, secret, out, err));
    out->patience_ms = DIAL_PATIENCE_MS;
    bool done = false;
    while (mr_link_handshake(out, &done, err) == MR_OK) {
        if (done) return MR_OK;
        if (mr_link_wait(out, err) != MR_OK) break;
    }
    mr_link_close(out);
    if (err->code == MR_CLOSED) return MR_CLOSED;
    return mr_wrap(err, "the secret is not the same on both sides, or that is not millrace");
}

mr_status mr_tcp_dial(const mr_endpoint *to, const mr_secret *secret, mr_link *out, mr_error *err) {
    struct addrinfo *found;
    MR_TRY(resolve(*to->host ? to->host : "localhost", to->port, &found, err));
    mr_status status = MR_CLOSED;
    for (const struct addrinfo *each = found; each && status != MR_OK; each = each->ai_next) {
        mr_error latest;
        mr_status outcome = call(each, secret, out, &latest);
        if (outcome != MR_OK && status == MR_CLOSED)
            *err = latest; /* A refusal says more than silence. */
        if (outcome == MR_OK || status == MR_CLOSED) status = outcome;
    }
    freeaddrinfo(found);
    if (status == MR_OK) return MR_OK;
    char *address = mr_endpoint_text(to);
    mr_wrap(err, "cannot reach %s", address);
    free(address);
    return status;
}

void mr_tcp_limit_silence(int fd, uint64_t limit_ms) {
    enum { PROBE_SECONDS = 2 };
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, PROBE_SECONDS);
    set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, PROBE_SECONDS);
    set_option(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, (int)limit_ms);
}
