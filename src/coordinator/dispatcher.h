/* Stands between the scheduler and the world: turns workers' requests into events, and its actions
 * into replies and entries in the ledger. It does not know how messages travel. */
#pragma once

#include "coordinator/ledger.h"
#include "rpc/rpc.h"
#include "scheduler/scheduler.h"

/* The other end of a connection. An implementation embeds this as its first member, zeroed but
 * for the functions, which must not call the dispatcher. */
typedef struct mr_peer mr_peer;
struct mr_peer {
    void (*send)(mr_peer *peer, const mr_reply *reply);
    /* The dispatcher has forgotten the peer, and will hear no more from it. */
    void (*drop)(mr_peer *peer);
    uint32_t worker; /* Once it has registered. */
    bool has_job;
    uint64_t map_outputs_version;
};

typedef struct {
    /* For the owner to read. */
    bool over;
    uint64_t wake_at_ms; /* When to call mr_dispatcher_tick. */
    uint64_t accepted, retried, dropped_workers;

    mr_ledger *ledger;
    mr_sched *sched;
    mr_peer **workers; /* By id - 1; NULL once gone. */
    size_t worker_count;
    uint64_t map_outputs_version;
    bool *line_by_line; /* By map. See Assignment. */
    mr_action verdict;
    mr_task_failure *last_failure;
} mr_dispatcher;

/* Borrows the ledger. The options' task counts come from its plan. */
void mr_dispatcher_start(mr_dispatcher *dispatcher, mr_ledger *ledger, mr_sched_options options);
void mr_dispatcher_receive(mr_dispatcher *dispatcher, mr_peer *peer, const mr_request *request);
/* The peer has gone of its own accord. */
void mr_dispatcher_disconnect(mr_dispatcher *dispatcher, mr_peer *peer);
void mr_dispatcher_tick(mr_dispatcher *dispatcher);
/* Once it is over: whether every part is ready, or else why not. */
mr_status mr_dispatcher_outcome(const mr_dispatcher *dispatcher, mr_error *err);
/* Accepts a zeroed dispatcher. */
void mr_dispatcher_free(mr_dispatcher *dispatcher);
