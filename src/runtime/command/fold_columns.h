/* --fold with a list: cuts each value into its columns, and aggregates them in batches. */
#pragma once

#include "runtime/runtime.h"
#include "shuffle/aggregate/aggregation.h"

enum { MR_MAX_FOLDS = 64 };

/* Whether the job's --fold goes this way. One plain column goes through the fold table instead. */
bool mr_folds_by_columns(const mr_job *job);
/* Asks for the result of each of the job's folds, whose column is its number. */
mr_status mr_want_folds(mr_aggregation *all, const mr_job *job, mr_error *err);

/* A sink for a map's pairs. Call order: new, put (any number), flush, free. */
typedef struct mr_column_sink mr_column_sink;

/* Borrows the account, and the target's sink and memory. With no memory it only checks values. */
mr_column_sink *mr_column_sink_new(mr_account *account, mr_emit_target to);
/* The way in. It refuses a value that does not fit the folds. */
mr_emit_target mr_column_sink_target(mr_column_sink *columns);
/* Passes all the states on. */
mr_status mr_column_sink_flush(mr_column_sink *columns);
/* Accepts NULL. */
void mr_column_sink_free(mr_column_sink *columns);
