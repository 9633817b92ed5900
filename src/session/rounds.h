/* The finished rounds of a chain, and the file that lists them. See chain.h. */
#pragma once

#include "coordinator/status.h"

typedef Mr__Round mr_round;

typedef struct {
    mr_round **items;
    size_t count;
} mr_rounds;

/* A list that is missing or damaged is empty, which only repeats work. */
mr_status mr_rounds_load(const char *state_folder, mr_rounds *out, mr_error *err);
mr_status mr_rounds_save(const char *state_folder, const mr_rounds *rounds, bool sync,
                         mr_error *err);
/* A digest of the result in a round's output folder, or 0 if there is no whole one. */
uint64_t mr_digest_result(const char *folder);

/* A command's counter is called "GROUP NAME", and NAME will do for it. NULL if there is none. */
const mr_counter *mr_round_counter(const mr_round *round, const char *name);
/* Likewise, in the latest round that has it. */
const mr_counter *mr_rounds_latest_counter(const mr_rounds *rounds, const char *name);
/* Summed over the rounds. The caller frees them. */
mr_counters mr_rounds_counters(const mr_rounds *rounds);
