/* Which input is read whole by every slot, and whether it is too large for that. */
#pragma once

#include "plan/plan.h"
#include "plan/round_inputs.h"

/* Notes the sizes of the files that a step has listed. */
void mr_weigh_files(mr_step *step);
/* Whether a step that is about to start would do better to shuffle that input. */
bool mr_side_is_large(const mr_steps *steps, const mr_step *step, uint32_t input,
                      const mr_latest_rounds *latest);

/* Gives the plan's job its side input, if it has one. That lies in *room, whose `files` array the
 * caller frees. */
mr_status mr_plan_side_input(mr_plan *plan, const mr_settings *settings, mr_split *room,
                             mr_error *err);
