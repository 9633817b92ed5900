/* The part of the dispatcher that knows where things lie: which worker holds each map's output
 * under network shuffle, and which inputs are on a worker's own disks.
 *
 * Output is not written off when its worker goes. The worker may come back with it, and it may not
 * be needed. The first reducer that misses it says so, and only then does its map run again. */
#include "coordinator/dispatcher.h"

#include "base/folder.h"

#include <stdlib.h>

/* A resumed job's workers seldom arrive in the same instant. */
enum { HOLDER_PATIENCE_MS = 5000 };

static void send_discard(mr_peer *peer, uint64_t *attempts, size_t count) {
    mr_attempt_list unneeded = MR__ATTEMPTS__INIT;
    unneeded.ids = attempts;
    unneeded.n_ids = count;
    if (peer && count > 0) peer->send(peer, MR_REPLY(DISCARD, .discard = &unneeded));
}

/* Returns whether the job needs that output. */
static bool claim(mr_dispatcher *dispatcher, const mr_peer *peer, uint32_t map) {
    mr_output_state *state = &dispatcher->ledger->outputs[map];
    if (*state == MR_OUTPUT_GONE) return false;
    *state = MR_OUTPUT_PRESENT;
    if (!mr_dispatcher_peer(dispatcher, dispatcher->holders[map]))
        dispatcher->holders[map] = peer->worker;
    return true;
}

/* Sets `needed` for each offered output that the stage takes. Returns whether it took any. */
static bool claim_offered(mr_dispatcher *dispatcher, const mr_peer *peer,
                          const mr_registration *worker, bool *needed) {
    const mr_ledger *ledger = dispatcher->ledger;
    bool claimed = false;
    for (uint32_t map = 0; worker->n_outputs > 0 && map < mr_plan_maps(ledger->plan); map++) {
        const uint64_t *found = bsearch(&ledger->attempts[map], worker->outputs, worker->n_outputs,
                                        sizeof *found, mr_numbers_compare);
        if (found && claim(dispatcher, peer, map)) {
            needed[found - worker->outputs] = true;
            claimed = true;
        }
    }
    return claimed;
}

static bool is_of_this_stage(const mr_dispatcher *dispatcher, uint64_t attempt) {
    uint64_t first = dispatcher->first_attempt;
    return first && attempt >> 32 == first >> 32 && attempt >= first;
}

/* This stage's files may be a neighbour's work in progress, on a disk that they share. */
static void discard_old(const mr_dispatcher *dispatcher, mr_peer *peer,
                        const mr_registration *worker, const bool *needed) {
    uint64_t *old = NULL;
    size_t count = 0;
    for (size_t i = 0; i < worker->n_outputs; i++)
        if (!needed[i] && !is_of_this_stage(dispatcher, worker->outputs[i]))
            MR_PUSH(old, count, worker->outputs[i]);
    send_discard(peer, old, count);
    free(old);
}

uint64_t mr_holders_patience_ms(const mr_dispatcher *dispatcher) {
    const mr_ledger *ledger = dispatcher->ledger;
    for (uint32_t map = 0; map < mr_plan_maps(ledger->plan); map++)
        if (ledger->outputs[map] == MR_OUTPUT_AWAY) return HOLDER_PATIENCE_MS;
    return 0;
}

bool mr_holders_welcome(mr_dispatcher *dispatcher, mr_peer *peer, const mr_registration *worker) {
    bool *needed = mr_alloc(worker->n_outputs, sizeof *needed);
    bool claimed = dispatcher->holders && claim_offered(dispatcher, peer, worker, needed);
    discard_old(dispatcher, peer, worker, needed);
    free(needed);
    if (!dispatcher->holders) return false;
    MR_PUSH(dispatcher->addresses.items, dispatcher->addresses.count,
            mr_strdup(worker->shuffle_address));
    if (claimed) dispatcher->map_outputs_version++;
    return claimed || peer->worker == 1;
}

void mr_holders_forget(mr_dispatcher *dispatcher, uint32_t worker) {
    if (!dispatcher->holders) return;
    *dispatcher->addresses.items[worker - 1] = '\0';
    dispatcher->map_outputs_version++;
}

void mr_holders_follow(mr_dispatcher *dispatcher, const mr_action *action) {
    if (!dispatcher->holders || action->task >= mr_plan_maps(dispatcher->ledger->plan)) return;
    uint32_t *holder = &dispatcher->holders[action->task];
    if (action->kind == MR_ACTION_ACCEPT) *holder = action->worker;
    if (action->kind == MR_ACTION_REOPEN)
        send_discard(mr_dispatcher_peer(dispatcher, *holder), &(uint64_t){action->attempt}, 1);
}

bool mr_holders_has_moved(const mr_dispatcher *dispatcher, uint32_t map, uint32_t sought_at) {
    return sought_at && dispatcher->holders && map < mr_plan_maps(dispatcher->ledger->plan) &&
           dispatcher->holders[map] != sought_at;
}

uint32_t *mr_maps_near(const mr_plan *plan, const mr_registration *worker, size_t *count) {
    uint32_t *maps = NULL;
    *count = 0;
    for (uint32_t map = 0; worker->n_near > 0 && map < mr_plan_maps(plan); map++) {
        const mr_split_plan *split = &plan->splits.items[map];
        if (split->file_count == 0) continue;
        const mr_input_file *middle =
            &plan->inputs.files[split->first_file + split->file_count / 2];
        char *path = mr_path_without_dots(plan->job.working_folder, middle->name);
        bool is_near = false;
        for (size_t i = 0; i < worker->n_near; i++)
            is_near |= mr_path_is_under(path, worker->near[i]);
        if (is_near) MR_PUSH(maps, *count, map);
        free(path);
    }
    return maps;
}
