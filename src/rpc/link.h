/* One end of a stream socket, plain or under TLS. Each call either does what it can without
 * waiting, or waits and fails when the other end makes no progress for `patience_ms`. */
#pragma once

#include "base/error.h"

#include <millrace.h>

typedef struct {
    int fd;
    struct ssl_st *tls;   /* Owned. NULL on a Unix socket. */
    uint64_t patience_ms; /* 0 for no limit. */
    short awaits;         /* POLLIN or POLLOUT, after a call that could not go on. */
} mr_link;

/* These never wait on a non-blocking socket, and fail with MR_CLOSED if the other end is gone. A
 * handshake that fails otherwise was with someone who does not hold the secret. */
mr_status mr_link_handshake(mr_link *link, bool *done, mr_error *err);
mr_status mr_link_read(mr_link *link, void *into, size_t size, size_t *got, mr_error *err);
/* Takes what it has written off `bytes`. The rest must be the start of the next write. */
mr_status mr_link_write(mr_link *link, mr_bytes *bytes, mr_error *err);

/* Waits until the last call could go on. Silence is MR_CLOSED. */
mr_status mr_link_wait(mr_link *link, mr_error *err);
mr_status mr_link_read_all(mr_link *link, void *into, size_t size, mr_error *err);
mr_status mr_link_write_all(mr_link *link, mr_bytes bytes, mr_error *err);

/* Sends nothing, so a process can close its copy of a link that its child goes on using. */
void mr_link_close(mr_link *link);
