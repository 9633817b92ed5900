/* Follows the titles that steps name back to the steps whose rows must have them. */
#pragma once

#include "format/shape.h"
#include "plan/steps.h"

/* Tells each step of the fields that later steps name in the rows that it passes on, since those
 * decide how its files are read. Call it for the steps from the last to the first, and again for
 * one that has been described anew. */
void mr_trace_titles(mr_steps *steps, uint32_t number);

/* Whether a step names a title in an input that may turn out to have some. */
bool mr_step_awaits_titles(const mr_steps *steps, const mr_step *step);

/* Refuses a title that a later step names and that the round's `shape`, which may be NULL, lacks.
 * The job then stops before the round has run. */
mr_status mr_check_later_titles(const mr_steps *steps, mr_round_id id, const mr_shape *shape,
                                mr_error *err);
