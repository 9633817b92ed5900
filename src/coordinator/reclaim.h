/* Frees a large job's map output as its reduces finish, so that the parts take the room, on disk
 * and in the page cache, that their input had. It only saves space and time: if what it has freed
 * is wanted after all, that is a loss like any other, and the maps run again. */
#pragma once

#include "coordinator/dispatcher.h"

/* A sweep takes the maps one after another. Start it zeroed. */
typedef struct {
    uint32_t reduced; /* So many of the first partitions are done, */
    uint32_t swept;   /* and the current sweep frees so many. */
    uint32_t maps_left;
    uint64_t redone; /* As the tally had it when `reduced` was counted. */
    uint64_t due_ms;
} mr_reclaimer;

/* Takes a short step. Call it when the journal has just been committed. */
void mr_reclaim(mr_reclaimer *reclaimer, const mr_dispatcher *dispatcher, bool is_resumable);
