#include "world.h"

#include "base/memory.h"

enum { LATENCY_MS = 1, MAX_DELAY_MS = 15000 };

/* Ties go to whichever was planned first, so a healthy network keeps messages in order. */
static bool precedes(const sim_happening *a, const sim_happening *b) {
    return a->at_ms != b->at_ms ? a->at_ms < b->at_ms : a->order < b->order;
}

void sim_plan(sim_world *world, uint64_t delay_ms, sim_happening happening) {
    if (world->agenda_count == world->agenda_capacity) {
        world->agenda_capacity = 2 * world->agenda_capacity + 64;
        world->agenda = mr_resize(world->agenda, world->agenda_capacity, sizeof happening);
    }
    happening.at_ms = world->now_ms + delay_ms;
    happening.order = world->planned++;
    sim_happening *heap = world->agenda;
    size_t hole = world->agenda_count++;
    for (; hole > 0 && precedes(&happening, &heap[(hole - 1) / 2]); hole = (hole - 1) / 2)
        heap[hole] = heap[(hole - 1) / 2];
    heap[hole] = happening;
}

sim_happening sim_take_next(sim_world *world) {
    sim_happening *heap = world->agenda;
    size_t count = --world->agenda_count, hole = 0;
    sim_happening next = heap[0], last = heap[count];
    for (size_t child; (child = 2 * hole + 1) < count; hole = child) {
        child += child + 1 < count && precedes(&heap[child + 1], &heap[child]);
        if (!precedes(&heap[child], &last)) break;
        heap[hole] = heap[child];
    }
    heap[hole] = last;
    return next;
}

static bool befalls(sim_world *world, const sim_happening *message, uint32_t percent,
                    const char *fate) {
    if (world->now_ms >= world->scenario->heal_at_ms || !random_chance(&world->random, percent))
        return false;
    if (world->tracing) {
        phrase what = message->kind == SIM_REQUEST ? event_words(&message->event, world->maps)
                                                   : action_words(&message->action, world->maps);
        sim_trace(world, "! the network %s \"%s\"", fate, what.text);
    }
    return true;
}

void sim_send(sim_world *world, sim_happening message) {
    const sim_scenario *scenario = world->scenario;
    if (sim_suffers(world, message.machine, SIM_PARTITION) ||
        befalls(world, &message, scenario->loss_percent, "loses"))
        return;
    bool late = befalls(world, &message, scenario->delay_percent, "delays");
    sim_plan(world, late ? random_between(&world->random, 2, MAX_DELAY_MS) : LATENCY_MS, message);
    if (befalls(world, &message, scenario->repeat_percent, "repeats"))
        sim_plan(world, random_between(&world->random, 1, MAX_DELAY_MS), message);
}
