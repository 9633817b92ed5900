/* Which step reads which, and what follows from that: what a round must write, and for how long
 * that is needed. */
#pragma once

#include "plan/steps.h"

/* Turns a step's INPUT arguments into files and earlier steps, and checks its --as. The caller
 * frees out->items, even on failure. */
mr_status mr_step_resolve_inputs(const mr_settings *settings, uint32_t number, mr_step_inputs *out,
                                 mr_error *err);
/* Sets each step's `raw_app_stages`, once all have been described. */
void mr_steps_trace_raw_lines(mr_steps *steps);
/* Refuses a step whose work would be thrown away. */
mr_status mr_steps_check_all_are_used(const mr_steps *steps, mr_error *err);

/* Whether the round may be the job's last, so that it writes the parts of the result. */
bool mr_round_may_be_last(const mr_steps *steps, mr_round_id id);
/* The form in which the round leaves its parts for later rounds. */
mr_handover mr_round_handover(const mr_steps *steps, mr_round_id id);
/* Whether the round `next`, or a later one of the same step, reads an earlier `step`. */
bool mr_step_will_read(const mr_steps *steps, mr_round_id next, uint32_t step);
/* Whether the round `next` or a later one reads the latest output that `step` has by then. */
bool mr_output_is_needed(const mr_steps *steps, uint32_t step, mr_round_id next);
