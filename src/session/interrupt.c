#include "session/interrupt.h"

#include "base/footer.h"
#include "base/linux.h"
#include "base/orphans.h"
#include "rpc/loop.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static const mr_job_folder *volatile job_folder;
static const mr_pool *volatile worker_pool;
static const char *volatile message;

void mr_interrupt_exit(int number) {
    mr_footer_erase();
    if (worker_pool) mr_pool_abandon(worker_pool);
    mr_end_orphans(NULL, NULL);
    if (job_folder) {
        mr_job_folder_abandon(job_folder);
        mr_close_from(STDERR_FILENO + 1);
        mr_job_folder_prune(job_folder);
    }
    while (message && write(STDERR_FILENO, message, strlen(message)) < 0 && errno == EINTR)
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

void mr_interrupt_set_pool(const mr_pool *pool) {
    worker_pool = pool;
}

void mr_interrupt_set_message(const char *line) {
    message = line;
}

sigset_t mr_interrupt_defer(void) {
    sigset_t signals = mr_stop_signals(), before;
    sigprocmask(SIG_BLOCK, &signals, &before);
    return before;
}

void mr_interrupt_resume(const sigset_t *deferred) {
    sigprocmask(SIG_SETMASK, deferred, NULL);
}
