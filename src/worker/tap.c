#include "worker/tap.h"

#include "base/file.h"
#include "base/folder.h"
#include "base/footer.h"
#include "base/memory.h"
#include "base/units.h"

#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    READ_SIZE = 64 * MR_KIB, /* All that a pipe holds. */
    TAIL_SIZE = 4 * MR_KIB,
    RETRY_MS = 50,
};

struct mr_tap {
    int pipe;
    struct event *event;
    mr_buffer unsaid;
    char *log_folder, *log_path; /* NULL between attempts. */

    uint64_t logged;
    mr_buffer tail; /* Of what the log has no room for. */
};

/* A log is only a help, so nothing fails for want of it. It is not kept open, since descriptors
 * are what limits a worker's slots. */
static void append_to_log(mr_tap *tap, mr_bytes text) {
    mr_file log;
    mr_error ignored;
    if (mr_file_open(&log, tap->log_path, O_WRONLY | O_CREAT | O_APPEND, &ignored) == MR_OK)
        mr_file_write(&log, text, &ignored);
    mr_file_close(&log);
}

static void keep(mr_tap *tap, mr_bytes text) {
    mr_error ignored;
    if (tap->logged == 0) mr_make_folder(tap->log_folder, &ignored);
    if (tap->logged < MR_MAX_LOG_SIZE) {
        append_to_log(tap, text);
    } else {
        mr_buffer_append(&tap->tail, text);
        mr_buffer_consume(&tap->tail, tap->tail.size - MR_MIN(tap->tail.size, (size_t)TAIL_SIZE));
    }
    tap->logged += text.size;
}

/* Returns false once every writer has gone. */
static bool listen_once(mr_tap *tap) {
    char *room = mr_buffer_reserve(&tap->unsaid, READ_SIZE);
    ssize_t size = read(tap->pipe, room, READ_SIZE);
    if (size > 0 && tap->log_path) keep(tap, (mr_bytes){room, (size_t)size});
    if (size > 0 && tap->unsaid.size < MR_MAX_LOG_SIZE) tap->unsaid.size += (size_t)size;
    return size != 0;
}

/* Lines stay whole, unless they are long or `is_last`. Returns false if it would have to wait. */
static bool pass_on(mr_tap *tap, bool is_last, int patience_ms) {
    while (tap->unsaid.size > 0) {
        size_t size = MR_MIN(tap->unsaid.size, (size_t)PIPE_BUF);
        const char *line_end = memrchr(tap->unsaid.data, '\n', size);
        if (line_end) size = (size_t)(line_end + 1 - tap->unsaid.data);
        if (!line_end && size < PIPE_BUF && !is_last) break;
        if (poll(&(struct pollfd){STDERR_FILENO, POLLOUT}, 1, patience_ms) == 0) return false;
        mr_footer_make_way();
        ssize_t written = write(STDERR_FILENO, tap->unsaid.data, size);
        mr_buffer_consume(&tap->unsaid, written > 0 ? (size_t)written : size);
    }
    return true;
}

static void tend(int fd, short what, void *owner) {
    mr_tap *tap = owner;
    bool is_open = !(what & EV_READ) || listen_once(tap);
    if (!pass_on(tap, !tap->log_path, 0))
        mr_loop_await(tap->event, -1, 0, mr_now_ms() + RETRY_MS);
    else if (is_open)
        mr_loop_await(tap->event, tap->pipe, EV_READ, UINT64_MAX);
}

mr_status mr_tap_new(mr_loop *loop, mr_tap **out, int *input, mr_error *err) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) return mr_error_errno(err, "make a pipe");
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    mr_tap *tap = *out = MR_NEW(mr_tap);
    tap->pipe = ends[0];
    tap->event = mr_allocated(event_new(loop->base, -1, 0, tend, tap));
    tend(-1, 0, tap);
    *input = ends[1];
    return MR_OK;
}

void mr_tap_begin(mr_tap *tap, const mr_job *job, const mr_report *attempt) {
    if (!tap || !*job->plugin) return;
    tap->log_folder = mr_path_from(job->working_folder, job->log_folder);
    tap->log_path =
        mr_log_path_in(tap->log_folder, attempt->phase, attempt->task, attempt->attempt);
}

void mr_tap_end(mr_tap *tap) {
    if (!tap) return;
    listen_once(tap);
    if (tap->tail.size > 0) {
        append_to_log(tap, mr_str(MR_LOG_GAP));
        append_to_log(tap, mr_buffer_bytes(&tap->tail));
    }
    free(tap->log_folder);
    free(tap->log_path);
    tap->log_folder = tap->log_path = NULL;
    tap->logged = tap->tail.size = 0;
    tend(-1, 0, tap);
}

void mr_tap_free(mr_tap *tap) {
    if (!tap) return;
    mr_tap_end(tap);
    pass_on(tap, true, MR_HEARTBEAT_MS);
    event_free(tap->event);
    close(tap->pipe);
    mr_buffer_free(&tap->unsaid);
    mr_buffer_free(&tap->tail);
    free(tap);
}
