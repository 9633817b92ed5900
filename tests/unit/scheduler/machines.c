/* A machine behaves as src/worker does, except where it can be more trying: it asks again when an
 * answer never comes, and it reports to a new coordinator on attempts that an old one started. */
#include "world.h"

#include "base/hash.h"

enum {
    HEARTBEAT_MS = 500,
    ASK_AGAIN_MS = 12000, /* Longer than a long poll. */
    FETCH_MS = 1000,      /* How far into a reduce it finds that input is missing. */
    BREAKDOWN_MS = 5,     /* How long a broken worker takes to fail a task. */
    SLOWDOWN = 10,
};

void sim_request(sim_world *world, sim_machine *machine, mr_event event) {
    event.worker = machine->worker;
    if (machine->worker)
        sim_send(world,
                 (sim_happening){SIM_REQUEST, machine->epoch, .machine = machine, .event = event});
}

static void ask(sim_world *world, sim_machine *machine, uint32_t slot) {
    machine->slots[slot] = (sim_slot){.since_ms = world->now_ms};
    sim_request(world, machine, (mr_event){MR_EVENT_GET_TASK, .slot = slot});
}

static mr_event report_on(const sim_machine *machine, uint32_t slot, mr_event_kind kind) {
    const sim_attempt *attempt = machine->slots[slot].attempt;
    return (mr_event){kind, .slot = slot, .task = attempt->task, .attempt = attempt->id};
}

static void report_progress(sim_world *world, sim_machine *machine, uint32_t number) {
    const sim_slot *slot = &machine->slots[number];
    mr_event progress = report_on(machine, number, MR_EVENT_PROGRESS);
    if (!sim_suffers(world, machine, SIM_STALL))
        progress.pulse = MR_MIN(world->now_ms - slot->since_ms, slot->duration_ms);
    progress.bytes = world->tasks[progress.task].bytes * progress.pulse / slot->duration_ms;
    sim_request(world, machine, progress);
}

static bool should_register(const sim_world *world, const sim_machine *machine) {
    if (!world->sched || sim_suffers(world, machine, SIM_PARTITION)) return false;
    return machine->epoch != world->epoch || !world->peers[machine->worker - 1].connected;
}

static void beat(sim_world *world, sim_machine *machine) {
    bool is_new = should_register(world, machine);
    if (is_new) sim_register(world, machine);
    for (uint32_t i = 0; i < world->scenario->slots; i++) {
        if (machine->slots[i].attempt)
            report_progress(world, machine, i);
        else if (is_new || world->now_ms >= machine->slots[i].since_ms + ASK_AGAIN_MS)
            ask(world, machine, i);
    }
    sim_request(world, machine, (mr_event){MR_EVENT_HEARTBEAT});
}

/* It registers at its next tick. */
void sim_boot(sim_machine *machine) {
    machine->up = true;
}

void sim_tick(sim_world *world, sim_machine *machine) {
    if (machine->up) beat(world, machine);
    sim_plan(world, HEARTBEAT_MS, (sim_happening){SIM_TICK, .machine = machine});
}

/* The same task takes the same time on the same worker. */
static uint64_t duration_ms(const sim_world *world, const sim_machine *machine, uint32_t task) {
    const sim_scenario *scenario = world->scenario;
    if (sim_suffers(world, machine, SIM_BREAK)) return BREAKDOWN_MS;
    uint64_t luck = mr_hash_number(scenario->seed, (uint64_t)task << 32 | machine->worker);
    uint64_t spread = scenario->spread_percent * 10;
    uint64_t permille = random_between(&luck, 1000 - spread, 1000 + spread);
    uint64_t unit_ms = task < world->maps ? scenario->map_ms : scenario->reduce_ms;
    uint64_t healthy_ms =
        MR_MAX(unit_ms * world->tasks[task].bytes * permille / SIM_UNIT / 1000, 1);
    return sim_suffers(world, machine, SIM_SLOW) ? SLOWDOWN * healthy_ms : healthy_ms;
}

static void run(sim_world *world, sim_machine *machine, const mr_action *order) {
    sim_attempt *attempt = sim_find_attempt(world, order->attempt);
    if (attempt->started) return;
    attempt->started = true;
    uint64_t takes_ms = duration_ms(world, machine, attempt->task);
    machine->slots[order->slot] = (sim_slot){attempt, world->now_ms, takes_ms};
    if (attempt->inputs)
        sim_plan(world, MR_MIN(takes_ms / 2, FETCH_MS),
                 (sim_happening){SIM_FETCH, .machine = machine, .action = *order});
    sim_plan(world, takes_ms, (sim_happening){SIM_FINISH, .machine = machine, .action = *order});
}

void sim_obey(sim_world *world, const sim_happening *reply) {
    sim_machine *machine = reply->machine;
    const mr_action *order = &reply->action;
    if (reply->epoch != machine->epoch || order->worker != machine->worker) return;
    const sim_attempt *running = machine->slots[order->slot].attempt;
    if (order->kind == MR_ACTION_RUN && !running) run(world, machine, order);
    if (order->kind == MR_ACTION_WAIT && !running) ask(world, machine, order->slot);
    if (order->kind == MR_ACTION_CANCEL && running && running->id == order->attempt)
        ask(world, machine, order->slot);
}

void sim_fail_attempt(sim_world *world, sim_machine *machine, uint32_t slot, mr_blame blame) {
    mr_event failed = report_on(machine, slot, MR_EVENT_FAILED);
    failed.blame = blame;
    sim_request(world, machine, failed);
    ask(world, machine, slot);
}

static bool can_fetch(sim_world *world, const sim_inputs *inputs) {
    if (inputs == world->readable_inputs) return true;
    for (uint32_t map = 0; map < world->maps; map++)
        if (!sim_is_readable(inputs->maps[map])) return false;
    world->readable_inputs = inputs;
    return true;
}

static void complete(sim_world *world, sim_machine *machine, uint32_t slot) {
    sim_attempt *attempt = machine->slots[slot].attempt;
    const sim_task *task = &world->tasks[attempt->task];
    attempt->exists = true;
    if (attempt->inputs) {
        attempt->records_in = attempt->inputs->records;
    } else {
        /* An unstable map has few outcomes, so that it sometimes returns to an earlier one. */
        uint64_t variant = task->unstable ? random_between(&world->random, 0, 2) : 0;
        attempt->checksum = mr_hash_number(attempt->task, variant);
        attempt->records_in = task->bytes;
        attempt->records_out = attempt->checksum % 1000;
    }
    mr_event done = report_on(machine, slot, MR_EVENT_DONE);
    done.checksum = attempt->checksum;
    done.bytes = task->bytes;
    sim_request(world, machine, done);
    ask(world, machine, slot);
}

void sim_work(sim_world *world, const sim_happening *work) {
    sim_machine *machine = work->machine;
    uint32_t slot = work->action.slot;
    const sim_attempt *attempt = machine->slots[slot].attempt;
    if (!attempt || attempt->id != work->action.attempt) return;
    if (sim_suffers(world, machine, SIM_STALL))
        sim_plan(world, machine->until_ms[SIM_STALL] - world->now_ms, *work);
    else if (sim_suffers(world, machine, SIM_BREAK))
        sim_fail_attempt(world, machine, slot, MR_BLAME_TASK);
    else if (work->kind == SIM_FINISH)
        complete(world, machine, slot);
    else if (!can_fetch(world, attempt->inputs))
        sim_fail_attempt(world, machine, slot, MR_BLAME_NOBODY);
}
