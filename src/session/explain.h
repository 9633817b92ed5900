/* Compares a run with the last one in its folder, to say what will run and why. Each function
 * appends to `text`. */
#pragma once

#include "session/stage.h"

/* Says which rounds a dry run found finished, and names the step that comes next. */
void mr_explain_finished_rounds(const mr_session *session, mr_buffer *text);
/* Says which of an opened stage's tasks would run. `choices` are the earlier run's, or NULL. */
void mr_explain_stage(const mr_stage *stage, const mr_choices *choices, mr_buffer *text);
/* Says what would become of the steps after this one. */
void mr_explain_later_steps(const mr_session *session, uint32_t step, mr_buffer *text);

/* Names some of the inputs that the earlier run had and this one lacks, each after a newline. */
void mr_list_gone_inputs(const mr_stage *stage, mr_buffer *text);
/* Names some parts of the code that are not as they were in the earlier run, likewise. */
void mr_list_changed_code(const mr_plan *plan, const mr_choices *earlier, mr_buffer *text);
