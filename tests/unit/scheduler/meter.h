/* Measures the scheduler's CPU time apart from the simulator's.
 *
 * A step takes about as long as reading the clock, so steps are not timed one by one. The meter
 * keeps a twin of the scheduler, and replays the same events through it in timed batches. */
#pragma once

#include "sim.h"

typedef struct sim_meter sim_meter;

/* For a scenario whose tasks are all of size 1, and whose coordinator never restarts. */
sim_meter *sim_meter_new(const sim_scenario *scenario);
void sim_meter_add(sim_meter *meter, const mr_event *event, uint64_t now_ms);
/* Returns the nanoseconds that all the events took, and frees the meter. */
uint64_t sim_meter_finish(sim_meter *meter);
