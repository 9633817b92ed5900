/* The scheduler's state, shared by its files:
 *   tasks.c       a task's life: queued, attempted, accepted, reopened
 *   workers.c     who is alive, idle or set aside
 *   placement.c   which queued task goes to which idle slot
 *   bands.c       which reduces are reserved for a slot
 *   stragglers.c  which attempts deserve a backup
 * Every deadline of one kind is the same distance from its start, so plain lists stay sorted. */
#pragma once

#include "scheduler/scheduler.h"

#include <sys/queue.h>

enum { MR_AVOIDED_WORKERS = 4 };

typedef struct mr_sched_task mr_sched_task;
typedef struct mr_sched_worker mr_sched_worker;
typedef struct mr_sched_slot mr_sched_slot;
typedef TAILQ_HEAD(mr_task_list, mr_sched_task) mr_task_list;
typedef TAILQ_HEAD(mr_worker_list, mr_sched_worker) mr_worker_list;
typedef TAILQ_HEAD(mr_slot_list, mr_sched_slot) mr_slot_list;

struct mr_sched_task {
    uint64_t accepted; /* The attempt, or 0. */
    uint64_t digest;   /* As in mr_action. A map keeps it when its output is lost. */
    uint64_t bytes;
    uint64_t ready_at_ms;
    mr_task_list *queue; /* That it is in, or NULL. It may be queued and running at once. */
    TAILQ_ENTRY(mr_sched_task) queue_link;
    LIST_HEAD(, mr_sched_slot) attempts;
    uint32_t failures, losses;
    uint32_t avoided[MR_AVOIDED_WORKERS]; /* Where it last failed or was slow. */
    bool has_digest;
    bool is_withheld; /* It is in no queue, though it has yet to run. */
};

/* The tasks that a slot has reserved, by number. */
typedef struct {
    uint32_t first; /* That it began with. */
    uint32_t next, end;
} mr_sched_band;

struct mr_sched_slot {
    mr_sched_worker *worker;
    mr_sched_band band;
    bool idle;                       /* It has asked for a task, and is in its worker's list. */
    TAILQ_ENTRY(mr_sched_slot) link; /* In that list, or else in `running`. */
    uint64_t since_ms;               /* When it asked, or when its attempt started. */

    mr_sched_task *task; /* NULL if it runs no attempt. */
    LIST_ENTRY(mr_sched_slot) sibling_link;
    uint64_t attempt;
    uint64_t digest; /* Of the map outputs that it was given. */
    uint64_t bytes, pulse, advanced_ms;
    bool written_off; /* Another attempt has been asked for, though this one may yet win. */
};

struct mr_sched_worker {
    uint32_t id, slot_count;
    uint64_t heard_ms;
    TAILQ_ENTRY(mr_sched_worker) lease_link;
    mr_worker_list *list; /* `idle_workers`, `set_aside` or NULL. */
    TAILQ_ENTRY(mr_sched_worker) link;
    uint64_t set_aside_ms;
    mr_slot_list idle_slots;
    uint32_t failure_streak; /* Of different tasks, with no success between. */
    const mr_sched_task *last_failed;
    uint32_t *near; /* Maps to take first, from the end. */
    size_t near_count;
    mr_sched_slot slots[];
};

typedef struct {
    mr_task_list fresh;
    mr_task_list retries; /* These have a backoff, or workers to avoid. They go first. */
    uint32_t unfinished, running;
    uint64_t timed_count, timed_ms, timed_bytes; /* Totals over the accepted attempts. */
} mr_sched_phase;

struct mr_sched {
    mr_sched_options options;
    uint64_t now_ms;
    bool over;
    uint32_t attempts_started;

    mr_sched_task *tasks;
    mr_sched_phase maps, reduces;
    uint64_t reduces_held_until_ms;
    uint32_t band_width;
    uint64_t band_start_ms; /* The least that a band's first task has taken, or 0. */
    uint32_t reserved;      /* Reduces, in all the slots' bands. */
    uint32_t maps_without_digest;
    uint64_t digest;     /* Of every map's checksum. */
    bool digest_changed; /* Since the reduces were last checked against it. */

    mr_sched_worker **workers; /* By id - 1; NULL once gone. */
    size_t worker_count;
    uint32_t usable_workers;
    mr_worker_list leases, idle_workers, set_aside;
    mr_slot_list running;

    uint64_t straggler_check_ms; /* When the last one ran. */
    uint64_t straggler_due_ms;   /* The next could find nothing before this. */

    mr_action *actions;
    size_t action_count, action_capacity;
};

void mr_sched_act(mr_sched *sched, mr_action action);
/* An action about the attempt that a slot is running. */
mr_action mr_sched_action_on(const mr_sched *sched, mr_action_kind kind, const mr_sched_slot *slot);

/* The phase whose tasks may start. */
static inline mr_sched_phase *mr_sched_current_phase(mr_sched *sched) {
    return sched->maps.unfinished > 0 ? &sched->maps : &sched->reduces;
}

static inline mr_sched_phase *mr_sched_phase_of(mr_sched *sched, const mr_sched_task *task) {
    return task < sched->tasks + sched->options.maps ? &sched->maps : &sched->reduces;
}

/* The id by which the result of a finished attempt is known. */
static inline uint64_t mr_sched_result_id(const mr_event *done) {
    return done->copy ? done->copy : done->attempt;
}

/* tasks.c */
void mr_sched_enqueue(mr_sched_task *task, mr_task_list *queue);
void mr_sched_release_map(mr_sched *sched, uint32_t map);
void mr_sched_start_attempt(mr_sched *sched, mr_sched_task *task, mr_sched_slot *slot);
void mr_sched_accept(mr_sched *sched, mr_sched_slot *slot, const mr_event *done);
void mr_sched_give_up(mr_sched *sched, mr_sched_slot *slot, mr_cause cause, mr_blame blame);
void mr_sched_write_off(mr_sched *sched, mr_sched_slot *slot);
void mr_sched_lose_output(mr_sched *sched, mr_sched_task *map);
void mr_sched_check_reduces(mr_sched *sched);

/* workers.c */
mr_sched_worker *mr_sched_find_worker(const mr_sched *sched, uint32_t id);
void mr_sched_add_worker(mr_sched *sched, uint32_t id, uint32_t slots);
void mr_sched_remove_worker(mr_sched *sched, mr_sched_worker *worker, mr_cause cause);
void mr_sched_renew_lease(mr_sched *sched, mr_sched_worker *worker);
void mr_sched_set_idle(mr_sched *sched, mr_sched_slot *slot, bool idle);
void mr_sched_note_failure(mr_sched *sched, mr_sched_worker *worker, const mr_sched_task *task);
void mr_sched_set_aside(mr_sched *sched, mr_sched_worker *worker);
void mr_sched_reinstate(mr_sched *sched, mr_sched_worker *worker);

/* placement.c */
void mr_sched_note_near(mr_sched *sched, const mr_event *join);

/* bands.c */
void mr_sched_allow_bands(mr_sched *sched, uint32_t width);
/* The slot's attempt is being accepted. */
void mr_sched_time_band(mr_sched *sched, const mr_sched_slot *slot);
void mr_sched_reserve_band(mr_sched *sched, mr_sched_slot *slot, const mr_sched_task *first);
void mr_sched_release_band(mr_sched *sched, mr_sched_slot *slot);
void mr_sched_continue_bands(mr_sched *sched);
/* Call it when no fresh reduce is left. Returns when it next needs to run. */
uint64_t mr_sched_divide_bands(mr_sched *sched);

/* placement.c and stragglers.c. Each returns when it next needs to run, if no event comes first. */
uint64_t mr_sched_place_tasks(mr_sched *sched);
uint64_t mr_sched_find_stragglers(mr_sched *sched);

/* How often a task may fail before the job does. 0 for no limit. */
static inline uint32_t mr_sched_max_failures(const mr_sched *sched, const mr_sched_task *task) {
    const mr_sched_options *options = &sched->options;
    const bool is_reduce = (uint32_t)(task - sched->tasks) >= options->maps;
    if (is_reduce && options->max_reduce_failures) return options->max_reduce_failures;
    return options->max_failures;
}
