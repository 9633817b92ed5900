/* The rules, judged from the simulator's own books and never from the scheduler's state. */
#include "world.h"

bool sim_require(sim_world *world, bool holds, const char *rule) {
    if (holds || *world->outcome.violation.text) return holds;
    world->outcome.violation = say("%s", rule);
    sim_trace(world, "VIOLATED: %s", rule);
    return false;
}

void sim_check_step(sim_world *world, const mr_event *event, const mr_actions *actions) {
    if (event->kind == MR_EVENT_TIMER)
        sim_require(world, actions->wake_at_ms > world->now_ms, "a timer meets all its deadlines");
    for (size_t i = 0; i < actions->count; i++) {
        mr_action_kind kind = actions->items[i].kind;
        if (kind == MR_ACTION_FINISH || kind == MR_ACTION_FAIL)
            sim_require(world, i + 1 == actions->count, "nothing follows the verdict");
        /* Or else heartbeats would hide a timer that was never asked for. */
        if (event->kind == MR_EVENT_HEARTBEAT && world->now_ms < world->wake_at_ms)
            sim_require(world, kind == MR_ACTION_WAIT, "no work waits for a heartbeat");
    }
}

static bool check_peer(sim_world *world, const mr_action *action) {
    bool known = action->worker >= 1 && action->worker <= world->peer_count;
    if (!sim_require(world, known && world->peers[action->worker - 1].connected,
                     "only a connected worker is addressed"))
        return false;
    bool is_answer = action->kind == MR_ACTION_RUN || action->kind == MR_ACTION_WAIT;
    return sim_require(world, !is_answer || world->peers[action->worker - 1].asking[action->slot],
                       "only a slot that asked is answered");
}

static void check_backup(sim_world *world, const mr_action *run) {
    const mr_sched_options *options = &world->scenario->options;
    uint32_t used = world->tasks[run->task].failures;
    for (size_t i = 0; i < world->attempt_count && options->timeout_ms; i++) {
        const sim_attempt *attempt = world->attempts[i];
        used +=
            attempt->task == run->task && attempt->id >> 32 == world->epoch && !attempt->settled;
    }
    sim_require(world, !options->max_failures || used < options->max_failures,
                "backups count as attempts");
}

static void check_run(sim_world *world, const mr_action *run) {
    uint64_t last = world->attempt_count ? world->attempts[world->attempt_count - 1]->id : 0;
    sim_require(world, run->attempt > last && run->attempt >> 32 == world->epoch,
                "an attempt's id is new, and carries the epoch");
    sim_require(world, !world->tasks[run->task].accepted, "finished work is not done again");
    const sim_task *task = &world->tasks[run->task];
    sim_require(world, !task->lacks_start || task->result,
                "a map first runs once its start is known");
    const uint32_t max_slots = world->scenario->options.max_slots;
    sim_require(world, !max_slots || run->slot < max_slots, "a stage keeps to its slots");
    if (run->is_backup) check_backup(world, run);
    if (run->task < world->maps || !world->inputs_stale) return;
    for (uint32_t map = 0; map < world->maps; map++)
        sim_require(world, world->tasks[map].accepted, "a reduce starts after every map");
}

static void check_fate(sim_world *world, const mr_event *event, const mr_action *action) {
    const sim_attempt *attempt = sim_find_attempt(world, action->attempt);
    const sim_attempt *accepted = world->tasks[action->task].accepted;
    if (!attempt || attempt->task != action->task) {
        sim_require(world, false, "an action names an attempt at its task");
    } else if (action->kind == MR_ACTION_ACCEPT) {
        sim_require(world, !accepted, "a task has one accepted attempt");
        sim_require(world, event->kind == MR_EVENT_DONE && event->attempt == attempt->id,
                    "the attempt that is accepted is the one that reported");
        sim_require(world, !attempt->settled, "an attempt that is over is never accepted");
    } else if (action->kind == MR_ACTION_REOPEN) {
        sim_require(world, attempt == accepted, "only the accepted attempt is reopened");
        bool spoilt = attempt->inputs ? attempt->inputs->fingerprint != sim_fingerprint(world)
                                      : !sim_is_readable(attempt);
        sim_require(world, spoilt, "a sound result is never reopened");
    } else {
        sim_require(world, attempt != accepted, "accepted output is never discarded");
    }
}

static void check_failure(sim_world *world, const mr_action *fail) {
    const sim_task *task = &world->tasks[fail->task];
    const mr_sched_options *options = &world->scenario->options;
    bool lost = fail->cause == MR_CAUSE_WORKER_LOST || fail->cause == MR_CAUSE_OUTPUT_LOST;
    uint32_t limit = lost ? options->max_losses : options->max_failures;
    sim_require(world, limit > 0 && (lost ? task->losses : task->failures) >= limit,
                "a job fails only when a task reaches a limit");
    sim_require(world, world->started_ms < world->scenario->heal_at_ms,
                "a job resumed on a healed cluster does not fail");
}

/* A map's counters may stand without its file, once every reduce has read it. */
static void check_result(sim_world *world) {
    uint32_t reduces = world->task_count - world->maps;
    uint64_t fingerprint = sim_fingerprint(world);
    uint64_t input = 0, mapped = 0, emitted = 0, reduced = 0;
    for (uint32_t number = 0; number < world->task_count; number++) {
        const sim_task *task = &world->tasks[number];
        const sim_attempt *result = task->result;
        if (!result) {
            sim_require(world, false, "every task has a result");
            return;
        }
        if (number >= world->maps || reduces == 0)
            sim_require(world, task->accepted && result->exists, "every part is there to publish");
        if (number >= world->maps) {
            sim_require(world, result->inputs->fingerprint == fingerprint,
                        "no result mixes the outputs of different attempts at a map");
            reduced += result->records_in;
        } else {
            input += task->bytes;
            mapped += result->records_in;
            emitted += result->records_out * reduces;
        }
    }
    sim_require(world, mapped == input && reduced == emitted, "every record is counted once");
}

bool sim_check_action(sim_world *world, const mr_event *event, const mr_action *action) {
    if (!sim_require(world, action->task < world->task_count, "an action names a task"))
        return false;
    switch (action->kind) {
    case MR_ACTION_RUN:
        if (check_peer(world, action)) check_run(world, action);
        break;
    case MR_ACTION_CANCEL:
        if (check_peer(world, action)) check_fate(world, event, action);
        break;
    case MR_ACTION_WAIT:
    case MR_ACTION_DROP:
    case MR_ACTION_SET_ASIDE: check_peer(world, action); break;
    case MR_ACTION_ACCEPT:
    case MR_ACTION_DISCARD:
    case MR_ACTION_REOPEN:
    case MR_ACTION_GIVE_UP: check_fate(world, event, action); break;
    case MR_ACTION_FINISH: check_result(world); break;
    case MR_ACTION_FAIL: check_failure(world, action); break;
    }
    return !*world->outcome.violation.text;
}
