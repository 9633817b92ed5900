#include "world.h"

#include <string.h>

enum { MAX_FAULT_MS = 40000, MAX_LOST_COMMITS = 4 };

static const char *const VERBS[SIM_FAULT_KINDS] = {
    [SIM_CRASH] = "crashes",        [SIM_LEAVE] = "shuts down", [SIM_FREEZE] = "freezes",
    [SIM_STALL] = "stalls",         [SIM_SLOW] = "is slow",     [SIM_BREAK] = "is broken",
    [SIM_PARTITION] = "is cut off",
};

static void take_down(sim_world *world, sim_machine *machine, uint64_t downtime_ms) {
    memset(machine->slots, 0, sizeof machine->slots);
    machine->up = false;
    machine->epoch = machine->worker = 0;
    sim_plan(world, downtime_ms, (sim_happening){SIM_BOOT, .machine = machine});
    if (!world->scenario->local_output || world->task_count == world->maps) return;
    world->readable_inputs = NULL;
    for (size_t i = 0; i < world->attempt_count; i++) {
        sim_attempt *attempt = world->attempts[i];
        if (attempt->machine == machine && attempt->task < world->maps) attempt->exists = false;
    }
}

void sim_kill_many(sim_world *world) {
    for (uint32_t i = 0; i < world->scenario->kills; i++) {
        sim_request(world, &world->machines[i], (mr_event){MR_EVENT_LOST});
        take_down(world, &world->machines[i], 0);
    }
}

static void afflict(sim_world *world, sim_machine *machine, sim_fault fault) {
    uint64_t lasts_ms = random_between(&world->random, 0, MAX_FAULT_MS);
    lasts_ms >>= random_between(&world->random, 0, 4);
    lasts_ms = MR_MIN(lasts_ms, world->scenario->heal_at_ms - world->now_ms);
    machine->until_ms[fault] = world->now_ms + lasts_ms;
    sim_trace(world, "! w%u %s for %.3f s", machine->worker, VERBS[fault], (double)lasts_ms / 1000);
    if (fault == SIM_LEAVE) sim_request(world, machine, (mr_event){MR_EVENT_LEAVE});
    if (fault == SIM_CRASH && random_chance(&world->random, 70))
        sim_request(world, machine, (mr_event){MR_EVENT_LOST});
    if (fault == SIM_LEAVE || fault == SIM_CRASH) take_down(world, machine, lasts_ms);
}

/* The maps of a job with no reduces write parts, which are synced. */
static void spoil_output(sim_world *world, sim_fault fault) {
    sim_attempt *map = world->tasks[random_between(&world->random, 0, world->maps - 1)].accepted;
    if (!map || world->task_count == world->maps) return;
    sim_trace(world, "! the output of m%u is %s", map->task,
              fault == SIM_LOSE_OUTPUT ? "lost" : "damaged");
    world->readable_inputs = NULL;
    if (fault == SIM_LOSE_OUTPUT)
        map->exists = false;
    else
        map->damaged = true;
}

static void inflict(sim_world *world, sim_fault fault) {
    const sim_scenario *scenario = world->scenario;
    sim_machine *machine =
        &world->machines[random_between(&world->random, 0, scenario->machines - 1)];
    uint32_t slot = random_between(&world->random, 0, scenario->slots - 1);
    switch (fault) {
    case SIM_FAIL_ATTEMPT:
        if (machine->slots[slot].attempt) sim_fail_attempt(world, machine, slot, MR_BLAME_TASK);
        break;
    case SIM_LOSE_OUTPUT:
    case SIM_DAMAGE_OUTPUT: spoil_output(world, fault); break;
    case SIM_RESTART:
        if (world->sched)
            sim_stop_coordinator(world, random_between(&world->random, 0, MAX_LOST_COMMITS));
        break;
    default:
        if (machine->up) afflict(world, machine, fault);
    }
}

void sim_strike(sim_world *world) {
    const sim_scenario *scenario = world->scenario;
    if (world->now_ms >= scenario->heal_at_ms) {
        sim_trace(world, "the cluster has healed");
        return;
    }
    uint32_t fault = random_between(&world->random, 0, SIM_FAULT_KINDS - 1);
    if (scenario->faults >> fault & 1) inflict(world, (sim_fault)fault);
    sim_plan(world, random_between(&world->random, 0, 2 * scenario->fault_gap_ms),
             (sim_happening){SIM_FAULT});
}
