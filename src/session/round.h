/* Takes one round from its inputs to its record: plans each of its stages and runs it. */
#pragma once

#include "session/session_state.h"

/* Runs what is left to do of the job's next round, and adds that round to the session's list. */
mr_status mr_run_round(mr_session *session, mr_round_id id, mr_error *err);
/* Appends what the job's next round would run, and why. It runs no task. */
mr_status mr_explain_round(mr_session *session, mr_round_id id, mr_buffer *text, mr_error *err);
