/* Stands between the scheduler and the world: turns workers' requests into events, and its actions
 * into replies and entries in the ledger. It does not know how messages travel. */
#pragma once

#include "coordinator/status.h"
#include "coordinator/suspects.h"
#include "rpc/code_file.h"

typedef enum {
    MR_PEER_NEW,        /* It has yet to say hello. */
    MR_PEER_SETTING_UP, /* It has this stage's setup, and has yet to register. */
    MR_PEER_LATE,       /* It is setting up for a stage that has ended. */
    MR_PEER_WORKING,    /* It has registered for this stage. */
    MR_PEER_RELEASED,   /* Its stage has ended, and all that it sends before hello is stale. */
} mr_peer_state;

/* The other end of a connection, which may serve one dispatcher after another. An implementation
 * embeds this as its first member, zeroed but for the functions, which must not call the
 * dispatcher. */
typedef struct mr_peer mr_peer;
struct mr_peer {
    void (*send)(mr_peer *peer, const mr_reply *reply);
    /* The dispatcher has forgotten the peer, and will hear no more from it. */
    void (*drop)(mr_peer *peer);
    mr_peer_state state;
    uint32_t id; /* What the user knows it by in every stage. 0 until it first registers. */

    /* While it is working: */
    uint32_t worker;          /* Its number in this stage, for the scheduler and the tally. */
    bool blamed, has_accused; /* For a fetch that failed. */
    uint64_t map_outputs_version;
};

/* The owner sets the first group and zeroes the rest. */
typedef struct {
    mr_ledger *ledger;
    mr_tally *tally;
    const mr_settings *settings;
    unsigned muted_warnings; /* A bit for each kind. */
    /* If set, is called once every map has a result, and may leave the plan with fewer reduces. */
    void (*settle_reduces)(void *owner);
    void *owner;

    /* Whoever connects the peers sets these. */
    bool narrates; /* Logs workers and failures as they come and go. */
    const mr_stage_setup *setup;
    uint32_t last_peer_id; /* It goes on from the stage before. */

    /* For the owner to read. */
    bool over, asked_to_stop;
    uint64_t wake_at_ms; /* When to call mr_dispatcher_tick. */
    uint64_t accepted, dropped_workers;
    uint32_t live_workers;
    bool has_cuts_that_differ; /* It failed because two attempts disagreed on a late cut. */

    mr_sched *sched;
    bool reviewed;     /* It is decided which of an earlier run's reduces stand. */
    mr_peer **workers; /* By number - 1; NULL once gone. */
    size_t worker_count;
    uint64_t first_attempt; /* Of this stage, or 0 before there is one. */
    uint32_t *holders;      /* By map. NULL under shared shuffle. */
    mr_strings addresses;   /* Of the shuffle ports, as in MapOutputs. */
    uint64_t map_outputs_version;
    uint32_t stretch_width;  /* As in Assignment. */
    mr_suspects *suspects;   /* By task. */
    Mr__LateCut **announced; /* By the map that starts there. NULL if no map was withheld. */
    mr_action verdict;
    mr_task_failure *last_failure;
} mr_dispatcher;

/* Starts from the results that the ledger holds. The options' task counts come from its plan. */
void mr_dispatcher_start(mr_dispatcher *dispatcher, mr_sched_options options);
/* Answers a request, or refuses it and drops the peer. */
void mr_dispatcher_receive(mr_dispatcher *dispatcher, mr_peer *peer, const mr_request *request);
/* The peer has gone of its own accord. */
void mr_dispatcher_disconnect(mr_dispatcher *dispatcher, mr_peer *peer);
/* Tells a peer that the stage has ended. Call it for every peer that is to serve another stage,
 * and then give this dispatcher no more requests. */
void mr_dispatcher_release(mr_dispatcher *dispatcher, mr_peer *peer);
/* Lets the scheduler see the time. */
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
/* Strikes off a peer that has left or been lost. The scheduler is not told. */
void mr_dispatcher_forget(mr_dispatcher *dispatcher, mr_peer *peer, bool has_left);

/* The peer that has this number in the stage, or NULL if there is none or it has gone. */
static inline mr_peer *mr_dispatcher_peer(const mr_dispatcher *dispatcher, uint32_t worker) {
    if (worker == 0 || worker > dispatcher->worker_count) return NULL;
    return dispatcher->workers[worker - 1];
}

/* late_cuts.c */
/* Has the scheduler withhold each map whose start is not yet known. */
void mr_late_cuts_withhold_maps(mr_dispatcher *dispatcher);
/* The cut at which a map starts, or NULL. The caller frees it. */
Mr__LateCut *mr_late_cuts_start_of(const mr_dispatcher *dispatcher, uint32_t map);
/* Lets the map after `task` start at the cut that an attempt has announced or reported. */
void mr_late_cuts_pass_on(mr_dispatcher *dispatcher, uint32_t task, const Mr__LateCut *cut);
/* Moves a result's cut to a file. Fails unless the result meets those of its neighbours, so that no
 * record is left out or read twice. */
mr_status mr_late_cuts_keep(mr_dispatcher *dispatcher, const mr_event *done, mr_task_result *result,
                            mr_error *err);
void mr_late_cuts_free(mr_dispatcher *dispatcher);

/* holders.c */
/* Takes the map output that the stage needs of what a worker offers, and has it drop old output.
 * Returns whether it is time to decide again how long the reduces wait. */
bool mr_holders_welcome(mr_dispatcher *dispatcher, mr_peer *peer, const mr_registration *worker);
/* How long the reduces should wait for other workers to bring output; 0 if none is away. */
uint64_t mr_holders_patience_ms(const mr_dispatcher *dispatcher);
/* Notes that a worker's output can no longer be fetched. */
void mr_holders_forget(mr_dispatcher *dispatcher, uint32_t worker);
/* Notes where an accepted map's output is, or has a reopened one's dropped. */
void mr_holders_follow(mr_dispatcher *dispatcher, const mr_action *action);
/* Whether another worker than `sought_at`, if that is not 0, has since brought the map's output. */
bool mr_holders_has_moved(const mr_dispatcher *dispatcher, uint32_t map, uint32_t sought_at);
/* The maps whose input is on a worker's own disks. The caller frees them. */
uint32_t *mr_maps_near(const mr_plan *plan, const mr_registration *worker, size_t *count);
