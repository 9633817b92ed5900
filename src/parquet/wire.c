#include "parquet/wire.h"

#include <errno.h>
#include <sys/socket.h>

static mr_status gone(mr_error *err) {
    return mr_error_set(err, MR_CLOSED, "the other end of the Parquet companion's socket is gone");
}

static mr_status send_all(int socket, mr_bytes head, mr_bytes body, mr_error *err) {
    while (head.size + body.size > 0) {
        struct iovec pieces[] = {{(char *)head.data, head.size}, {(char *)body.data, body.size}};
        const struct msghdr message = {.msg_iov = pieces, .msg_iovlen = MR_COUNT(pieces)};
        const ssize_t sent = sendmsg(socket, &message, MSG_NOSIGNAL);
        if (sent < 0 && errno == EINTR) continue;
        if (sent < 0) return gone(err);
        const size_t of_head = MR_MIN((size_t)sent, head.size);
        head = mr_bytes_after(head, of_head);
        if ((size_t)sent > of_head) body = mr_bytes_after(body, (size_t)sent - of_head);
    }
    return MR_OK;
}

mr_status mr_parquet_send(int socket, mr_parquet_kind kind, uint32_t handle, mr_bytes payload,
                          mr_error *err) {
    const mr_parquet_frame frame = {.kind = kind, .handle = handle, .size = payload.size};
    return send_all(socket, (mr_bytes){(const char *)&frame, sizeof frame}, payload, err);
}

mr_status mr_parquet_answer(int socket, mr_bytes payload, const mr_error *failure, mr_error *err) {
    if (!failure) return mr_parquet_send(socket, MR_PARQUET_DONE, 0, payload, err);
    return mr_parquet_send(socket, MR_PARQUET_FAILED, failure->code, mr_str(failure->message), err);
}

mr_status mr_parquet_receive(int socket, void *into, size_t size, mr_error *err) {
    for (size_t done = 0; done < size;) {
        const ssize_t got = recv(socket, (char *)into + done, size - done, MSG_WAITALL);
        if (got < 0 && errno == EINTR) continue;
        if (got <= 0) return gone(err);
        done += (size_t)got;
    }
    return MR_OK;
}

mr_status mr_parquet_receive_payload(int socket, const mr_parquet_frame *frame, mr_buffer *out,
                                     mr_error *err) {
    out->size = 0;
    MR_TRY(mr_parquet_receive(socket, mr_buffer_reserve(out, frame->size), frame->size, err));
    out->size = frame->size;
    return MR_OK;
}

mr_status mr_parquet_failure(const mr_parquet_frame *frame, mr_bytes payload, mr_error *err) {
    const mr_status code = frame->handle == MR_OK ? MR_FAILED : (mr_status)frame->handle;
    return mr_error_set(err, code, "%.*s", (int)payload.size, payload.data);
}
