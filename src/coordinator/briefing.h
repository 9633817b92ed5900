/* What workers on other machines are told before they register, and the code that they may ask for.
 */
#pragma once

#include "coordinator/job_folder.h"
#include "plan/plan.h"
#include "rpc/cargo.h"

/* Also leaves the marker in the job's folder. The caller frees *out with mr_message_free. */
mr_status mr_briefing_make(const mr_plan *plan, const mr_job_folder *folder,
                           const mr_settings *settings, const char *worker_scratch,
                           mr_briefing **out, mr_error *err);
/* Appends the piece that was asked for. Only the briefing's files can be named. */
mr_status mr_briefing_read(const mr_briefing *briefing, const Mr__GetCargo *wanted, mr_buffer *out,
                           mr_error *err);
