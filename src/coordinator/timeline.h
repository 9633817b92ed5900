/* Follows each attempt of one round from its start to its end, and then puts it in the history. */
#pragma once

#include "coordinator/history.h"
#include "rpc/rpc.h"
#include "scheduler/scheduler.h"

/* An attempt that is under way, with what its heartbeats have told. */
typedef struct {
    mr_attempt attempt; /* Its id is 0 while the slot is idle. */
    uint64_t bytes_read;
    /* Its first progress, which says nothing of its pace, since starting up is in it. */
    uint64_t first_bytes, first_ms;
    Mr__HotKey *hot_key; /* Owned, and lent to the attempt; or NULL. */
} mr_live_attempt;

typedef struct {
    mr_live_attempt *slots;
    uint32_t slot_count;
    uint32_t worker_id;
} mr_lane;

/* The owner sets the first three fields and zeroes the rest. */
typedef struct {
    mr_history *history;
    const mr_plan *plan;
    uint64_t started_ms; /* Of the whole run. */

    mr_lane *workers; /* By the scheduler's number - 1. */
    size_t worker_count;
    uint32_t running;
    uint8_t *pasts;               /* By task. */
    uint64_t done[2], done_ms[2]; /* By phase: the attempts that were accepted, and their time. */
} mr_timeline;

/* Notes in the history that a round of this step has begun. */
void mr_timeline_start(mr_timeline *timeline, const char *name, uint32_t step);
/* Tells of the plan's new number of reduces. Before the start it does nothing. */
void mr_timeline_revise(mr_timeline *timeline);
/* Notes the next worker, in the scheduler's order, with all its slots idle. */
void mr_timeline_add_worker(mr_timeline *timeline, const Mr__WorkerStatus *worker);
/* `report` is what led to the action, if anything. */
void mr_timeline_follow(mr_timeline *timeline, const mr_action *action, const mr_report *report);
/* Notes how far a running attempt has got. */
void mr_timeline_advance(mr_timeline *timeline, uint32_t worker, const Mr__Progress *progress);
/* The caller frees the array, whose attempts are lent. */
mr_attempt **mr_timeline_running(mr_timeline *timeline, size_t *count);
/* Takes one of those attempts. */
static inline const mr_live_attempt *mr_live_attempt_of(const mr_attempt *running) {
    return (const mr_live_attempt *)running;
}
/* Cancels whatever still runs. */
void mr_timeline_end(mr_timeline *timeline);
/* Accepts a zeroed timeline. */
void mr_timeline_free(mr_timeline *timeline);
