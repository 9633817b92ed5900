/* What workers are told before they register for a stage. */
#pragma once

#include "coordinator/job_folder.h"
#include "plan/plan.h"
#include "rpc/code_file.h"

/* A setup with only the plan's job, which it borrows. It owns whatever else is put in it. */
mr_stage_setup *mr_stage_setup_new(const mr_plan *plan);
/* Adds what other machines need: the code, and the paths that they must see. One of those is a
 * marker, which this leaves in the job's folder under a name made from `run_id`. */
mr_status mr_stage_setup_export(mr_stage_setup *setup, const mr_plan *plan,
                                const mr_job_folder *folder, const mr_settings *settings,
                                uint64_t run_id, mr_error *err);
/* Frees all but the job. */
void mr_stage_setup_free(mr_stage_setup *setup);
