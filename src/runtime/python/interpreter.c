#include "runtime/python/interpreter.h"

#include "base/file.h"
#include "base/folder.h"
#include "base/machine_fault.h"
#include "base/orphans.h"
#include "base/process.h"
#include "base/units.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SOCKET_BUFFER_SIZE = MR_MIB,
    WATCH_INTERVAL_US = 20 * 1000,
    EXIT_PATIENCE_MS = 2000,
    EXIT_POLL_US = 500,
    CANNOT_RUN = 127,
};

#define SERVE "from millrace._serve import main; main(*sys.argv[1:3])"
/* Set on a host that was sent millrace, to the folder of the Python packages that came with it. */
#define SENT_PACKAGES "MILLRACE_SENT_PACKAGES"

/* The package is found as it was by the program that made the step. */
static const char BOOTSTRAP[] = "import sys; sys.path[:] = sys.argv[3:]; " SERVE;
/* Such a host may have its standard library and other packages elsewhere. */
static const char BOOTSTRAP_IF_SENT[] = "import os, sys; "
                                        "sys.path[:] = [os.environ['" SENT_PACKAGES
                                        "'], *sys.argv[3:], *filter(None, sys.path)]; " SERVE;

/* The caller frees *out. */
static mr_status find_python(const mr_python_step *step, char **out, mr_error *err) {
    if (access(step->interpreter, X_OK) == 0) {
        *out = mr_strdup(step->interpreter);
        return MR_OK;
    }
    const int reason = errno;
    char *name = getenv(SENT_PACKAGES) ? mr_sprintf("python%s", step->python_version) : NULL;
    *out = name ? mr_find_program(name) : NULL;
    if (!*out) {
        errno = reason;
        mr_error_errno(err, "cannot run the job's Python, %s", step->interpreter);
        if (name) mr_error_append(err, "; nor is %s on this host's PATH", name);
    }
    free(name);
    return *out ? MR_OK : err->code;
}

static _Noreturn void become_interpreter(char *program, const mr_python_step *step,
                                         const char *path) {
    const char *bootstrap = getenv(SENT_PACKAGES) ? BOOTSTRAP_IF_SENT : BOOTSTRAP;
    char *first[] = {program, "-c", (char *)bootstrap, mr_sprintf("%d", MR_PY_PROTOCOL),
                     (char *)path};
    mr_strings argv = {0};
    for (size_t i = 0; i < MR_COUNT(first); i++) MR_PUSH(argv.items, argv.count, first[i]);
    for (size_t i = 0; i < step->path.count; i++)
        MR_PUSH(argv.items, argv.count, step->path.items[i]);
    MR_PUSH(argv.items, argv.count, NULL);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    /* Else a set of strings would have another order in each attempt. */
    setenv("PYTHONHASHSEED", "0", 0);
    execv(argv.items[0], argv.items);
    fprintf(stderr, "millrace: %s: %s\n", argv.items[0], strerror(errno));
    _exit(CANNOT_RUN);
}

static mr_status share_memory(mr_interpreter *python, mr_file *memory, mr_error *err) {
    MR_TRY(mr_file_open_in_memory(memory, err));
    void *shared =
        ftruncate(memory->fd, sizeof *python->shared) == 0
            ? mmap(NULL, sizeof *python->shared, PROT_READ | PROT_WRITE, MAP_SHARED, memory->fd, 0)
            : MAP_FAILED;
    if (shared == MAP_FAILED) return mr_error_errno(err, "share memory with Python");
    python->shared = shared;
    return MR_OK;
}

static mr_status make_socket(int ends[2], mr_error *err) {
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return mr_error_errno(err, "make a socket for Python");
    const int size = SOCKET_BUFFER_SIZE;
    const struct timeval interval = {.tv_usec = WATCH_INTERVAL_US};
    setsockopt(ends[0], SOL_SOCKET, SO_SNDBUF, &size, sizeof size);
    setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &size, sizeof size);
    setsockopt(ends[0], SOL_SOCKET, SO_SNDTIMEO, &interval, sizeof interval);
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &interval, sizeof interval);
    return MR_OK;
}

mr_status mr_interpreter_start(mr_interpreter *python, const mr_python_step *step, const char *path,
                               mr_error *err) {
    mr_interpreter_stop(python);
    char *program = NULL;
    MR_TRY(find_python(step, &program, err));
    mr_file memory = {0};
    int ends[2];
    mr_status status = share_memory(python, &memory, err);
    if (status == MR_OK) status = make_socket(ends, err);
    if (status == MR_OK) {
        pid_t pid;
        status = mr_fork_with_pair(ends[1], memory.fd, SIGKILL, &pid, err);
        if (status == MR_OK && pid == 0) become_interpreter(program, step, path);
        close(ends[1]);
        if (status == MR_OK) {
            python->pid = pid;
            python->socket = ends[0];
            mr_keep_child(pid);
        } else {
            close(ends[0]);
        }
    }
    mr_file_close(&memory);
    free(program);
    return status;
}

static bool has_exited(const mr_interpreter *python) {
    siginfo_t ended = {0};
    return waitid(P_PID, (id_t)python->pid, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 ||
           ended.si_pid != 0;
}

/* Returns its wait status. */
static int end_process(mr_interpreter *python) {
    close(python->socket);
    const uint64_t deadline_ms = mr_now_ms() + EXIT_PATIENCE_MS;
    while (!has_exited(python) && mr_now_ms() < deadline_ms) usleep(EXIT_POLL_US);
    if (!has_exited(python)) kill(python->pid, SIGKILL);
    const int status = mr_wait(python->pid);
    mr_forget_child(python->pid);
    python->pid = 0;
    return status;
}

static mr_status report_death(mr_interpreter *python, mr_error *err) {
    const int status = end_process(python);
    if (mr_death_blames_machine(status)) python->shared->place.blames_machine = true;
    python->watch(python->owner);
    return mr_error_set(err, MR_APP_FAILED, "Python %s", mr_describe_exit(status).text);
}

/* After a call that moved nothing. A process that it forked may hold the socket open. */
static bool is_worth_waiting(mr_interpreter *python, ssize_t moved) {
    if (moved == 0 || (errno != EAGAIN && errno != EINTR) || has_exited(python)) return false;
    python->watch(python->owner);
    return true;
}

mr_status mr_interpreter_send(mr_interpreter *python, mr_py_frame frame, mr_bytes payload,
                              mr_error *err) {
    assert(python->pid);
    frame.size = payload.size;
    frame.is_shared = (frame.kind == MR_PY_LINES || frame.kind == MR_PY_RECORDS) &&
                      payload.size <= MR_PY_SHARED_SIZE;
    if (frame.is_shared) {
        memcpy(python->shared->input, payload.data, payload.size);
        payload.size = 0;
    }
    mr_bytes head = {(const char *)&frame, sizeof frame};
    while (head.size + payload.size > 0) {
        struct iovec pieces[] = {{(char *)head.data, head.size},
                                 {(char *)payload.data, payload.size}};
        const struct msghdr message = {.msg_iov = pieces, .msg_iovlen = MR_COUNT(pieces)};
        const ssize_t sent = sendmsg(python->socket, &message, MSG_NOSIGNAL);
        if (sent <= 0 && !is_worth_waiting(python, sent)) return report_death(python, err);
        if (sent <= 0) continue;
        const size_t of_head = MR_MIN((size_t)sent, head.size);
        head = mr_bytes_after(head, of_head);
        payload = mr_bytes_after(payload, (size_t)sent - of_head);
    }
    return MR_OK;
}

static mr_status receive_bytes(mr_interpreter *python, void *into, size_t size, mr_error *err) {
    for (size_t done = 0; done < size;) {
        const ssize_t got = recv(python->socket, (char *)into + done, size - done, 0);
        if (got > 0)
            done += (size_t)got;
        else if (!is_worth_waiting(python, got))
            return report_death(python, err);
    }
    return MR_OK;
}

mr_status mr_interpreter_receive(mr_interpreter *python, mr_py_frame *frame, mr_buffer *room,
                                 mr_bytes *payload, mr_error *err) {
    assert(python->pid);
    MR_TRY(receive_bytes(python, frame, sizeof *frame, err));
    if (frame->kind < MR_PY_OUTPUT || frame->kind > MR_PY_FAILED ||
        frame->size > (frame->is_shared ? MR_PY_SHARED_SIZE : 4 * MR_MAX_RECORD_SIZE)) {
        end_process(python);
        return mr_error_set(err, MR_APP_FAILED,
                            "Python code wrote to descriptor %d, which is millrace's own",
                            MR_PY_SOCKET);
    }
    char *bytes = frame->is_shared ? python->shared->output
                                   : mr_buffer_reserve(room, frame->size + MR_PY_PADDING);
    *payload = (mr_bytes){bytes, frame->size};
    return frame->is_shared ? MR_OK : receive_bytes(python, bytes, frame->size, err);
}

void mr_interpreter_stop(mr_interpreter *python) {
    if (python->pid) end_process(python);
    if (python->shared) munmap(python->shared, sizeof *python->shared);
    python->shared = NULL;
}
