#include "base/child.h"

#include "base/machine_fault.h"
#include "base/orphans.h"
#include "base/process.h"
#include "base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CANNOT_RUN = 127,
    PIPE_SIZE = 256 * MR_KIB,
    TAIL_SIZE = 1536,
    MAX_ERROR_LINE = 4 * MR_KIB, /* A longer one is heard in pieces. */
    /* How long a background process may hold the output open in silence, once the child is gone.
     * Waiting for ever would hang on `sleep 999 &`, and not waiting would cut off `tee >(cat)`. */
    LINGER_MS = 2000,
    LONGEST_STEP_MS = 200, /* Nothing signals that a child has read, so its owner must look. */
};

static volatile sig_atomic_t deaths;
static unsigned living;
static pid_t *awaited; /* The children that have yet to be reaped. */
static size_t awaited_count;

static void count_death(int number) {
    deaths++;
}

static bool is_awaited(void *unused, pid_t pid) {
    for (size_t i = 0; i < awaited_count; i++)
        if (awaited[i] == pid) return true;
    return false;
}

static void stop_awaiting(pid_t pid) {
    for (size_t i = 0; i < awaited_count; i++)
        if (awaited[i] == pid) awaited[i] = awaited[--awaited_count];
}

mr_shell_words mr_shell(const char *command, const char *argument) {
    return (mr_shell_words){
        {"bash", "-o", "pipefail", "-c", (char *)command, "bash", (char *)argument}};
}

static bool sets_name_of(const mr_strings *variables, size_t from, const char *variable) {
    size_t length = strcspn(variable, "=");
    for (size_t i = from; i < variables->count; i++)
        if (strcspn(variables->items[i], "=") == length &&
            memcmp(variables->items[i], variable, length) == 0)
            return true;
    return false;
}

/* Borrows the strings. The last setting of a name wins. */
static char **merge_environment(const mr_strings *added) {
    mr_strings merged = {0};
    for (char **variable = environ; *variable; variable++)
        if (!sets_name_of(added, 0, *variable)) MR_PUSH(merged.items, merged.count, *variable);
    for (size_t i = 0; i < added->count; i++)
        if (strchr(added->items[i], '=') && !sets_name_of(added, i + 1, added->items[i]))
            MR_PUSH(merged.items, merged.count, added->items[i]);
    MR_PUSH(merged.items, merged.count, NULL);
    return merged.items;
}

/* No handler may run in a child that shares our memory. Of the signals that are ignored, those
 * that millrace itself ignores get their defaults back. */
static void reset_signals(void) {
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) != 0 || action.sa_handler == SIG_DFL) continue;
        if (action.sa_handler != SIG_IGN || number == SIGPIPE || number == SIGXFSZ)
            signal(number, SIG_DFL);
    }
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

/* Returns only if it fails, with an errno. */
static int become(const mr_child_options *options, const int *streams, char **environment) {
    if (*options->folder && chdir(options->folder) != 0) return errno;
    for (int fd = 0; fd < 3; fd++)
        if (dup2(streams[fd], fd) < 0 || fcntl(fd, F_SETFD, 0) != 0) return errno;
    reset_signals();
    execvpe(options->argv[0], options->argv, environment);
    return errno;
}

/* Returns an errno. A fork would copy the page tables of a task's buffers, and posix_spawn cannot
 * change folder before glibc 2.29. */
static int spawn(mr_child *child, const int *their_ends) {
    char **environment = merge_environment(child->options.environment);
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    volatile int problem = 0;
    /* NOLINTBEGIN(*fork): the child changes no memory of ours but `problem` and errno. */
    const pid_t pid = vfork();
    if (pid == 0) {
        problem = become(&child->options, their_ends, environment);
        _exit(CANNOT_RUN);
    }
    /* NOLINTEND(*fork) */
    if (pid < 0) problem = errno;
    if (pid > 0 && problem) mr_wait(pid);
    child->pid = pid;
    sigprocmask(SIG_SETMASK, &before, NULL);
    free(environment);
    return problem;
}

/* SIGCHLD stays blocked except inside ppoll, so none can slip in just before it. */
static void prepare_to_be_a_parent(void) {
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, SIGCHLD);
    sigprocmask(SIG_BLOCK, &only, NULL);
    signal(SIGCHLD, count_death);
    signal(SIGPIPE, SIG_IGN);
    mr_adopt_orphans();
}

mr_status mr_child_start(mr_child *child, const mr_child_options *options, mr_error *err) {
    prepare_to_be_a_parent();
    *child = (mr_child){.options = *options,
                        .exited = true,
                        .pipes = {-1, -1, -1},
                        .unread = -1,
                        .deaths_seen = (unsigned)deaths};
    living++;
    int their_ends[3], made = 0;
    for (int ends[2]; made < 3 && pipe2(ends, O_CLOEXEC) == 0; made++) {
        their_ends[made] = ends[made != STDIN_FILENO];
        child->pipes[made] = ends[made == STDIN_FILENO];
        fcntl(child->pipes[made], F_SETFL, O_NONBLOCK);
        if (made != STDERR_FILENO)
            fcntl(child->pipes[made], F_SETPIPE_SZ, PIPE_SIZE); /* If allowed. */
    }
    mr_status status = MR_OK;
    int problem = 0;
    if (made < 3)
        status = mr_error_errno(err, "make a pipe");
    else if ((problem = spawn(child, their_ends)))
        status = mr_error_set(
            err, problem == EAGAIN || mr_errno_blames_machine(problem) ? MR_FAILED : MR_APP_FAILED,
            "cannot run %s: %s", options->argv[0], strerror(problem));
    child->exited = status != MR_OK;
    if (!child->exited) MR_PUSH(awaited, awaited_count, child->pid);
    while (made > 0) close(their_ends[--made]);
    return status;
}

static void close_pipe(mr_child *child, int stream) {
    if (child->pipes[stream] >= 0) close(child->pipes[stream]);
    child->pipes[stream] = -1;
}

static size_t bytes_in_pipe(int pipe) {
    int size = 0;
    return pipe >= 0 && ioctl(pipe, FIONREAD, &size) == 0 ? (size_t)size : 0;
}

static void close_unread(mr_child *child) {
    if (child->unread >= 0) close(child->unread);
    child->unread = -1;
}

/* A read end that was kept from the start would hide it when the child closes its own. */
void mr_child_close_input(mr_child *child) {
    if (!child->exited && bytes_in_pipe(child->pipes[STDIN_FILENO]) > 0) {
        char path[32];
        snprintf(path, sizeof path, "/proc/self/fd/%d", child->pipes[STDIN_FILENO]);
        child->unread = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    }
    close_pipe(child, STDIN_FILENO);
}

uint64_t mr_child_taken(mr_child *child) {
    size_t left =
        bytes_in_pipe(mr_child_is_reading(child) ? child->pipes[STDIN_FILENO] : child->unread);
    if (left == 0) close_unread(child);
    return child->written - MR_MIN(left, child->written);
}

/* Returns whether there may be more to read at once. */
static bool read_pipe(mr_child *child, int stream, mr_buffer *into, size_t size) {
    ssize_t got = read(child->pipes[stream], mr_buffer_reserve(into, size), size);
    if (got > 0) into->size += (size_t)got;
    if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR)) close_pipe(child, stream);
    return got > 0;
}

static void hear_lines(mr_child *child, bool to_the_end) {
    mr_bytes rest = mr_buffer_bytes(&child->error_line);
    while (rest.size > 0) {
        const char *newline = memchr(rest.data, '\n', rest.size);
        if (!newline && !to_the_end && rest.size < MAX_ERROR_LINE) break;
        mr_bytes line = newline ? mr_bytes_between(rest.data, newline + 1) : rest;
        rest = mr_bytes_after(rest, line.size);
        if (!child->options.hear || child->options.hear(child->options.owner, line))
            mr_buffer_append(&child->tail, line);
    }
    mr_buffer_consume(&child->error_line, child->error_line.size - rest.size);
    if (child->tail.size > TAIL_SIZE) mr_buffer_consume(&child->tail, child->tail.size - TAIL_SIZE);
}

static bool read_errors(mr_child *child) {
    bool more = child->pipes[STDERR_FILENO] >= 0 &&
                read_pipe(child, STDERR_FILENO, &child->error_line, PIPE_SIZE);
    hear_lines(child, false);
    return more;
}

static void write_input(mr_child *child, mr_bytes *input) {
    ssize_t written = write(child->pipes[STDIN_FILENO], input->data, input->size);
    if (written < 0) {
        if (errno != EAGAIN && errno != EINTR) mr_child_close_input(child);
        return;
    }
    *input = mr_bytes_after(*input, (size_t)written);
    child->written += (size_t)written;
}

static void notice_exit(mr_child *child) {
    if (child->deaths_seen == (unsigned)deaths) return;
    child->deaths_seen = (unsigned)deaths;
    mr_reap_orphans(is_awaited, NULL);
    if (child->exited) return;
    child->exited = waitpid(child->pid, &child->wait_status, WNOHANG) == child->pid;
    if (!child->exited) return;
    stop_awaiting(child->pid);
    mr_child_close_input(child);
    child->silent_since_ms = mr_now_ms();
}

/* Returns what ppoll does. */
static int wait_for_pipes(const mr_child *child, bool has_input, struct pollfd *ready) {
    for (int fd = 0; fd < 3; fd++)
        ready[fd] = (struct pollfd){child->pipes[fd], fd == STDIN_FILENO ? POLLOUT : POLLIN, 0};
    if (!has_input) ready[STDIN_FILENO].fd = -1;
    uint64_t deadline_ms =
        child->exited ? child->silent_since_ms + LINGER_MS : child->options.deadline_ms;
    uint64_t now_ms = mr_now_ms(), wait_ms = LONGEST_STEP_MS;
    if (deadline_ms) wait_ms = MR_MIN(wait_ms, deadline_ms - MR_MIN(now_ms, deadline_ms));
    struct timespec limit = {(time_t)(wait_ms / 1000), (long)(wait_ms % 1000 * 1000000)};
    sigset_t mask;
    sigprocmask(SIG_SETMASK, NULL, &mask);
    sigdelset(&mask, SIGCHLD);
    return ppoll(ready, 3, &limit, &mask);
}

/* Only output counts: chatter on standard error must not keep a task waiting. */
static void limit_lingering(mr_child *child, bool has_printed) {
    if (has_printed) child->silent_since_ms = mr_now_ms();
    if (mr_now_ms() < child->silent_since_ms + LINGER_MS) return;
    child->left_processes = true;
    close_pipe(child, STDOUT_FILENO);
}

mr_status mr_child_step(mr_child *child, mr_bytes *input, mr_error *err) {
    if (child->options.deadline_ms && mr_now_ms() >= child->options.deadline_ms)
        return mr_error_set(err, MR_STOPPED, "out of time");
    notice_exit(child); /* Its signal may have come while another child was being served. */
    bool dropping = input->size > 0 && child->pipes[STDIN_FILENO] < 0;
    if (dropping) input->size = 0;
    if (!dropping && !mr_child_finished(child)) {
        struct pollfd ready[3];
        int count = wait_for_pipes(child, input->size > 0, ready);
        if (count < 0 && errno != EINTR) return mr_error_errno(err, "wait for a command");
        if (ready[STDIN_FILENO].revents) write_input(child, input);
        if (ready[STDOUT_FILENO].revents)
            read_pipe(child, STDOUT_FILENO, &child->output, PIPE_SIZE);
        if (ready[STDERR_FILENO].revents) read_errors(child);
        if (count >= 0 && child->exited) limit_lingering(child, ready[STDOUT_FILENO].revents);
        notice_exit(child);
    }
    if (mr_child_finished(child)) {
        for (int reads = 0; reads < 4 && read_errors(child); reads++) continue;
        hear_lines(child, true);
    }
    return MR_OK;
}

void mr_child_append_tail(const mr_child *child, mr_error *err) {
    mr_bytes rest = mr_buffer_bytes(&child->tail);
    for (const char *cut = rest.size == TAIL_SIZE ? "..." : ""; rest.size > 0; cut = "") {
        const char *newline = memchr(rest.data, '\n', rest.size);
        mr_bytes line = newline ? mr_bytes_between(rest.data, newline) : rest;
        char text[TAIL_SIZE];
        for (size_t i = 0; i < line.size; i++)
            text[i] = (char)(line.data[i] == '\0' || line.data[i] == '\r' ? ' ' : line.data[i]);
        mr_error_append(err, "\n  | %s%.*s", cut, (int)line.size, text);
        rest = mr_bytes_after(rest, line.size + (newline != NULL));
    }
}

void mr_child_end(mr_child *child) {
    if (!child->options.argv) return;
    if (!child->exited && kill(child->pid, SIGKILL) == 0) mr_wait(child->pid);
    if (!child->exited) stop_awaiting(child->pid);
    if (--living == 0) mr_end_orphans(NULL, NULL);
    for (int fd = 0; fd < 3; fd++) close_pipe(child, fd);
    close_unread(child);
    mr_buffer_free(&child->output);
    mr_buffer_free(&child->tail);
    mr_buffer_free(&child->error_line);
    *child = (mr_child){0};
}
