#include "meter.h"

#include "base/memory.h"
#include "world.h"

#include <stdlib.h>
#include <time.h>

enum { BATCH_SIZE = 1 << 17 }; /* Between batches, the simulator empties the caches. */

struct sim_meter {
    mr_sched *twin;
    uint64_t spent_ns;
    bool finished;
    size_t count;
    mr_event events[BATCH_SIZE];
    uint64_t times_ms[BATCH_SIZE];
};

static uint64_t cpu_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void replay(sim_meter *meter) {
    uint64_t started_ns = cpu_ns();
    for (size_t i = 0; i < meter->count; i++) {
        mr_actions actions = mr_sched_step(meter->twin, &meter->events[i], meter->times_ms[i]);
        meter->finished =
            actions.count > 0 && actions.items[actions.count - 1].kind == MR_ACTION_FINISH;
    }
    meter->spent_ns += cpu_ns() - started_ns;
    meter->count = 0;
}

sim_meter *sim_meter_new(const sim_scenario *scenario) {
    assert(scenario->max_size == 1 && !scenario->faults);
    sim_meter *meter = MR_NEW(sim_meter);
    meter->twin = mr_sched_new(&scenario->options);
    for (uint32_t map = 0; map < scenario->options.maps; map++)
        mr_sched_describe(meter->twin, map, SIM_UNIT);
    return meter;
}

void sim_meter_add(sim_meter *meter, const mr_event *event, uint64_t now_ms) {
    meter->events[meter->count] = *event;
    meter->times_ms[meter->count] = now_ms;
    if (++meter->count == BATCH_SIZE) replay(meter);
}

uint64_t sim_meter_finish(sim_meter *meter) {
    replay(meter);
    assert(meter->finished); /* The twin came to the same end. */
    uint64_t spent_ns = meter->spent_ns;
    mr_sched_free(meter->twin);
    free(meter);
    return spent_ns;
}
