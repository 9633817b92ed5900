#include "coordinator/reclaim.h"

#include "base/process.h"
#include "base/units.h"
#include "shuffle/map_reader.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum {
    LARGE_SHUFFLE = 256 * MR_MIB,
    MAX_SWEEPS = 16,
    SWEPT_OF_EACH_MAP = 2 * MR_MIB, /* At least, since a sweep opens them all. */
    WAIT_FACTOR = 4,
};

static bool may_free(const mr_dispatcher *dispatcher, bool is_resumable) {
    const mr_job *job = &dispatcher->ledger->plan->job;
    /* A reduce command may be mended and the job resumed. */
    bool may_reduce_again = dispatcher->settings->incremental ||
                            (is_resumable && dispatcher->ledger->plan->app->reduce_is_separate);
    return !may_reduce_again && !job->network_shuffle && dispatcher->reviewed &&
           !dispatcher->over &&
           dispatcher->tally->phases[MR_REDUCE].bytes_expected >= LARGE_SHUFFLE;
}

static long times_blocked(void) {
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_nvcsw;
}

/* Many file systems write a range out before they free it, and keep readers waiting meanwhile. A
 * sweep that has had to wait therefore stands back for longer. */
static void sweep(const mr_ledger *ledger, uint32_t partitions) {
    mr_error err;
    /* Or a power cut could keep the holes, and lose the entries that made them safe. */
    bool must_sync = ledger->journal && ledger->plan->job.sync;
    mr_status status = must_sync ? mr_journal_sync(ledger->journal, &err) : MR_OK;
    for (uint32_t map = 0; map < mr_plan_maps(ledger->plan) && status == MR_OK; map++) {
        const uint64_t started_ms = mr_now_ms();
        const long blocked = times_blocked();
        char *path = mr_ledger_path(ledger, map);
        status = mr_map_output_free(path, partitions * ledger->plan->job.buckets_per_partition - 1,
                                    &err);
        free(path);
        if (times_blocked() > blocked) poll(NULL, 0, WAIT_FACTOR * (int)(mr_now_ms() - started_ms));
    }
}

static bool is_sweeping(mr_reclaimer *self) {
    if (self->sweeper && waitpid(self->sweeper, NULL, WNOHANG) != 0) self->sweeper = 0;
    return self->sweeper;
}

void mr_reclaim(mr_reclaimer *self, const mr_dispatcher *dispatcher, bool is_resumable) {
    if (!may_free(dispatcher, is_resumable) || is_sweeping(self)) return;
    const mr_ledger *ledger = dispatcher->ledger;
    const mr_phase_status *maps = &dispatcher->tally->phases[MR_MAP], *reduces = maps + 1;
    if (maps->redone + reduces->redone != self->redone)
        *self = (mr_reclaimer){.redone = maps->redone + reduces->redone};
    while (self->reduced < reduces->tasks &&
           ledger->outputs[maps->tasks + self->reduced] != MR_OUTPUT_GONE)
        self->reduced++;
    const uint64_t sweeps =
        MR_CLAMP(reduces->bytes_expected / maps->tasks / SWEPT_OF_EACH_MAP, 2, MAX_SWEEPS);
    if (self->reduced < self->swept + mr_divide_up(reduces->tasks, sweeps)) return;
    self->swept = self->reduced;
    mr_error ignored;
    if (mr_fork(-1, SIGKILL, &self->sweeper, &ignored) != MR_OK) {
        self->sweeper = 0;
    } else if (self->sweeper == 0) {
        sweep(ledger, self->swept);
        mr_child_exit(EXIT_SUCCESS);
    }
}

void mr_reclaimer_stop(mr_reclaimer *self) {
    if (is_sweeping(self) && kill(self->sweeper, SIGKILL) == 0) mr_wait(self->sweeper);
    self->sweeper = 0;
}
