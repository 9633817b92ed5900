#include "base/helper.h"

#include "base/orphans.h"
#include "base/process.h"
#include "base/units.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>

/* The child writes its answer or its error's message, and then this. */
typedef struct {
    uint32_t magic;
    mr_status status;
} trailer;

enum { TRAILER_MAGIC = 0x656e6f64 };

/* A helper that is hung up on ends, with all that it has started. */
static void hang_up(int number) {
    raise(SIGHUP);
}

static void limit_time(uint64_t limit_ms) {
    const struct timeval limit = {.tv_sec = (time_t)(limit_ms / 1000),
                                  .tv_usec = (suseconds_t)(limit_ms % 1000 * 1000)};
    signal(SIGALRM, hang_up);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = limit}, NULL);
}

_Noreturn static void be_helper(uint64_t limit_ms, mr_helper_fn *function, void *argument,
                                mr_file *file) {
    mr_lead_user_code();
    if (limit_ms) limit_time(limit_ms);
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

static mr_status collect(pid_t pid, mr_file *answer, mr_buffer *out, mr_error *err) {
    int wait_status = mr_wait(pid);
    lseek(answer->fd, 0, SEEK_SET);
    MR_TRY(mr_file_read_rest(answer, out, err));
    return interpret(out, wait_status, err);
}

/* A file rather than a pipe, which a process left behind by user code could hold open for ever. */
mr_status mr_helper_run_within(uint64_t limit_ms, mr_helper_fn *function, void *argument,
                               mr_buffer *out, mr_error *err) {
    const uint64_t started_ms = mr_now_ms();
    mr_file answer;
    pid_t pid;
    mr_adopt_orphans();
    MR_TRY(mr_file_open_in_memory(&answer, err));
    mr_status status = mr_fork(answer.fd, SIGHUP, &pid, err);
    if (pid >= 0) setpgid(pid, pid);
    if (pid == 0) be_helper(limit_ms, function, argument, &answer);
    if (status == MR_OK) status = collect(pid, &answer, out, err);
    mr_file_close(&answer);
    if (status == MR_OK || !limit_ms || mr_now_ms() - started_ms < limit_ms) return status;
    return mr_error_set(err, MR_TIMED_OUT, "it timed out after %g s", (double)limit_ms / 1000);
}

mr_status mr_helper_run(mr_helper_fn *function, void *argument, mr_buffer *out, mr_error *err) {
    return mr_helper_run_within(0, function, argument, out, err);
}
