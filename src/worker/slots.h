/* A worker's slots, and the executor process behind each.
 *
 * An executor starts with its slot's first task and lives until it crashes or its task is
 * cancelled. It leads a process group, so that whatever user code starts ends with it. */
#pragma once

#include "rpc/connection.h"
#include "worker/budget.h"

typedef struct mr_slots mr_slots;

/* `send` is given what the coordinator should hear: each report, and each free slot's get_task. */
mr_slots *mr_slots_new(mr_loop *loop, const mr_budget *budget,
                       void (*send)(void *owner, const mr_request *request), void *owner);
/* Takes a job, map outputs, run, wait or cancel. */
void mr_slots_take(mr_slots *slots, const mr_reply *order);
/* Asks for a task for every slot. */
void mr_slots_offer(mr_slots *slots);
void mr_slots_send_heartbeat(mr_slots *slots);
/* Collects the executors that have died, and reports their tasks as failed. */
void mr_slots_reap(mr_slots *slots);
/* Ends every executor and waits for it. Accepts NULL. */
void mr_slots_free(mr_slots *slots);
