#include "engine/helper.h"

#include "base/process.h"
#include "engine/interrupt.h"

#include <stdlib.h>
#include <unistd.h>

/* The child writes its answer or its error's message, and then this. */
typedef struct {
    uint32_t magic;
    mr_status status;
} trailer;

enum { TRAILER_MAGIC = 0x656e6f64 };

_Noreturn static void be_helper(mr_helper_fn *function, void *argument, mr_file *file) {
    signal(SIGTTOU, SIG_IGN); /* It may write to the terminal from the background. */
    mr_buffer answer = {0};
    mr_error err;
    trailer end = {TRAILER_MAGIC, function(argument, &answer, &err)};
    if (end.status != MR_OK) {
        answer.size = 0;
        mr_buffer_append(&answer, mr_str(err.message));
    }
    mr_buffer_append(&answer, (mr_bytes){(const char *)&end, sizeof end});
    mr_child_exit(mr_file_write(file, mr_buffer_bytes(&answer), &err) != MR_OK);
}

static mr_status interpret(mr_buffer *answer, int wait_status, mr_error *err) {
    trailer end = {0};
    if (answer->size >= sizeof end)
        memcpy(&end, answer->data + answer->size - sizeof end, sizeof end);
    if (end.magic != TRAILER_MAGIC)
        return mr_error_set(err, MR_APP_FAILED, "it %s", mr_describe_exit(wait_status).text);
    answer->size -= sizeof end;
    if (end.status == MR_OK) return MR_OK;
    return mr_error_set(err, end.status, "%.*s", (int)answer->size, answer->data);
}

/* A file rather than a pipe, which a process left behind by user code could hold open for ever. */
mr_status mr_helper_run(mr_helper_fn *function, void *argument, mr_buffer *out, mr_error *err) {
    mr_file answer;
    MR_TRY(mr_file_open_in_memory(&answer, err));
    pid_t pid;
    sigset_t deferred = mr_interrupt_defer();
    mr_status status = mr_fork(answer.fd, SIGKILL, &pid, err);
    if (pid >= 0) setpgid(pid, pid);
    if (pid == 0) be_helper(function, argument, &answer);
    mr_interrupt_set_helper(MR_MAX(pid, 0));
    mr_interrupt_resume(&deferred);
    if (status == MR_OK) {
        int wait_status = mr_wait(pid);
        mr_interrupt_set_helper(0);
        lseek(answer.fd, 0, SEEK_SET);
        status = mr_file_read_rest(&answer, out, err);
        if (status == MR_OK) status = interpret(out, wait_status, err);
    }
    mr_file_close(&answer);
    return status;
}
