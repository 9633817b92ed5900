/* Runs one plan's tasks on the job's workers, less those that an earlier run has finished.
 * Call order: open, start, run, close. A dry run only opens and closes. It must not be moved. */
#pragma once

#include "coordinator/reclaim.h"
#include "plan/planner.h"
#include "session/session_state.h"

typedef struct {
    mr_session *session;
    mr_round_id round;
    mr_planner *planner; /* Set it before the start, if the plan has yet to settle its reduces. */
    mr_ledger ledger;
    mr_tally tally;
    mr_dispatcher dispatcher;
    mr_reclaimer reclaimer;
} mr_stage;

/* Fills the ledger with what can be kept, and changes nothing. Borrows the session and the plan.
 * Close it even on failure. */
mr_status mr_stage_open(mr_stage *stage, mr_session *session, mr_round_id round,
                        const mr_plan *plan, mr_error *err);
/* Gives up what cannot be kept, and sums up the rest in the tally. The dispatcher passes on no
 * warning whose kind's bit is in `muted_warnings`. */
mr_status mr_stage_start(mr_stage *stage, unsigned muted_warnings, mr_error *err);
/* Runs tasks until all are done or one has failed for good, which the dispatcher then tells. It
 * fails only if the job cannot go on. */
mr_status mr_stage_run(mr_stage *stage, mr_error *err);
/* Once it has run: makes it the stage that the job's last status tells of. */
void mr_stage_hold(mr_stage *stage);
/* Once it has run: whether every task is done, or else why not. */
mr_status mr_stage_outcome(const mr_stage *stage, mr_error *err);
/* Accepts a zeroed one. */
void mr_stage_close(mr_stage *stage);
