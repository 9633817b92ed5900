#include "rpc/link.h"
#include "base/bytes.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static mr_status closed(int number, mr_error *err) {
    return mr_error_set(err, MR_CLOSED, "%s",
                        number ? strerror(number) : "the connection was closed");
}

static mr_status plain_outcome(mr_link *link, ssize_t result, short awaits, mr_error *err) {
    if (result == 0) return closed(0, err);
    link->awaits = awaits;
    return result > 0 || errno == EAGAIN || errno == EINTR ? MR_OK : closed(errno, err);
}

/* OpenSSL explains a failure through errno and its own queue, so both must start clean. */
static SSL *begin_tls_call(const mr_link *link) {
    ERR_clear_error();
    errno = 0;
    return link->tls;
}

static mr_status tls_outcome(mr_link *link, int result, mr_error *err) {
    int number = errno, kind = SSL_get_error(link->tls, result);
    link->awaits = kind == SSL_ERROR_WANT_WRITE ? POLLOUT : POLLIN;
    if (kind == SSL_ERROR_NONE || kind == SSL_ERROR_WANT_READ || kind == SSL_ERROR_WANT_WRITE)
        return MR_OK;
    if (kind != SSL_ERROR_SSL) return closed(kind == SSL_ERROR_SYSCALL ? number : 0, err);
    const char *reason = ERR_reason_error_string(ERR_peek_error());
    return mr_error_set(err, SSL_is_init_finished(link->tls) ? MR_CLOSED : MR_FAILED, "TLS: %s",
                        reason ? reason : "failed");
}

mr_status mr_link_handshake(mr_link *link, bool *done, mr_error *err) {
    int result = SSL_do_handshake(begin_tls_call(link));
    *done = result == 1;
    MR_TRY(tls_outcome(link, result, err));
    /* A shared key counts as a resumed session. Anything else proves nothing. */
    if (*done && !SSL_session_reused(link->tls))
        return mr_error_set(err, MR_FAILED, "TLS: no shared key was used");
    return MR_OK;
}

mr_status mr_link_read(mr_link *link, void *into, size_t size, size_t *got, mr_error *err) {
    *got = 0;
    if (link->tls)
        return tls_outcome(link, SSL_read_ex(begin_tls_call(link), into, size, got), err);
    ssize_t result = recv(link->fd, into, size, 0);
    *got = (size_t)MR_MAX(result, 0);
    return plain_outcome(link, result, POLLIN, err);
}

static mr_status write_once(mr_link *link, mr_bytes bytes, size_t *sent, mr_error *err) {
    *sent = 0;
    if (link->tls)
        return tls_outcome(link, SSL_write_ex(begin_tls_call(link), bytes.data, bytes.size, sent),
                           err);
    ssize_t result = send(link->fd, bytes.data, bytes.size, MSG_NOSIGNAL);
    *sent = (size_t)MR_MAX(result, 0);
    return plain_outcome(link, result, POLLOUT, err);
}

mr_status mr_link_write(mr_link *link, mr_bytes *bytes, mr_error *err) {
    for (size_t sent = 1; bytes->size > 0 && sent > 0; *bytes = mr_bytes_after(*bytes, sent))
        MR_TRY(write_once(link, *bytes, &sent, err));
    return MR_OK;
}

mr_status mr_link_wait(mr_link *link, mr_error *err) {
    struct pollfd wanted = {link->fd, link->awaits};
    if (poll(&wanted, 1, link->patience_ms ? (int)link->patience_ms : -1) != 0) return MR_OK;
    return mr_error_set(err, MR_CLOSED, "no answer for %g s", (double)link->patience_ms / 1000);
}

mr_status mr_link_read_all(mr_link *link, void *into, size_t size, mr_error *err) {
    for (size_t done = 0, got; done < size; done += got) {
        MR_TRY(mr_link_read(link, (char *)into + done, size - done, &got, err));
        if (got == 0) MR_TRY(mr_link_wait(link, err));
    }
    return MR_OK;
}

mr_status mr_link_write_all(mr_link *link, mr_bytes bytes, mr_error *err) {
    for (;;) {
        MR_TRY(mr_link_write(link, &bytes, err));
        if (bytes.size == 0) return MR_OK;
        MR_TRY(mr_link_wait(link, err));
    }
}

void mr_link_close(mr_link *link) {
    if (link->tls) SSL_free(link->tls);
    if (link->fd >= 0) close(link->fd);
    *link = (mr_link){.fd = -1};
}
