/* TCP sockets, all non-blocking. An address is HOST:PORT, with an IPv6 host in brackets. */
#pragma once

#include "rpc/secret.h"

#include <netdb.h>

typedef struct {
    char host[256], port[8]; /* Either may be empty. */
} mr_endpoint;

/* Whether an address is TCP's rather than a Unix socket's. */
bool mr_is_tcp(const char *address);
/* Accepts HOST, HOST:PORT and :PORT. */
mr_status mr_endpoint_parse(const char *address, mr_endpoint *out, mr_error *err);
/* The caller frees it. */
char *mr_endpoint_text(const mr_endpoint *endpoint);
/* A socket's two ends, in numbers. */
mr_endpoint mr_tcp_near_end(int fd);
mr_endpoint mr_tcp_far_end(int fd);
bool mr_endpoint_is_loopback(const mr_endpoint *numeric);
bool mr_endpoint_is_wildcard(const mr_endpoint *numeric);

/* An empty host is every address, and an empty port or 0 is any that is free. */
mr_status mr_tcp_listen(const mr_endpoint *at, int *fd, mr_error *err);
/* Returns -1 with errno set if no connection is waiting. */
int mr_tcp_accept(int listener);

/* Connects to each of the host's addresses in turn, until one has proven that it holds the secret.
 * Fails with MR_CLOSED if none answers. */
mr_status mr_tcp_dial(const mr_endpoint *to, const mr_secret *secret, mr_link *out, mr_error *err);
/* Leaves the waiting and the handshake to the caller. Each `turn` takes the host's next address. */
mr_status mr_tcp_start_dialling(const mr_endpoint *to, uint32_t turn, const mr_secret *secret,
                                mr_link *out, mr_error *err);

/* Makes the connection fail when the other machine has acknowledged nothing for so long. While
 * nothing is sent, it is probed. The process there need not read. */
void mr_tcp_limit_silence(int fd, uint64_t limit_ms);
