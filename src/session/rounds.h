/* The rounds that a job has finished, in order, and what they decide about the next one. */
#pragma once

#include "coordinator/status.h"
#include "plan/round_inputs.h"

typedef Mr__Round mr_round;

/* A zeroed one is empty. */
typedef struct {
    mr_round_record **records;
    mr_round **summaries; /* Of those, as the status lists them. */
    mr_round_id *ids;
    size_t count;

    mr_latest_rounds latest;
    mr_counters counters; /* Their totals. */
    uint64_t skipped_records, skipped_files;
} mr_rounds;

/* The summary of a round that had no tasks. The caller frees it with mr_message_free. */
mr_round *mr_blank_round(void);

/* How many bad records a round left out. */
static inline uint64_t mr_round_skipped(const mr_round *round) {
    return round->phases[MR_MAP]->skipped + round->phases[MR_REDUCE]->skipped;
}

/* Takes over the record, which came from mr_message_unpack. */
void mr_rounds_add(mr_rounds *rounds, mr_round_id id, mr_round_record *record);
/* Fails if they have skipped more than is allowed, or a counter's total does not fit. */
mr_status mr_rounds_check_limits(const mr_rounds *rounds, const mr_settings *settings,
                                 mr_error *err);
/* Frees them all, and leaves the list empty. */
void mr_rounds_free(mr_rounds *rounds);

/* The last of them. There must be one. */
static inline const mr_round_record *mr_rounds_last(const mr_rounds *rounds) {
    assert(rounds->count > 0);
    return rounds->records[rounds->count - 1];
}

/* The round that follows them. Its step is the count of steps if the job has no more. */
mr_round_id mr_rounds_next(const mr_rounds *rounds, const mr_steps *steps);
/* The round that would follow if one more, with this id and summary, were added. */
mr_round_id mr_round_after(const mr_rounds *rounds, const mr_steps *steps, mr_round_id id,
                           const mr_round *summary);
/* Whether the last of them took its step's last turn, and left its --until counter above zero with
 * no --repeat to allow that. */
bool mr_rounds_ran_out(const mr_rounds *rounds, const mr_steps *steps);
/* Fails if they ran out, and warns of an --until that did not do what it was meant to. */
mr_status mr_rounds_check_until(const mr_rounds *rounds, const mr_steps *steps, mr_error *err);
/* Gives the value of each counter that a step has --pass for. The caller frees *out, even on
 * failure. */
mr_status mr_rounds_pass_counters(const mr_rounds *rounds, const mr_step_settings *step,
                                  int64_t **out, mr_error *err);
