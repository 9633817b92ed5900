#include "world.h"

#include "base/hash.h"
#include "base/memory.h"
#include "meter.h"

#include <stdlib.h>

enum { MAX_DOWNTIME_MS = 3000 };

static int compare_to_id(const void *id, const void *attempt) {
    uint64_t a = *(const uint64_t *)id, b = (*(sim_attempt *const *)attempt)->id;
    return (a > b) - (a < b);
}

sim_attempt *sim_find_attempt(const sim_world *world, uint64_t id) {
    if (world->attempt_count == 0) return NULL;
    sim_attempt **found =
        bsearch(&id, world->attempts, world->attempt_count, sizeof *found, compare_to_id);
    return found ? *found : NULL;
}

uint64_t sim_fingerprint(const sim_world *world) {
    uint64_t fingerprint = 0;
    for (const sim_task *map = world->tasks; map < world->tasks + world->maps; map++)
        fingerprint = mr_hash_number(fingerprint, map->result ? map->result->checksum : 0);
    return fingerprint;
}

static const sim_inputs *list_inputs(sim_world *world) {
    if (!world->inputs_stale) return world->inputs[world->input_count - 1];
    sim_inputs *inputs = mr_alloc(1, sizeof *inputs + world->maps * sizeof *inputs->maps);
    inputs->fingerprint = sim_fingerprint(world);
    for (uint32_t map = 0; map < world->maps; map++) {
        inputs->maps[map] = world->tasks[map].accepted;
        inputs->records += inputs->maps[map]->records_out;
    }
    MR_PUSH(world->inputs, world->input_count, inputs);
    world->inputs_stale = false;
    return inputs;
}

static void reply(sim_world *world, const mr_action *action) {
    sim_peer *peer = &world->peers[action->worker - 1];
    if (action->kind != MR_ACTION_CANCEL) peer->asking[action->slot] = false;
    sim_send(world,
             (sim_happening){SIM_REPLY, world->epoch, .machine = peer->machine, .action = *action});
}

static void start_attempt(sim_world *world, const mr_action *run) {
    sim_attempt *attempt = MR_NEW(sim_attempt);
    attempt->id = run->attempt;
    attempt->task = run->task;
    attempt->machine = world->peers[run->worker - 1].machine;
    if (run->task >= world->maps) attempt->inputs = list_inputs(world);
    MR_PUSH(world->attempts, world->attempt_count, attempt);
    world->outcome.attempts++;
    world->outcome.backups += run->is_backup;
    reply(world, run);
}

static void settle(sim_world *world, const mr_action *action) {
    sim_task *task = &world->tasks[action->task];
    sim_attempt *attempt = sim_find_attempt(world, action->attempt);
    attempt->settled = true;
    if (action->kind == MR_ACTION_CANCEL) {
        reply(world, action);
    } else if (action->kind == MR_ACTION_ACCEPT) {
        attempt->digest = action->digest;
        task->accepted = task->result = attempt;
        world->inputs_stale |= action->task < world->maps;
        MR_PUSH(world->journal, world->journal_count, attempt);
    } else {
        attempt->exists = false;
        world->readable_inputs = NULL;
    }
}

static void perform(sim_world *world, const mr_action *action) {
    sim_task *task = &world->tasks[action->task];
    switch (action->kind) {
    case MR_ACTION_RUN: start_attempt(world, action); break;
    case MR_ACTION_WAIT: reply(world, action); break;
    case MR_ACTION_CANCEL:
    case MR_ACTION_ACCEPT:
    case MR_ACTION_DISCARD: settle(world, action); break;
    case MR_ACTION_REOPEN:
        settle(world, action);
        task->accepted = NULL;
        task->losses += action->task < world->maps;
        world->inputs_stale |= action->task < world->maps;
        world->outcome.reopened++;
        break;
    case MR_ACTION_GIVE_UP:
        settle(world, action);
        task->losses += action->cause == MR_CAUSE_WORKER_LOST;
        break;
    case MR_ACTION_DROP: world->peers[action->worker - 1].connected = false; break;
    case MR_ACTION_SET_ASIDE: break;
    case MR_ACTION_FINISH: world->finished = true; break;
    case MR_ACTION_FAIL: sim_stop_coordinator(world, 0); break; /* The user resumes the job. */
    }
}

static bool is_charged_to_task(const mr_event *event, const mr_action *action) {
    return action->kind == MR_ACTION_GIVE_UP &&
           (action->cause == MR_CAUSE_TIMEOUT ||
            (action->cause == MR_CAUSE_FAILED && event->blame == MR_BLAME_TASK));
}

static bool is_routine(const mr_event *event) {
    return event->kind == MR_EVENT_TIMER || event->kind == MR_EVENT_HEARTBEAT ||
           event->kind == MR_EVENT_PROGRESS;
}

void sim_step(sim_world *world, mr_event event) {
    if (!world->sched || world->finished || *world->outcome.violation.text) return;
    mr_actions actions = mr_sched_step(world->sched, &event, world->now_ms);
    world->outcome.events++;
    if (world->scenario->meter) sim_meter_add(world->scenario->meter, &event, world->now_ms);
    if (world->tracing && (actions.count > 0 || !is_routine(&event)))
        sim_trace(world, "%s", event_words(&event, world->maps).text);
    sim_check_step(world, &event, &actions);
    world->wake_at_ms = actions.wake_at_ms;
    for (size_t i = 0; i < actions.count; i++) {
        mr_action action = actions.items[i];
        if (world->tracing) sim_trace(world, "    -> %s", action_words(&action, world->maps).text);
        if (!sim_check_action(world, &event, &action)) return;
        world->tasks[action.task].failures += is_charged_to_task(&event, &action);
        perform(world, &action);
    }
}

void sim_register(sim_world *world, sim_machine *machine) {
    MR_PUSH(world->peers, world->peer_count, (sim_peer){machine, .connected = true});
    machine->epoch = world->epoch;
    machine->worker = (uint32_t)world->peer_count;
    sim_step(world, (mr_event){MR_EVENT_JOIN, machine->worker, .slots = world->scenario->slots});
}

static void report_if_unreadable(sim_world *world, const sim_attempt *map) {
    if (map && !sim_is_readable(map))
        sim_step(world, (mr_event){MR_EVENT_OUTPUT_LOST, .task = map->task, .attempt = map->id});
}

/* A report of progress stands for the announcement of a cut. */
static void pass_cut_on(sim_world *world, const mr_event *event) {
    const uint32_t next = event->task + 1;
    if (event->kind != MR_EVENT_PROGRESS && event->kind != MR_EVENT_DONE) return;
    if (next >= world->maps || !world->tasks[next].starts_late) return;
    world->tasks[next].lacks_start = false;
    sim_step(world, (mr_event){MR_EVENT_READY, .task = next});
}

/* Unlike the dispatcher, this passes on what a worker says after it was dropped. */
void sim_receive(sim_world *world, const sim_happening *request) {
    if (!world->sched || request->epoch != world->epoch) return;
    const mr_event *event = &request->event;
    sim_peer *peer = &world->peers[event->worker - 1];
    if (event->kind == MR_EVENT_GET_TASK) peer->asking[event->slot] = true;
    if (event->kind == MR_EVENT_LEAVE || event->kind == MR_EVENT_LOST) peer->connected = false;
    if (event->kind == MR_EVENT_FAILED && event->blame == MR_BLAME_NOBODY) {
        const sim_inputs *inputs = sim_find_attempt(world, event->attempt)->inputs;
        for (uint32_t map = 0; map < world->maps; map++)
            report_if_unreadable(world, inputs->maps[map]);
    }
    sim_step(world, *event);
    pass_cut_on(world, event);
    if (event->kind != MR_EVENT_LOST || !world->scenario->announce_losses) return;
    for (const sim_task *map = world->tasks; map < world->tasks + world->maps; map++)
        if (map->accepted && map->accepted->machine == request->machine)
            report_if_unreadable(world, map->accepted);
}

static void restore(sim_world *world) {
    for (sim_task *task = world->tasks; task < world->tasks + world->task_count; task++)
        *task = (sim_task){task->bytes, task->unstable, task->starts_late};
    for (size_t i = 0; i < world->journal_count; i++)
        world->tasks[world->journal[i]->task].result = world->journal[i];
    for (uint32_t number = 0; number < world->task_count; number++) {
        sim_task *task = &world->tasks[number];
        if (number < world->maps) mr_sched_describe(world->sched, number, task->bytes);
        sim_attempt *result = task->result;
        if (!result) continue;
        if (result->exists) task->accepted = result;
        mr_sched_restore(world->sched, number, result->id, result->digest, result->exists);
        sim_trace(world, "    restores %s%s", task_words(number, world->maps).text,
                  result->exists ? "" : ", whose output is gone");
    }
}

static void withhold_maps(sim_world *world) {
    for (uint32_t map = 0; map < world->maps; map++) {
        sim_task *task = &world->tasks[map];
        task->lacks_start = task->starts_late && !task[-1].result;
        if (task->lacks_start) mr_sched_withhold(world->sched, map);
    }
}

void sim_start_coordinator(sim_world *world) {
    mr_sched_options options = world->scenario->options;
    options.epoch = ++world->epoch;
    sim_trace(world, "coordinator %u starts", world->epoch);
    world->sched = mr_sched_new(&options);
    world->started_ms = world->wake_at_ms = world->now_ms;
    world->peer_count = 0;
    world->inputs_stale = true;
    world->journal_synced = world->journal_count;
    restore(world);
    withhold_maps(world);
    sim_step(world, (mr_event){MR_EVENT_TIMER});
    if (world->scenario->band_width > 0)
        sim_step(world, (mr_event){MR_EVENT_REVIEWED, .band_width = world->scenario->band_width});
}

void sim_stop_coordinator(sim_world *world, uint32_t lost_commits) {
    size_t lost = MR_MIN(lost_commits, world->journal_count - world->journal_synced);
    sim_trace(world, "! coordinator %u ends, commits lost: %zu", world->epoch, lost);
    world->journal_count -= lost;
    mr_sched_free(world->sched);
    world->sched = NULL;
    world->wake_at_ms = MR_NEVER;
    world->outcome.restarts++;
    sim_plan(world, random_between(&world->random, 0, MAX_DOWNTIME_MS),
             (sim_happening){SIM_RESUME});
}
