/* Folds all of one key's values into its exact result. */
#pragma once

#include "base/decimal.h"

typedef struct {
    mr_fold fold; /* A count is the sum of partial counts. */
    bool started, is_wide;
    mr_decimal narrow;
    mr_wide wide;
} mr_total;

static inline void mr_total_start(mr_total *total, mr_fold fold) {
    total->fold = fold;
    total->started = total->is_wide = false;
}

mr_status mr_total_add(mr_total *total, mr_bytes number, mr_error *err);
/* With as many decimals as the number that had the most. At least one must have been added. */
mr_bytes mr_total_format(const mr_total *total, mr_number_text *room);
