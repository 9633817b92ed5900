/* Takes over whole rounds from an earlier run. A round that cannot be taken whole goes on task by
 * task instead: see coordinator/recall.h. */
#pragma once

#include "session/session_state.h"

/* Describes a round's code again, if its step has --pass or if `may_have_changed`. */
mr_status mr_refresh_code(mr_steps *steps, const mr_rounds *earlier, mr_round_id id,
                          bool may_have_changed, mr_error *err);

/* Fills the session's empty list with as many unchanged rounds as it can, such that all the output
 * which the rest of the job needs is still there. Output that only those rounds read may be gone.
 */
mr_status mr_resume_rounds(mr_session *session, mr_error *err);
/* Adds the next round to the session's list and sets *resumed, if the journal has a record with
 * this identity and all of that round's output is there. */
mr_status mr_resume_round(mr_session *session, mr_round_id id, uint64_t identity, bool *resumed,
                          mr_error *err);
