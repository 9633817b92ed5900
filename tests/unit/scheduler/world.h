/* The simulator's state, shared by its files:
 *   sim.c          the main loop, and the trace
 *   agenda.c       what will happen when, and the network
 *   coordinator.c  performs the scheduler's actions as the dispatcher does, and keeps a journal
 *   machines.c     the workers
 *   faults.c       what goes wrong
 *   checks.c       what must hold all the same */
#pragma once

#include "random.h"
#include "sim.h"

enum { SIM_UNIT = 1000000 }; /* The bytes in a task of size 1. */

typedef struct sim_attempt sim_attempt;
typedef struct sim_machine sim_machine;

/* The map outputs that a reduce was told to read. */
typedef struct {
    uint64_t fingerprint; /* Of their checksums. It owes nothing to the scheduler's digest. */
    uint64_t records;     /* For each partition. */
    sim_attempt *maps[];
} sim_inputs;

struct sim_attempt {
    uint64_t id;
    uint32_t task;
    const sim_machine *machine;
    const sim_inputs *inputs; /* NULL for a map. */
    uint64_t checksum, digest;
    uint64_t records_in, records_out; /* Its counters. */
    bool started;
    bool exists, damaged; /* Its file. */
    bool settled;         /* It has been accepted, cancelled, given up or discarded. */
};

typedef struct {
    uint64_t bytes;
    bool unstable, starts_late;
    bool lacks_start;
    /* The coordinator's ledger. As in the real one, a result outlasts its reopening. */
    sim_attempt *accepted, *result;
    uint32_t failures, losses;
} sim_task;

typedef struct {
    sim_attempt *attempt; /* NULL while it waits for one. */
    uint64_t since_ms, duration_ms;
} sim_slot;

struct sim_machine {
    bool up;
    uint32_t epoch, worker; /* Who it last registered with, and as. */
    uint64_t until_ms[SIM_FAULT_KINDS];
    sim_slot slots[SIM_MAX_SLOTS];
};

/* A worker, as the coordinator knows it. */
typedef struct {
    sim_machine *machine;
    bool connected;
    bool asking[SIM_MAX_SLOTS];
} sim_peer;

typedef enum {
    SIM_REQUEST, /* `event` reaches the coordinator. */
    SIM_REPLY,   /* `action` reaches the machine. */
    SIM_TICK,    /* The machine's heartbeat is due. */
    SIM_FETCH,   /* `action`'s reduce reads its input. */
    SIM_FINISH,  /* `action`'s attempt comes to its end. */
    SIM_BOOT,
    SIM_RESUME,
    SIM_FAULT,
    SIM_KILLS,
} sim_happening_kind;

typedef struct {
    sim_happening_kind kind;
    uint32_t epoch; /* Of a message's connection. */
    uint64_t at_ms, order;
    sim_machine *machine;
    union {
        mr_event event;
        mr_action action;
    };
} sim_happening;

typedef struct {
    const sim_scenario *scenario;
    uint32_t maps, task_count;
    bool tracing, finished;
    uint64_t random, now_ms;
    sim_outcome outcome;

    sim_happening *agenda; /* A heap. */
    size_t agenda_count, agenda_capacity;
    uint64_t planned;

    sim_task *tasks;
    sim_machine *machines;
    sim_attempt **attempts; /* Of every epoch, by rising id. */
    size_t attempt_count;
    sim_inputs **inputs;
    size_t input_count;
    const sim_inputs *readable_inputs; /* Found whole since a file was last lost or damaged. */
    bool inputs_stale; /* A map has been accepted or reopened since the last were listed. */

    mr_sched *sched; /* NULL while the coordinator is down. */
    uint32_t epoch;
    uint64_t started_ms, wake_at_ms;
    sim_peer *peers; /* By worker id - 1. */
    size_t peer_count;
    sim_attempt **journal;
    size_t journal_count, journal_synced;
} sim_world;

static inline bool sim_suffers(const sim_world *world, const sim_machine *machine,
                               sim_fault fault) {
    return world->now_ms < machine->until_ms[fault];
}

static inline bool sim_is_readable(const sim_attempt *attempt) {
    return attempt->exists && !attempt->damaged;
}

/* sim.c */
MR_PRINTF(2, 3) void sim_trace(const sim_world *world, const char *format, ...);

/* agenda.c */
void sim_plan(sim_world *world, uint64_t delay_ms, sim_happening happening);
sim_happening sim_take_next(sim_world *world);
void sim_send(sim_world *world, sim_happening message);

/* coordinator.c */
sim_attempt *sim_find_attempt(const sim_world *world, uint64_t id);
uint64_t sim_fingerprint(const sim_world *world);
void sim_start_coordinator(sim_world *world);
void sim_stop_coordinator(sim_world *world, uint32_t lost_commits);
void sim_step(sim_world *world, mr_event event);
void sim_register(sim_world *world, sim_machine *machine);
void sim_receive(sim_world *world, const sim_happening *request);

/* machines.c */
void sim_boot(sim_machine *machine);
void sim_tick(sim_world *world, sim_machine *machine);
void sim_obey(sim_world *world, const sim_happening *reply);
void sim_work(sim_world *world, const sim_happening *work);
void sim_fail_attempt(sim_world *world, sim_machine *machine, uint32_t slot, mr_blame blame);
void sim_request(sim_world *world, sim_machine *machine, mr_event event);

/* faults.c */
void sim_strike(sim_world *world);
void sim_kill_many(sim_world *world);

/* checks.c. The first violation ends the run. */
bool sim_require(sim_world *world, bool holds, const char *rule);
void sim_check_step(sim_world *world, const mr_event *event, const mr_actions *actions);
/* Before it is performed. Returns whether it may be. */
bool sim_check_action(sim_world *world, const mr_event *event, const mr_action *action);
