#include "cluster/launch/process.h"

#include "base/log.h"
#include "base/process.h"
#include "worker/launched.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LONGEST_LINE = 2 * MR_KIB, TAIL_SIZE = MR_KIB, PIPE_SIZE = 64 * MR_KIB, NOT_FOUND = 127 };

static void remember(mr_buffer *tail, mr_bytes line) {
    mr_buffer_printf(tail, "\n    %.*s", (int)MR_MIN(line.size, TAIL_SIZE / 2), line.data);
    if (tail->size <= TAIL_SIZE) return;
    const char *first_kept = strchr(tail->data + tail->size - TAIL_SIZE, '\n');
    mr_buffer_consume(tail, (size_t)(first_kept - tail->data));
}

/* The rest of a line from `mark` on, or nothing. A launcher may label lines, as `srun -l` does. */
static mr_bytes from_mark(mr_bytes line, const char *mark) {
    const char *start = mr_bytes_find(line, mr_str(mark));
    return mr_bytes_after(line, start ? (size_t)(start - line.data) : line.size);
}

/* Returns whether the line was the script's request or the worker's greeting. */
static bool follow_start(mr_launched *self, mr_bytes line) {
    const mr_bytes request = from_mark(line, MR_REQUEST_MARK);
    const mr_bytes greeting = from_mark(line, MR_WORKER_RUNS);
    if (request.size > 0 && self->input) mr_delivery_answer(self->input, request);
    if (greeting.size > 0) {
        self->has_worker = true;
        self->lacks_program =
            self->expects_program && !mr_bytes_equal(greeting, mr_str(mr_worker_greeting()));
    }
    return request.size > 0 || greeting.size > 0;
}

static void end_line(mr_launched *self) {
    mr_bytes line = mr_buffer_bytes(&self->line), ours = mr_str("millrace: ");
    self->line.size = 0;
    if (!self->has_worker && follow_start(self, line)) return;
    if (mr_bytes_start_with(line, ours)) {
        if (!self->input) return; /* The worker only repeats how the job ended. */
        line = mr_bytes_after(line, ours.size);
    }
    bool echoes_secret =
        memmem(line.data, line.size, self->secret_line.data, self->secret_line.size - 1);
    if (line.size == 0 || echoes_secret) return;
    /* Shells, ssh, srun and kubectl all name the file that they could not run. */
    if (self->expects_program && !self->has_worker &&
        memmem(line.data, line.size, self->program, strlen(self->program))) {
        self->lacks_program = true;
        mr_detail("%s: %.*s", self->host, (int)line.size, line.data);
    } else {
        mr_log("%s: %.*s", self->host, (int)line.size, line.data);
    }
    remember(&self->tail, line);
}

static void read_output(int fd, short events, void *owner) {
    mr_launched *self = owner;
    char text[PIPE_SIZE];
    ssize_t size = read(fd, text, sizeof text);
    if (size == 0) event_del(self->output);
    for (ssize_t i = 0; i < size; i++) {
        bool is_break = text[i] == '\n' || text[i] == '\r';
        if (!is_break) mr_buffer_append(&self->line, (mr_bytes){&text[i], 1});
        if (is_break || self->line.size >= LONGEST_LINE) end_line(self);
    }
}

_Noreturn static void become(char *const *argv) {
    setpgid(0, 0);            /* Ctrl-C is for the coordinator, which then ends things in order. */
    signal(SIGTTIN, SIG_IGN); /* A prompt for a password fails, where it would stop the command. */
    signal(SIGTTOU, SIG_IGN);
    mr_forget_launch_origin();
    execvp(argv[0], argv);
    mr_log("cannot run %s: %s", argv[0], strerror(errno));
    _exit(EXIT_FAILURE);
}

mr_status mr_launched_start(mr_launched *self, char *const *argv, const mr_program_bundle *bundle,
                            mr_loop *loop, mr_error *err) {
    int input[2] = {-1, -1}, output[2] = {-1, -1};
    bool piped = pipe2(input, O_CLOEXEC) == 0 && pipe2(output, O_CLOEXEC) == 0;
    mr_status status = piped ? mr_fork_between(input[0], output[1], SIGTERM, &self->pid, err)
                             : mr_error_errno(err, "make a pipe");
    if (status == MR_OK && self->pid == 0) become(argv);
    close(input[0]);
    close(output[1]);
    if (status != MR_OK) {
        close(input[1]);
        close(output[0]);
        self->pid = 0;
        return status;
    }
    setpgid(self->pid, 0); /* The child may not have got so far when it is signalled. */
    self->input = mr_delivery_new(input[1], self->host, bundle, self->secret_line, loop);
    if (!bundle || !self->lacks_program) self->tail.size = 0; /* Or else it says what led here. */
    self->expects_program = !bundle;
    self->has_worker = self->lacks_program = false;
    fcntl(output[0], F_SETFL, O_NONBLOCK);
    self->output = event_new(loop->base, output[0], EV_READ | EV_PERSIST, read_output, self);
    event_add(self->output, NULL);
    return MR_OK;
}

void mr_launched_release(mr_launched *self) {
    mr_delivery_free(self->input);
    self->input = NULL;
}

/* The end of its output is not awaited: ssh may leave a shared connection that holds it open. */
static void close_pipes(mr_launched *self) {
    int fd = event_get_fd(self->output);
    read_output(fd, EV_READ, self);
    end_line(self);
    event_free(self->output);
    close(fd);
    mr_launched_release(self);
    self->pid = 0;
}

bool mr_launched_reap(mr_launched *self) {
    if (!self->pid || waitpid(self->pid, &self->wait_status, WNOHANG) != self->pid) return false;
    close_pipes(self);
    /* Some of them escape a name's odd characters. */
    if (self->expects_program && !self->has_worker && self->tail.size > 0)
        self->lacks_program |=
            WIFEXITED(self->wait_status) && WEXITSTATUS(self->wait_status) == NOT_FOUND;
    return true;
}

void mr_launched_signal(const mr_launched *self, int number) {
    if (self->pid) kill(-self->pid, number);
}

void mr_launched_free(mr_launched *self) {
    if (self->pid) {
        mr_launched_signal(self, SIGKILL);
        mr_wait(self->pid);
        close_pipes(self);
    }
    mr_buffer_free(&self->tail);
    mr_buffer_free(&self->line);
}
