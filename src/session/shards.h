/* Runs the stages that turn the last round's piles into the files of the result:
 *
 *     measure    finds what the text takes as it is stored, if --part-size needs that
 *     shard      writes the files */
#pragma once

#include "plan/planner.h"
#include "session/stage.h"

/* `main` is the round's stage of maps and reduces, which has ended, and `record` is its record. If
 * that round ends the job, this gives the record its result in place of its piles. */
mr_status mr_cut_into_shards(mr_stage *main, const mr_planner *planner, mr_round_record *record,
                             mr_error *err);
