/* Works out the shape of a round's records: what its inputs hold, and so what it outputs. */
#pragma once

#include "plan/steps.h"

/* Tells each step of the fields that later steps name in the rows that it passes on, since those
 * decide how its files are read. Call it for the steps from the last to the first, and again for
 * one that has been described anew. */
void mr_trace_titles(mr_steps *steps, uint32_t number);

/* Shows the code the start of the round's inputs, and sets the `headers`, shapes, `alignment` and
 * `mapper_titles` of `job`. Those borrow from *kept, which the caller frees with mr_message_free,
 * even on failure. */
mr_status mr_plan_shapes(const mr_steps *steps, mr_round_id id, const mr_inputs *inputs,
                         mr_job *job, mr_job **kept, mr_error *err);
