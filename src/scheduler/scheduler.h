/* Decides which worker runs which task, and which attempt at each task counts.
 *
 * It does no I/O and reads no clock: the same events at the same times give the same actions. The
 * caller performs the actions in order, and sends MR_EVENT_TIMER at `wake_at_ms`. Events may come
 * late, twice or never. Tasks are numbered with the maps first and the reduces after them.
 * Call order: new, describe, restore and withhold (any number), step (any number), free. */
#pragma once

#include "base/base.h"

typedef struct mr_sched mr_sched;

#define MR_NEVER UINT64_MAX

typedef struct {
    uint32_t maps, reduces;
    uint32_t epoch;        /* The high half of every attempt's id. At least 1. */
    uint32_t max_failures; /* Of one task, before the job fails. 0 for no limit. */
    uint32_t max_losses;   /* Likewise, of a task's worker or of its output. */
    uint64_t backoff_ms;   /* Before a task's third attempt. It doubles after that. */
    /* 0 turns each of these off. */
    uint64_t lease_ms;            /* A worker that is silent for this long is lost. */
    uint64_t poll_ms;             /* An idle slot is told to wait after this long. */
    uint64_t timeout_ms;          /* An attempt that takes longer is cancelled and has failed. */
    uint64_t reissue_ms;          /* An attempt that takes longer gets a rival, and runs on. */
    uint64_t set_aside_ms;        /* How long a worker that keeps failing gets no tasks. */
    uint64_t backup_ms;           /* No attempt is thought slow before it has run this long. */
    bool awaits_review;           /* No reduce starts before MR_EVENT_REVIEWED. */
    bool losers_run_on;           /* Do not cancel an attempt when its rival wins. */
    bool slots_forget;            /* A slot keeps nothing between tasks, so it has no bands. */
    uint32_t max_reduce_failures; /* If set, `max_failures` is only for maps. */
    uint32_t max_slots;           /* If set, a worker's later slots ask in vain. */
} mr_sched_options;

typedef enum {
    MR_EVENT_TIMER,
    MR_EVENT_JOIN,        /* worker, slots, near. Ids count up from 1 and are never reused. */
    MR_EVENT_LEAVE,       /* worker. It hands its tasks back. */
    MR_EVENT_LOST,        /* worker. It vanished, perhaps because of a task. */
    MR_EVENT_HEARTBEAT,   /* worker */
    MR_EVENT_GET_TASK,    /* worker, slot. Whatever the slot ran before is over. */
    MR_EVENT_PROGRESS,    /* worker, slot, attempt, bytes, pulse */
    MR_EVENT_DONE,        /* worker, slot, attempt, task, bytes, checksum (of a map), copy */
    MR_EVENT_FAILED,      /* worker, slot, attempt, blame, cause, retries */
    MR_EVENT_OUTPUT_LOST, /* task, attempt: a map's output is missing or damaged. */
    MR_EVENT_UNREACHABLE, /* worker. It is alive, but others cannot fetch its map output. */
    MR_EVENT_HOLD,        /* hold_ms: no reduce starts for so long. It replaces an earlier hold. */
    MR_EVENT_REVIEWED,    /* band_width. Every reduce that need not run has been restored. */
    MR_EVENT_READY,       /* task: a map that was withheld may start, ahead of the others. */
} mr_event_kind;

typedef enum {
    MR_BLAME_TASK,   /* It counts against the task, and against the worker. */
    MR_BLAME_NOBODY, /* The cause has been dealt with. */
    MR_BLAME_JOB,    /* No attempt can succeed. */
} mr_blame;

typedef enum {
    MR_CAUSE_FAILED, /* As the event said. */
    MR_CAUSE_TIMEOUT,
    MR_CAUSE_WORKER_LOST,
    MR_CAUSE_OUTPUT_LOST, /* A map's own, or that which a reduce had to read. */
    MR_CAUSE_HANDED_BACK,
} mr_cause;

typedef struct {
    mr_event_kind kind;
    uint32_t worker, slots, slot, task;
    uint64_t attempt, checksum;
    /* If the worker ran the attempt under another id, that one, by which its result is known. */
    uint64_t copy;
    uint64_t bytes;      /* Of input, read so far. */
    uint64_t pulse;      /* Differs from the last one if the attempt has got anywhere. */
    bool restarts_clock; /* Its time starts again whenever it gets anywhere. */
    mr_blame blame;
    mr_cause cause;
    uint32_t retries; /* Failures before this one, after which the worker tried again by itself. */
    const uint32_t *near; /* The maps whose input is on the worker's own disks. */
    size_t near_count;
    uint64_t hold_ms;
    uint32_t band_width; /* The most reduces in a row that a slot should reserve. */
} mr_event;

typedef enum {
    MR_ACTION_RUN,       /* worker, slot, task, attempt, is_backup, count (of failures so far) */
    MR_ACTION_WAIT,      /* worker, slot. It has no task yet, and should ask again. */
    MR_ACTION_CANCEL,    /* worker, slot, task, attempt, cause (if it is a timeout) */
    MR_ACTION_ACCEPT,    /* task, attempt, digest: the event's result is the task's. */
    MR_ACTION_DISCARD,   /* task, attempt: the event's result came too late. */
    MR_ACTION_REOPEN,    /* task, attempt: its accepted result no longer stands. */
    MR_ACTION_GIVE_UP,   /* worker, task, attempt, cause: the attempt ended without a result. */
    MR_ACTION_DROP,      /* worker. Its lease ran out; disconnect it. */
    MR_ACTION_SET_ASIDE, /* worker */
    MR_ACTION_FINISH,    /* Every part is ready. Nothing follows this or the next. */
    MR_ACTION_FAIL,      /* task, cause, count (of attempts that ended so) */
} mr_action_kind;

typedef struct {
    mr_action_kind kind;
    uint32_t worker, slot, task;
    uint64_t attempt;
    uint64_t digest; /* A map's checksum, or a digest of those of the maps that a reduce read. */
    mr_cause cause;
    uint32_t count;
    bool is_backup;
    uint32_t followers; /* Of a RUN: so many tasks after this one are reserved for its slot. */
} mr_action;

/* Lent until the next step. */
typedef struct {
    const mr_action *items;
    size_t count;
    uint64_t wake_at_ms;
    uint32_t running_maps, running_reduces; /* Attempts. */
} mr_actions;

mr_sched *mr_sched_new(const mr_sched_options *options);
/* Says how much input a map has, so that a large one is not mistaken for a slow one. */
void mr_sched_describe(mr_sched *sched, uint32_t map, uint64_t bytes);
/* Tells of an attempt that an earlier coordinator accepted. A map whose output is gone still
 * vouches, by its checksum, for the reduces that read it. Reduces may be restored until the review
 * is over. */
void mr_sched_restore(mr_sched *sched, uint32_t task, uint64_t attempt, uint64_t digest,
                      bool output_exists);
/* Keeps a map from starting until MR_EVENT_READY, unless it has been restored with its output. */
void mr_sched_withhold(mr_sched *sched, uint32_t map);
/* Forgets all but the first `count` reduces. Call it before any has been restored or has run. */
void mr_sched_keep_reduces(mr_sched *sched, uint32_t count);
/* A reduce's digest is the sum of these over the maps that it read. */
uint64_t mr_sched_digest_term(uint32_t map, uint64_t checksum);
mr_actions mr_sched_step(mr_sched *sched, const mr_event *event, uint64_t now_ms);
/* Accepts NULL. */
void mr_sched_free(mr_sched *sched);
