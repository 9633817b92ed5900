/* What a job tells its user on standard error when all goes well. */
#pragma once

#include "session/stage.h"

/* Before the first round: says which rounds of an earlier run are kept whole. */
void mr_print_resumed_rounds(const mr_session *session);
/* Under --verbose, says how a round's work is divided. */
void mr_print_plan(const mr_plan *plan);
/* Says what a stage that has just started keeps of the `earlier` run, and what was compared. */
void mr_print_resumption(const mr_stage *stage, const mr_choices *earlier);
/* Says what was unusual in one round of a chain, if anything was. */
void mr_print_round(const mr_session *session, const mr_round *round);
/* Sums up a job that is done. */
void mr_print_summary(const mr_session *session);
