/* Decides what a round's tasks write: the result's parts, parts for later rounds, or both. */
#pragma once

#include "plan/steps.h"

/* Fills in what `job` says of its parts. Its partitioning must have been chosen, and it has so many
 * `maps`. The job borrows from the steps. */
void mr_describe_parts(const mr_steps *steps, mr_round_id id, uint32_t maps, mr_job *job);
/* What ends each record in the parts of a job that reads its input in this `format`. */
mr_bytes mr_part_line_end(const mr_job *job, const mr_app_info *app, const mr_format_spec *format);
