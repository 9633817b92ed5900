#include "coordinator/reclaim.h"

#include "base/units.h"
#include "shuffle/map_reader.h"

#include <stdlib.h>
#include <sys/resource.h>

enum {
    LARGE_SHUFFLE = 256 * MR_MIB,
    SWEEPS = 16,
    STEP_MS = 1,
    WAIT_FACTOR = 30, /* So the coordinator waits for the disk a thirtieth of the time at most. */
};

static bool may_free(const mr_dispatcher *dispatcher, bool is_resumable) {
    const mr_job *job = &dispatcher->ledger->plan->job;
    /* A reduce command may be mended and the job resumed; and a failure drops the parts on S3. */
    bool may_reduce_again = dispatcher->settings->incremental || *job->output_url ||
                            (is_resumable && MR_COMMAND(job, reduce));
    return !may_reduce_again && !job->network_shuffle && dispatcher->reviewed &&
           !dispatcher->over &&
           dispatcher->tally->phases[MR_REDUCE].bytes_expected >= LARGE_SHUFFLE;
}

static void plan_sweep(mr_reclaimer *self, const mr_dispatcher *dispatcher) {
    mr_ledger *ledger = dispatcher->ledger;
    const uint32_t maps = mr_plan_maps(ledger->plan), partitions = ledger->plan->job.partitions;
    const mr_phase_status *phases = dispatcher->tally->phases;
    uint64_t redone = phases[MR_MAP].redone + phases[MR_REDUCE].redone;
    if (redone != self->redone) *self = (mr_reclaimer){.redone = redone};
    while (self->reduced < partitions && ledger->outputs[maps + self->reduced] != MR_OUTPUT_GONE)
        self->reduced++;
    if (self->maps_left > 0 || self->reduced < self->swept + mr_divide_up(partitions, SWEEPS))
        return;
    self->swept = self->reduced;
    self->maps_left = maps;
    ledger->freed_partitions = MR_MAX(ledger->freed_partitions, self->swept);
}

static long times_blocked(void) {
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_nvcsw;
}

/* Many file systems write a range out before they free it, and a network one takes a round trip. */
void mr_reclaim(mr_reclaimer *self, const mr_dispatcher *dispatcher, bool is_resumable) {
    const uint64_t started_ms = mr_now_ms();
    if (started_ms < self->due_ms || !may_free(dispatcher, is_resumable)) return;
    plan_sweep(self, dispatcher);
    if (self->maps_left == 0) return;
    const mr_ledger *ledger = dispatcher->ledger;
    const long blocked = times_blocked();
    while (self->maps_left > 0 && mr_now_ms() <= started_ms + STEP_MS) {
        uint32_t map = --self->maps_left;
        char *path = mr_ledger_path(ledger, map, ledger->attempts[map]);
        mr_error err;
        if (mr_map_output_free(path, self->swept * ledger->plan->job.buckets_per_partition - 1,
                               &err) != MR_OK)
            self->maps_left = 0;
        free(path);
    }
    if (times_blocked() > blocked)
        self->due_ms = mr_now_ms() + WAIT_FACTOR * (mr_now_ms() - started_ms);
}
