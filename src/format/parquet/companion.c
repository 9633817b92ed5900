#include "format/parquet/companion.h"

#include "base/memory.h"
#include "base/orphans.h"
#include "base/process.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum { SOCKET_BUFFER_SIZE = MR_MIB, CANNOT_RUN = 127 };

static struct {
    pid_t owner; /* A forked child inherits this, but not the companion. 0 if there is none. */
    pid_t pid;
    int socket;
    uint64_t serial;
    bool has_greeted;  /* This one or an earlier one. */
    uint64_t overhead; /* As its greeting said. */
    bool *is_taken;    /* By handle. */
    size_t handle_count;
    mr_buffer payload, answer; /* Of a call back. */
} companion;

static bool is_running(void) {
    return companion.owner == getpid();
}

static char *find_program(void) {
    static const char *const FOLDERS[] = {".", MR_BIN_TO_LIBEXEC "/millrace"};
    char *own = realpath("/proc/self/exe", NULL), *found = NULL;
    for (size_t i = 0; own && !found && i < MR_COUNT(FOLDERS); i++) {
        const int folder = (int)(strrchr(own, '/') - own);
        char *path = mr_sprintf("%.*s/%s/millrace-parquet", folder, own, FOLDERS[i]);
        if (access(path, X_OK) == 0) found = realpath(path, NULL);
        free(path);
    }
    free(own);
    return found;
}

/* The last of the words is NULL. */
static mr_status find_command(mr_strings *argv, mr_error *err) {
    for (const char *at = getenv("MILLRACE_PARQUET"); at && *at; at += *at == '\n') {
        const size_t size = strcspn(at, "\n");
        MR_PUSH(argv->items, argv->count, mr_strndup(at, size));
        at += size;
    }
    if (argv->count == 0) MR_PUSH(argv->items, argv->count, find_program());
    MR_PUSH(argv->items, argv->count, NULL);
    if (argv->items[0]) return MR_OK;
    return mr_error_set(err, MR_BAD_INPUT,
                        "this millrace was built without Parquet; to add it, run `make parquet` in "
                        "its source folder, and install it again if it was installed");
}

mr_status mr_companion_check(mr_error *err) {
    mr_strings argv = {0};
    const mr_status status = find_command(&argv, err);
    mr_strings_free(argv.items, argv.count);
    return status;
}

static _Noreturn void become_companion(char *const *argv, int socket) {
    dup2(socket, STDIN_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    signal(SIGINT, SIG_IGN); /* The job decides what Ctrl-C ends. */
    /* Arrow's own allocators keep what they have freed, and one starts a thread. */
    setenv("ARROW_DEFAULT_MEMORY_POOL", "system", 1);
    setenv("JE_ARROW_MALLOC_CONF", "background_thread:false", 1);
    /* A page of Parquet can be 100 MB, and its buffers are new for each row group. */
    setenv("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1", 0);
    execvp(argv[0], argv);
    fprintf(stderr, "millrace: %s: %s\n", argv[0], strerror(errno));
    _exit(CANNOT_RUN);
}

/* Ends a companion whose socket has failed, and says what became of it. */
static mr_status bury(mr_error *err) {
    close(companion.socket);
    const int status = mr_wait(companion.pid);
    mr_forget_child(companion.pid);
    companion.owner = 0;
    const bool was_killed =
        WIFSIGNALED(status) &&
        (WTERMSIG(status) == SIGKILL || WTERMSIG(status) == SIGTERM || WTERMSIG(status) == SIGHUP);
    return mr_error_set(err, was_killed ? MR_FAILED : MR_CLOSED, "millrace-parquet %s",
                        mr_describe_exit(status).text);
}

/* Sets *outcome to that of the request, and fails only if the socket does. */
static mr_status converse(uint32_t handle, const mr_companion_request *request, mr_error *outcome,
                          mr_error *err) {
    const int socket = companion.socket;
    MR_TRY(mr_parquet_send(socket, request->kind, handle, request->payload, err));
    for (mr_parquet_frame frame;;) {
        MR_TRY(mr_parquet_receive(socket, &frame, sizeof frame, err));
        const bool is_done = frame.kind == MR_PARQUET_DONE;
        mr_buffer *into = is_done && request->reply ? request->reply : &companion.payload;
        MR_TRY(mr_parquet_receive_payload(socket, &frame, into, err));
        const mr_bytes payload = mr_buffer_bytes(into);
        if (frame.kind == MR_PARQUET_FAILED && outcome->code == MR_OK)
            mr_parquet_failure(&frame, payload, outcome);
        if (is_done || frame.kind == MR_PARQUET_FAILED) return MR_OK;
        companion.answer.size = 0;
        if (!request->serve)
            mr_error_set(outcome, MR_FAILED, "millrace-parquet called back out of turn");
        else if (outcome->code == MR_OK)
            outcome->code =
                request->serve(request->owner, frame.kind, payload, &companion.answer, outcome);
        MR_TRY(mr_parquet_answer(socket, mr_buffer_bytes(&companion.answer),
                                 outcome->code == MR_OK ? NULL : outcome, err));
    }
}

static mr_status call(uint32_t handle, const mr_companion_request *request, mr_error *err) {
    mr_error outcome;
    outcome.code = MR_OK;
    if (converse(handle, request, &outcome, err) != MR_OK) bury(err);
    if (outcome.code != MR_OK) *err = outcome;
    return outcome.code == MR_OK && is_running() ? MR_OK : err->code;
}

static mr_status launch(char *const *argv, mr_error *err) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return mr_error_errno(err, "make a socket for millrace-parquet");
    const int size = SOCKET_BUFFER_SIZE;
    for (size_t i = 0; i < MR_COUNT(ends); i++)
        setsockopt(ends[i], SOL_SOCKET, SO_SNDBUF, &size, sizeof size);
    const mr_status status = mr_fork(ends[1], SIGKILL, &companion.pid, err);
    if (status == MR_OK && companion.pid == 0) become_companion(argv, ends[1]);
    close(ends[1]);
    if (status != MR_OK) {
        close(ends[0]);
        return status;
    }
    mr_keep_child(companion.pid);
    companion.owner = getpid();
    companion.socket = ends[0];
    companion.serial++;
    for (size_t i = 0; i < companion.handle_count; i++) companion.is_taken[i] = false;
    return MR_OK;
}

static mr_status greet(mr_error *err) {
    mr_buffer reply = {0};
    const mr_companion_request hello = {.kind = MR_PARQUET_HELLO, .reply = &reply};
    const mr_status status = call(MR_PARQUET_PROTOCOL, &hello, err);
    companion.has_greeted = status == MR_OK;
    if (reply.size == sizeof companion.overhead) companion.overhead = mr_load64(reply.data);
    mr_buffer_free(&reply);
    return status;
}

static mr_status start(mr_error *err) {
    mr_strings argv = {0};
    mr_status status = find_command(&argv, err);
    if (status == MR_OK) status = launch(argv.items, err);
    mr_strings_free(argv.items, argv.count);
    if (status != MR_OK) return status;
    status = greet(err);
    mr_error ignored;
    if (status != MR_OK && is_running()) bury(&ignored);
    if (status != MR_CLOSED) return status;
    err->code = MR_BAD_INPUT;
    return mr_error_append(err, " as it started; if its library is gone, `make parquet` gets it");
}

mr_status mr_companion_try(mr_error *err) {
    if (companion.has_greeted) return MR_OK;
    MR_TRY(start(err));
    mr_error ignored;
    bury(&ignored);
    return MR_OK;
}

uint64_t mr_companion_overhead(void) {
    return companion.overhead;
}

/* An idle companion says nothing, so anything to read is its end. */
static bool has_died(void) {
    char byte;
    return recv(companion.socket, &byte, 1, MSG_PEEK | MSG_DONTWAIT) >= 0;
}

mr_status mr_companion_open(mr_companion_handle *out, mr_error *err) {
    if (is_running() && has_died()) bury(err);
    if (!is_running()) MR_TRY(start(err));
    uint32_t number = 0;
    while (number < companion.handle_count && companion.is_taken[number]) number++;
    if (number == companion.handle_count)
        MR_PUSH(companion.is_taken, companion.handle_count, false);
    companion.is_taken[number] = true;
    *out = (mr_companion_handle){.number = number, .companion = companion.serial};
    return MR_OK;
}

static bool is_live(const mr_companion_handle *handle) {
    return handle->companion == companion.serial && is_running();
}

mr_status mr_companion_call(const mr_companion_handle *handle, const mr_companion_request *request,
                            mr_error *err) {
    if (!is_live(handle)) return mr_error_set(err, MR_FAILED, "millrace-parquet has ended");
    return call(handle->number, request, err);
}

void mr_companion_close(mr_companion_handle *handle) {
    if (is_live(handle)) {
        mr_error ignored;
        companion.is_taken[handle->number] = false;
        call(handle->number, &(mr_companion_request){.kind = MR_PARQUET_CLOSE}, &ignored);
    }
    *handle = (mr_companion_handle){0};
}
