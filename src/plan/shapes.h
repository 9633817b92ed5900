/* Works out the shape of a round's records: what its inputs hold, and so what it outputs. */
#pragma once

#include "plan/steps.h"

/* Shows the code the start of the round's inputs, and sets the `headers`, shapes, `alignment` and
 * `mapper_titles` of `job`. Those borrow from *kept, which the caller frees with mr_message_free,
 * even on failure. */
mr_status mr_plan_shapes(const mr_steps *steps, mr_round_id id, const mr_inputs *inputs,
                         mr_job *job, mr_job **kept, mr_error *err);
