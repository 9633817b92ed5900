/* Folds all of one key's values into its exact result.
 * Call order: start, add (any number), format, free. */
#pragma once

#include "base/exact.h"

typedef struct {
    mr_fold fold; /* A count is the sum of partial counts. */
    bool is_wide;
    mr_decimal narrow; /* Missing at first. */
    mr_exact wide, next;
} mr_total;

static inline void mr_total_start(mr_total *total, mr_fold fold) {
    total->fold = fold;
    total->is_wide = false;
    total->narrow = (mr_decimal){0, MR_MISSING_SCALE};
}

/* An empty value is missing, and is passed over. */
mr_status mr_total_add(mr_total *total, mr_bytes number, mr_error *err);
/* With as many decimals as the number that had the most. The total of none is empty. */
mr_bytes mr_total_format(const mr_total *total, mr_number_text *room);
/* Frees what a wide total holds. */
void mr_total_free(mr_total *total);
