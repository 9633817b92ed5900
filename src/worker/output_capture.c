#include "worker/output_capture.h"

#include "base/file.h"
#include "base/folder.h"
#include "base/footer.h"
#include "base/memory.h"
#include "base/units.h"
#include "runtime/code.h"

#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    READ_SIZE = 64 * MR_KIB, /* All that a pipe holds. */
    TAIL_SIZE = 4 * MR_KIB,
    RETRY_MS = 50,
};

struct mr_capture {
    int pipe;
    struct event *event;
    mr_buffer unsaid;
    char *log_folder, *log_path; /* NULL between attempts. */

    uint64_t logged;
    mr_buffer tail; /* Of what the log has no room for. */
};

/* A log is only a help, so nothing fails for want of it. It is not kept open, since descriptors
 * are what limits a worker's slots. */
static void append_to_log(mr_capture *capture, mr_bytes text) {
    mr_file log;
    mr_error ignored;
    if (mr_file_open(&log, capture->log_path, O_WRONLY | O_CREAT | O_APPEND, &ignored) == MR_OK)
        mr_file_write(&log, text, &ignored);
    mr_file_close(&log);
}

static void keep(mr_capture *capture, mr_bytes text) {
    mr_error ignored;
    if (capture->logged == 0) mr_make_folder(capture->log_folder, &ignored);
    if (capture->logged < MR_MAX_LOG_SIZE) {
        append_to_log(capture, text);
    } else {
        mr_buffer_append(&capture->tail, text);
        mr_buffer_consume(&capture->tail,
                          capture->tail.size - MR_MIN(capture->tail.size, (size_t)TAIL_SIZE));
    }
    capture->logged += text.size;
}

/* Returns false once every writer has gone. */
static bool listen_once(mr_capture *capture) {
    char *room = mr_buffer_reserve(&capture->unsaid, READ_SIZE);
    ssize_t size = read(capture->pipe, room, READ_SIZE);
    if (size > 0 && capture->log_path) keep(capture, (mr_bytes){room, (size_t)size});
    if (size > 0 && capture->unsaid.size < MR_MAX_LOG_SIZE) capture->unsaid.size += (size_t)size;
    return size != 0;
}

/* Lines stay whole, unless they are long or `is_last`. Returns false if it would have to wait. */
static bool pass_on(mr_capture *capture, bool is_last, int patience_ms) {
    while (capture->unsaid.size > 0) {
        size_t size = MR_MIN(capture->unsaid.size, (size_t)PIPE_BUF);
        const char *line_end = memrchr(capture->unsaid.data, '\n', size);
        if (line_end) size = (size_t)(line_end + 1 - capture->unsaid.data);
        if (!line_end && size < PIPE_BUF && !is_last) break;
        if (poll(&(struct pollfd){STDERR_FILENO, POLLOUT}, 1, patience_ms) == 0) return false;
        mr_footer_make_way();
        ssize_t written = write(STDERR_FILENO, capture->unsaid.data, size);
        mr_buffer_consume(&capture->unsaid, written > 0 ? (size_t)written : size);
    }
    return true;
}

static void tend(int fd, short what, void *owner) {
    mr_capture *capture = owner;
    bool is_open = !(what & EV_READ) || listen_once(capture);
    if (!pass_on(capture, !capture->log_path, 0))
        mr_loop_await(capture->event, -1, 0, mr_now_ms() + RETRY_MS);
    else if (is_open)
        mr_loop_await(capture->event, capture->pipe, EV_READ, UINT64_MAX);
}

mr_status mr_capture_new(mr_loop *loop, mr_capture **out, int *input, mr_error *err) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) return mr_error_errno(err, "make a pipe");
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    mr_capture *capture = *out = MR_NEW(mr_capture);
    capture->pipe = ends[0];
    capture->event = mr_allocated(event_new(loop->base, -1, 0, tend, capture));
    tend(-1, 0, capture);
    *input = ends[1];
    return MR_OK;
}

void mr_capture_begin(mr_capture *capture, const mr_job *job, const mr_report *attempt) {
    if (!capture || !mr_code_prints_in_process(job) || !*job->log_folder) return;
    capture->log_folder = mr_path_from(job->working_folder, job->log_folder);
    capture->log_path =
        mr_log_path_in(capture->log_folder, attempt->phase, attempt->task, attempt->attempt);
}

void mr_capture_end(mr_capture *capture) {
    if (!capture) return;
    listen_once(capture);
    if (capture->tail.size > 0) {
        append_to_log(capture, mr_str(MR_LOG_GAP));
        append_to_log(capture, mr_buffer_bytes(&capture->tail));
    }
    free(capture->log_folder);
    free(capture->log_path);
    capture->log_folder = capture->log_path = NULL;
    capture->logged = capture->tail.size = 0;
    tend(-1, 0, capture);
}

void mr_capture_free(mr_capture *capture) {
    if (!capture) return;
    mr_capture_end(capture);
    pass_on(capture, true, MR_HEARTBEAT_MS);
    event_free(capture->event);
    close(capture->pipe);
    mr_buffer_free(&capture->unsaid);
    mr_buffer_free(&capture->tail);
    free(capture);
}
