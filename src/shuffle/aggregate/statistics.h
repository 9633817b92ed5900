/* The statistics that the engine knows by name. */
#pragma once

#include "shuffle/aggregate/aggregator.h"

/* A question, and the kind of state that answers it. */
typedef struct {
    const mr_aggregator_ops *ops;
    mr_question question;
} mr_statistic;

/* Takes a name as mr_use_statistic does. The error is MR_APP_FAILED, and has the nearest name. */
mr_status mr_statistic_find(mr_bytes name, bool has_column, mr_statistic *out, mr_error *err);
/* The name at this place in the table, which has all but the percentiles; NULL after the last. */
const char *mr_statistic_name(size_t place);
/* The statistic that gives what a fold does. */
mr_statistic mr_statistic_of_fold(mr_fold fold);
