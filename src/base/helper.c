#include "base/helper.h"

#include "base/orphans.h"
#include "base/process.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

/* The child writes its answer or its error's message, and then this. */
typedef struct {
    uint32_t magic;
    mr_status status;
} trailer;

enum { TRAILER_MAGIC = 0x656e6f64 };

_Noreturn static void be_helper(mr_helper_fn *function, void *argument, mr_file *file) {
    mr_lead_user_code();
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
mr_status mr_helper_start(mr_helper *helper, mr_helper_fn *function, void *argument,
                          mr_error *err) {
    mr_adopt_orphans();
    MR_TRY(mr_file_open_in_memory(&helper->answer, err));
    mr_status status = mr_fork(helper->answer.fd, SIGHUP, &helper->pid, err);
    if (helper->pid >= 0) setpgid(helper->pid, helper->pid);
    if (helper->pid == 0) be_helper(function, argument, &helper->answer);
    if (status != MR_OK) mr_file_close(&helper->answer);
    return status;
}

mr_status mr_helper_finish(mr_helper *helper, mr_buffer *out, mr_error *err) {
    int wait_status = mr_wait(helper->pid);
    lseek(helper->answer.fd, 0, SEEK_SET);
    mr_status status = mr_file_read_rest(&helper->answer, out, err);
    mr_file_close(&helper->answer);
    return status == MR_OK ? interpret(out, wait_status, err) : status;
}

mr_status mr_helper_run(mr_helper_fn *function, void *argument, mr_buffer *out, mr_error *err) {
    mr_helper helper;
    MR_TRY(mr_helper_start(&helper, function, argument, err));
    return mr_helper_finish(&helper, out, err);
}
