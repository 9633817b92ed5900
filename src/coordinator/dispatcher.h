/* Stands between the scheduler and the world: turns workers' requests into events, and its actions
 * into replies and entries in the ledger. It does not know how messages travel. */
#pragma once

#include "coordinator/status.h"
#include "coordinator/suspects.h"
#include "rpc/cargo.h"

/* The other end of a connection. An implementation embeds this as its first member, zeroed but
 * for the functions, which must not call the dispatcher. */
typedef struct mr_peer mr_peer;
struct mr_peer {
    void (*send)(mr_peer *peer, const mr_reply *reply);
    /* The dispatcher has forgotten the peer, and will hear no more from it. */
    void (*drop)(mr_peer *peer);
    uint32_t worker; /* Once it has registered. */
    bool has_job;
    bool blamed, has_accused; /* For a fetch that failed. */
    uint64_t map_outputs_version;
};

/* The owner sets the first group and zeroes the rest. */
typedef struct {
    mr_ledger *ledger;
    mr_tally *tally;
    const mr_settings *settings;
    unsigned muted_warnings; /* A bit for each kind. */
    bool narrates;           /* Logs workers and failures as they come and go. */

    bool knows_workers;          /* They come from an earlier step, so joining is no news. */
    const mr_briefing *briefing; /* NULL unless workers come over TCP. */

    /* For the owner to read. */
    bool over, asked_to_stop;
    uint64_t wake_at_ms; /* When to call mr_dispatcher_tick. */
    uint64_t accepted, dropped_workers;
    uint32_t live_workers;

    mr_sched *sched;
    bool reviewed;     /* It is settled which of an earlier run's reduces stand. */
    mr_peer **workers; /* By id - 1; NULL once gone. */
    size_t worker_count;
    uint32_t epoch;
    uint32_t *holders;    /* By map. NULL under shared shuffle. */
    mr_strings addresses; /* Of the shuffle ports, as in MapOutputs. */
    uint64_t map_outputs_version;
    mr_suspects *suspects; /* By task. */
    mr_action verdict;
    mr_task_failure *last_failure;
} mr_dispatcher;

/* Starts from the results that the ledger holds. The options' task counts come from its plan. */
void mr_dispatcher_start(mr_dispatcher *dispatcher, mr_sched_options options);
void mr_dispatcher_receive(mr_dispatcher *dispatcher, mr_peer *peer, const mr_request *request);
/* The peer has gone of its own accord. */
void mr_dispatcher_disconnect(mr_dispatcher *dispatcher, mr_peer *peer);
void mr_dispatcher_tick(mr_dispatcher *dispatcher);
/* Once it is over: whether every part is ready, or else why not. */
mr_status mr_dispatcher_outcome(const mr_dispatcher *dispatcher, const char *folder, mr_error *err);
/* Accepts a zeroed dispatcher. */
void mr_dispatcher_free(mr_dispatcher *dispatcher);

/* Between its parts: requests.c makes events, and dispatcher.c performs the actions.
 * `report` is what the event came from, if anything. */
void mr_dispatcher_step(mr_dispatcher *dispatcher, mr_event event, const mr_report *report);
/* How many bad records a task may skip, given what the others have. */
uint64_t mr_dispatcher_may_skip(const mr_dispatcher *dispatcher, uint32_t task);
void mr_dispatcher_forget(mr_dispatcher *dispatcher, mr_peer *peer, Mr__WorkerState fate);

/* holders.c. The first three do nothing under shared shuffle. */
void mr_holders_welcome(mr_dispatcher *dispatcher, mr_peer *peer, const Mr__Register *worker);
void mr_holders_forget(mr_dispatcher *dispatcher, uint32_t worker);
void mr_holders_follow(mr_dispatcher *dispatcher, const mr_action *action);
/* Whether the output that a reducer could not get should be made again. */
bool mr_holders_believe(mr_dispatcher *dispatcher, mr_peer *reporter,
                        const mr_task_failure *failure);
/* Whether another worker than `sought_at`, if that is not 0, has since brought the map's output. */
bool mr_holders_has_moved(const mr_dispatcher *dispatcher, uint32_t map, uint32_t sought_at);
/* The caller frees them. */
uint32_t *mr_maps_near(const mr_plan *plan, const Mr__Register *worker, size_t *count);
