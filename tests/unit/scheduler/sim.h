/* Runs a job through the real scheduler, on a made-up cluster and in virtual time.
 *
 * Faults strike until the cluster heals, and then the job must finish. Every action is checked on
 * the way. The same scenario gives the same run, so a seed is all that a bug report needs. */
#pragma once

#include "words.h"

typedef enum {
    SIM_CRASH,         /* A worker dies, with or without a hangup, and comes back later. */
    SIM_LEAVE,         /* It says goodbye first. */
    SIM_FREEZE,        /* It stops, heartbeats and all, and later goes on. */
    SIM_STALL,         /* Its attempts stop, while its heartbeats go on. */
    SIM_SLOW,          /* The attempts that it starts take ten times as long. */
    SIM_BREAK,         /* It fails every task. */
    SIM_PARTITION,     /* It works on, but no message gets to it or from it. */
    SIM_FAIL_ATTEMPT,  /* One of its attempts fails. */
    SIM_LOSE_OUTPUT,   /* A map's file is gone. */
    SIM_DAMAGE_OUTPUT, /* It is there, but cannot be read. */
    SIM_RESTART,       /* The coordinator dies, and its journal may lose the last commits. */
    SIM_FAULT_KINDS,
} sim_fault;

enum { SIM_MAX_SLOTS = 3 };

typedef struct {
    uint64_t seed;
    mr_sched_options options;
    uint32_t machines, slots;
    uint32_t band_width;

    uint64_t map_ms, reduce_ms; /* For a task of size 1. */
    uint32_t max_size;          /* One task in four is up to this many times larger. */
    uint32_t spread_percent;    /* An attempt takes up to this much more time, or less. */
    uint32_t unstable_percent;  /* Of maps, which may write something else each time. */
    uint32_t late_percent;      /* Of maps, which must hear from the one before them to start. */
    bool local_output;          /* Map output dies with its worker. */
    bool announce_losses;       /* The coordinator says so at the hangup, before any fetch fails. */

    uint64_t heal_at_ms;
    uint32_t faults; /* A bit for each sim_fault that may strike. */
    uint64_t fault_gap_ms;
    uint32_t loss_percent, delay_percent, repeat_percent; /* Of messages. */

    uint32_t kills; /* This many workers are killed together, and restarted at once. */
    uint64_t kill_at_ms;

    struct sim_meter *meter; /* If set, it is given every event. */
} sim_scenario;

typedef struct {
    phrase violation; /* Empty if all went well. */
    uint64_t elapsed_ms;
    uint64_t events, attempts, backups, reopened, restarts;
} sim_outcome;

/* The scheduler's options on a cluster, and for the lab's programs. */
mr_sched_options sim_production_options(uint32_t maps, uint32_t reduces);
mr_sched_options sim_lab_options(uint32_t maps, uint32_t reduces);

/* A small job with no faults at all, and the same under a random choice of them. */
sim_scenario sim_healthy_scenario(uint64_t seed);
sim_scenario sim_faulty_scenario(uint64_t seed);
/* The sort in section 5 of the MapReduce paper. */
sim_scenario sim_paper_scenario(uint64_t seed, uint32_t kills);
/* A share of the paper's large job: 200,000 maps and 5,000 reduces on 2,000 workers. */
sim_scenario sim_large_scenario(uint64_t seed, uint32_t percent);

/* A trace goes to standard output. */
sim_outcome sim_run(const sim_scenario *scenario, bool trace);
