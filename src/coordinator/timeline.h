/* Follows each attempt of one round from its start to its end, and then puts it in the history. */
#pragma once

#include "coordinator/history.h"
#include "rpc/rpc.h"
#include "scheduler/scheduler.h"

typedef struct {
    mr_attempt *slots; /* One that is idle has the id 0. */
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
    uint8_t *pasts; /* By task. */
} mr_timeline;

/* Notes in the history that a round of this step has begun. */
void mr_timeline_start(mr_timeline *timeline, const char *name, uint32_t step);
/* Notes the next worker, in the scheduler's order, with all its slots idle. */
void mr_timeline_add_worker(mr_timeline *timeline, const Mr__WorkerStatus *worker);
/* `report` is what led to the action, if anything. */
void mr_timeline_follow(mr_timeline *timeline, const mr_action *action, const mr_report *report);
/* Notes how much of its input a running attempt has read. */
void mr_timeline_advance(mr_timeline *timeline, uint32_t worker, const Mr__Progress *progress);
/* The caller frees the array, whose attempts are lent. */
mr_attempt **mr_timeline_running(mr_timeline *timeline, size_t *count);
/* Cancels whatever still runs. */
void mr_timeline_end(mr_timeline *timeline);
/* Accepts a zeroed timeline. */
void mr_timeline_free(mr_timeline *timeline);
