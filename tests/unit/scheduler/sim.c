#include "world.h"

#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { TIME_TO_FINISH_MS = 3600000, MAX_START_MS = 499 };

void sim_trace(const sim_world *world, const char *format, ...) {
    if (!world->tracing) return;
    printf("%9.3f  ", (double)world->now_ms / 1000);
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
}

static void set_up(sim_world *world) {
    const sim_scenario *scenario = world->scenario;
    assert(scenario->slots <= SIM_MAX_SLOTS && scenario->kills <= scenario->machines);
    world->tasks = mr_alloc(world->task_count, sizeof *world->tasks);
    for (sim_task *task = world->tasks; task < world->tasks + world->task_count; task++) {
        uint64_t max_size = random_chance(&world->random, 25) ? scenario->max_size : 1;
        task->bytes = random_between(&world->random, SIM_UNIT, max_size * SIM_UNIT);
        task->unstable = random_chance(&world->random, scenario->unstable_percent);
        task->starts_late = task > world->tasks && task < world->tasks + world->maps &&
                            scenario->late_percent > 0 &&
                            random_chance(&world->random, scenario->late_percent);
    }
    world->machines = mr_alloc(scenario->machines, sizeof *world->machines);
    for (uint32_t i = 0; i < scenario->machines; i++) {
        world->machines[i].up = true;
        sim_plan(world, random_between(&world->random, 0, MAX_START_MS),
                 (sim_happening){SIM_TICK, .machine = &world->machines[i]});
    }
    if (scenario->faults) sim_plan(world, scenario->fault_gap_ms, (sim_happening){SIM_FAULT});
    if (scenario->kills) sim_plan(world, scenario->kill_at_ms, (sim_happening){SIM_KILLS});
    sim_start_coordinator(world);
}

static void tear_down(sim_world *world) {
    for (size_t i = 0; i < world->attempt_count; i++) free(world->attempts[i]);
    for (size_t i = 0; i < world->input_count; i++) free(world->inputs[i]);
    mr_sched_free(world->sched);
    free(world->agenda);
    free(world->tasks);
    free(world->machines);
    free(world->attempts);
    free(world->inputs);
    free(world->peers);
    free(world->journal);
}

static void happen(sim_world *world, const sim_happening *next) {
    sim_machine *machine = next->machine;
    if (machine && next->kind != SIM_REQUEST && sim_suffers(world, machine, SIM_FREEZE)) {
        sim_plan(world, machine->until_ms[SIM_FREEZE] - world->now_ms, *next);
        return;
    }
    switch (next->kind) {
    case SIM_REQUEST: sim_receive(world, next); break;
    case SIM_REPLY: sim_obey(world, next); break;
    case SIM_TICK: sim_tick(world, machine); break;
    case SIM_FETCH:
    case SIM_FINISH: sim_work(world, next); break;
    case SIM_BOOT: sim_boot(machine); break;
    case SIM_RESUME: sim_start_coordinator(world); break;
    case SIM_FAULT: sim_strike(world); break;
    case SIM_KILLS: sim_kill_many(world); break;
    }
}

/* The agenda is never empty, because machines tick even while they are down. */
static void advance(sim_world *world) {
    if (world->wake_at_ms <= world->agenda[0].at_ms) {
        world->now_ms = MR_MAX(world->now_ms, world->wake_at_ms);
        sim_step(world, (mr_event){MR_EVENT_TIMER});
    } else {
        sim_happening next = sim_take_next(world);
        world->now_ms = next.at_ms;
        happen(world, &next);
    }
}

sim_outcome sim_run(const sim_scenario *scenario, bool trace) {
    sim_world world = {.scenario = scenario,
                       .maps = scenario->options.maps,
                       .task_count = scenario->options.maps + scenario->options.reduces,
                       .tracing = trace,
                       .random = ~scenario->seed};
    set_up(&world);
    while (!world.finished && !*world.outcome.violation.text) {
        advance(&world);
        sim_require(&world, world.now_ms < scenario->heal_at_ms + TIME_TO_FINISH_MS,
                    "the job finishes once the cluster has healed");
    }
    world.outcome.elapsed_ms = world.now_ms;
    tear_down(&world);
    return world.outcome;
}
