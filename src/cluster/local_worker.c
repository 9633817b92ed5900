#include "cluster/local_worker.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/orphans.h"
#include "base/process.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static mr_status start(mr_local_worker *worker, mr_error *err) {
    mr_adopt_orphans();
    MR_TRY(mr_fork(-1, SIGTERM, &worker->pid, err));
    if (worker->pid > 0) return MR_OK;
    setpgid(0, 0); /* Ctrl-C is for the coordinator, which then ends things in order. */
    signal(SIGTTOU, SIG_IGN);
    execl("/proc/self/exe", "millrace", "worker", worker->address, "--slots",
          mr_format("%u", worker->budget.slots), "--memory",
          mr_format("%" PRIu64, worker->budget.memory), "--attached", NULL);
    mr_log("cannot start a worker: %s", strerror(errno));
    _exit(EXIT_FAILURE);
}

mr_status mr_local_worker_tend(mr_local_worker *worker, const mr_dispatcher *dispatcher,
                               mr_error *err) {
    if (worker->pid > 0) {
        bool given_up = dispatcher->dropped_workers > worker->dropped_before;
        int wait_status;
        if (given_up) kill(worker->pid, SIGKILL);
        if (waitpid(worker->pid, &wait_status, WNOHANG) != worker->pid) return MR_OK;
        worker->pid = 0;
        mr_end_orphans(NULL, NULL);
        worker->deaths = dispatcher->accepted > worker->accepted_before ? 1 : worker->deaths + 1;
        if (worker->deaths > worker->max_deaths)
            return mr_error_set(err, MR_FAILED,
                                "the worker died %" PRIu64 " times in a row; the last time, it %s",
                                worker->deaths, mr_describe_exit(wait_status).text);
    }
    worker->accepted_before = dispatcher->accepted;
    worker->dropped_before = dispatcher->dropped_workers;
    return start(worker, err);
}

void mr_local_worker_stop(mr_local_worker *worker) {
    if (worker->pid <= 0) return;
    kill(worker->pid, SIGTERM);
    kill(worker->pid, SIGCONT);
    mr_wait(worker->pid);
    mr_end_orphans(NULL, NULL);
    worker->pid = 0;
}
