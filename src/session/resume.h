/* Takes over whole rounds from an earlier run. A round that cannot be taken whole goes on task by
 * task instead: see coordinator/recall.h. */
#pragma once

#include "session/session_state.h"

/* Describes a round's code again, if its step has --pass or if `may_have_changed`. */
mr_status mr_refresh_code(mr_steps *steps, const mr_rounds *earlier, mr_round_id id,
                          bool may_have_changed, mr_error *err);

/* Fills the session's `kept` with every round that is unchanged, and that the job can pass over:
 * its output is still there, or only other such rounds read it. */
mr_status mr_find_kept_rounds(mr_session *session, mr_error *err);
/* Adds the next round to the session's list, if it is among those. Returns whether it was. */
bool mr_take_kept_round(mr_session *session, mr_round_id id);

/* For a round whose input has been made again, and may have come out the same: adds it to the
 * session's list and sets *resumed, if its record has this identity and all its output is there. */
mr_status mr_resume_round(mr_session *session, mr_round_id id, uint64_t identity, bool *resumed,
                          mr_error *err);
