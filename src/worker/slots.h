/* A worker's slots, and the executor process behind each.
 *
 * An executor starts with its slot's first task and lives until it crashes or its task is
 * cancelled. It leads a process group, so that whatever user code starts ends with it. */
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

/* Borrows the secret, which may be NULL. */
mr_slots *mr_slots_new(mr_loop *loop, const mr_budget *budget, const mr_secret *secret,
                       mr_slots_owner owner);

/* Takes a job, map outputs, run, wait or cancel. */
void mr_slots_take(mr_slots *slots, const mr_reply *order);
/* Asks for a task for every slot. */
void mr_slots_offer(mr_slots *slots);
void mr_slots_send_heartbeat(mr_slots *slots);
/* Collects the executors that have died, and reports their tasks as failed. */
void mr_slots_reap(mr_slots *slots);
/* Ends every executor and waits for it. Accepts NULL. */
void mr_slots_free(mr_slots *slots);
