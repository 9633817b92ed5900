/* Frees a large job's map output as its reduces finish, so that the parts take the room, on disk
 * and in the page cache, that their input had. It only saves space and time: if what it has freed
 * is wanted after all, that is a loss like any other, and the maps run again. */
#pragma once

#include "coordinator/dispatcher.h"

/* Start it zeroed. */
typedef struct {
    uint32_t reduced; /* So many of the first partitions are done, */
    uint32_t swept;   /* and the last sweep was of so many. */
    uint64_t redone;  /* As the tally had it when those were counted. */
    pid_t sweeper;    /* Or 0. A child does the work, since that may wait long for the disk. */
} mr_reclaimer;

/* Starts a sweep if one is due. Call it when the journal has just been committed. */
void mr_reclaim(mr_reclaimer *self, const mr_dispatcher *dispatcher, bool is_resumable);
/* Kills the sweeper, if one is running, and waits for it. */
void mr_reclaimer_stop(mr_reclaimer *self);
