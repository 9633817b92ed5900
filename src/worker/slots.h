/* A worker's slots, and the executor process behind each.
 *
 * An executor starts with its slot's first task, and lives from stage to stage until it crashes,
 * its task is cancelled, its slot is given up, or a stage's code leaves it spent. It leads a
 * process group, so that whatever user code starts ends with it. Call order: new, then
 * (begin_stage, offer, take any number, end_stage) any number, free. */
#pragma once

#include "plan/budget.h"
#include "rpc/connection.h"
#include "rpc/secret.h"

typedef struct mr_slots mr_slots;

typedef struct {
    /* Is given what the coordinator should hear: each report, and each free slot's get_task. */
    void (*send)(void *self, const mr_request *request);
    /* Picks out the owner's own child processes. Any other is an orphan of user code's. */
    bool (*has_child)(void *self, pid_t child);
    void *self;
} mr_slots_owner;

/* Borrows the secret, which may be NULL. There are no slots until a stage begins. */
mr_slots *mr_slots_new(mr_loop *loop, const mr_secret *secret, mr_slots_owner owner);

/* Copies the job, and fits the slots and their executors to the budget. */
void mr_slots_begin_stage(mr_slots *slots, const mr_job *job, const mr_budget *budget);
/* Asks for a task for every free slot, and from now on for each that comes free. */
void mr_slots_offer(mr_slots *slots);
/* Takes map outputs, a run, a wait or a cancel. */
void mr_slots_take(mr_slots *slots, const mr_reply *order);
/* Cancels whatever still runs, and asks for no more tasks. */
void mr_slots_end_stage(mr_slots *slots);

/* Reports how far each running attempt has got. */
void mr_slots_send_heartbeat(mr_slots *slots);
/* Collects the executors that have died, and reports their tasks as failed. */
void mr_slots_reap(mr_slots *slots);
/* Ends every executor and waits for it. Accepts NULL. */
void mr_slots_free(mr_slots *slots);
