/* The parts of a running job. Each is a module's own, and session.c sets them up in this order. */
#pragma once

#include "cluster/pool.h"
#include "session/monitor.h"

typedef struct {
    mr_round_id id;
    mr_round_record *record; /* NULL once it has been taken. */
} mr_kept_round;

/* An earlier run's rounds that this one passes over, in order. */
typedef struct {
    mr_kept_round *items;
    size_t count, taken;
} mr_kept_rounds;

typedef struct {
    const mr_settings *settings;
    mr_file standard_output;
    mr_pool *pool;
    mr_monitor monitor;
    mr_steps steps;
    mr_workspace workspace;
    mr_dependency_store *dependencies; /* NULL if there is no journal. */
    mr_kept_rounds kept;
    mr_rounds rounds;

    uint32_t epoch;             /* Of the latest stage: the upper half of its attempts' ids. */
    uint64_t accepted;          /* Tasks, in this run. */
    bool has_attempted;         /* Some task has been started. */
    mr_staged_files unfinished; /* What a round that was cut short has staged. They are owned. */
    mr_buffer remarks;          /* For the summary, from mr_planner_remarks. */
} mr_session;

/* Whether the job has no round left to run. */
static inline bool mr_session_is_over(const mr_session *session) {
    return mr_rounds_next(&session->rounds, &session->steps).step == session->steps.count;
}
