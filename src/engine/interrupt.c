#include "engine/interrupt.h"

#include "base/process.h"
#include "rpc/loop.h"

#include <errno.h>
#include <unistd.h>

static const mr_job_folder *volatile job_folder;
static const char *volatile farewell;
static volatile pid_t helper;

void mr_interrupt_exit(int number) {
    if (helper && kill(-helper, SIGKILL) == 0) mr_wait(helper);
    if (job_folder) mr_job_folder_abandon(job_folder);
    while (farewell && write(STDERR_FILENO, farewell, strlen(farewell)) < 0 && errno == EINTR)
        continue;
    if (number != SIGTERM) {
        sigset_t only;
        sigemptyset(&only);
        sigaddset(&only, number);
        signal(number, SIG_DFL);
        sigprocmask(SIG_UNBLOCK, &only, NULL);
        raise(number);
    }
    _exit(MR_EXIT_STOPPED);
}

void mr_interrupt_install(void) {
    struct sigaction action = {.sa_handler = mr_interrupt_exit, .sa_mask = mr_stop_signals()};
    for (int number = 1; number < NSIG; number++)
        if (sigismember(&action.sa_mask, number) == 1) sigaction(number, &action, NULL);
}

void mr_interrupt_set_folder(const mr_job_folder *folder) {
    job_folder = folder;
}

void mr_interrupt_set_farewell(const char *line) {
    farewell = line;
}

void mr_interrupt_set_helper(pid_t pid) {
    helper = pid;
}

sigset_t mr_interrupt_defer(void) {
    sigset_t signals = mr_stop_signals(), before;
    sigprocmask(SIG_BLOCK, &signals, &before);
    return before;
}

void mr_interrupt_resume(const sigset_t *deferred) {
    sigprocmask(SIG_SETMASK, deferred, NULL);
}
