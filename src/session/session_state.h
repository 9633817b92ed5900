/* The parts of a running job. Each is a module's own, and session.c sets them up in this order. */
#pragma once

#include "cluster/pool.h"
#include "session/monitor.h"

typedef struct {
    const mr_settings *settings;
    mr_file standard_output;
    mr_pool *pool;
    mr_monitor monitor;
    mr_steps steps;
    mr_workspace workspace;
    mr_rounds rounds;

    uint32_t epoch;             /* Of the latest stage: the upper half of its attempts' ids. */
    uint64_t accepted;          /* Tasks, in this run. */
    mr_staged_files unfinished; /* What a round that was cut short has staged. They are owned. */
} mr_session;
