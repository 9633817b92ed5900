/* A task's aggregators, and the results that are wanted of them.
 *
 *     new, want any number, and then in
 *     a map:     start_map, (read, add) any number, flush, free
 *     a reduce:  start_reduce, (merge any number, finish) for each key, free
 *
 * A map keeps each key's states in a table. When that fills, it passes them on as records, whose
 * values are pieces: the number of an aggregator and a size, as varints, and what it saved. */
#pragma once

#include "job/record.h"
#include "shuffle/aggregate/statistics.h"

enum {
    MR_MAX_RESULTS = 256,
    MR_MAX_STATES_SIZE = 64 * MR_KIB,   /* For one key. */
    MR_AGGREGATION_MEMORY = 4 * MR_MIB, /* The least that it can work in. */
};

typedef struct mr_aggregation mr_aggregation;

/* Rows that have the same code in the same dictionary have the same key. */
typedef struct {
    const uint32_t *of_rows; /* Each is below `count`. */
    size_t count;
    uint64_t dictionary; /* From 1. */
} mr_key_codes;

/* Makes one of which nothing is wanted yet. */
mr_aggregation *mr_aggregation_new(void);
/* Accepts NULL. */
void mr_aggregation_free(mr_aggregation *all);

/* Adds a result. Those of one column share a state where they can. */
mr_status mr_aggregation_want(mr_aggregation *all, mr_statistic statistic, size_t column,
                              mr_error *err);
/* Adds the result of an app's own aggregate, whose callbacks get `task`. */
mr_status mr_aggregation_want_custom(mr_aggregation *all, const mr_aggregate *custom, mr_task *task,
                                     size_t column, mr_error *err);
/* Whether some result needs more of a column than its numbers and kinds. */
bool mr_aggregation_needs_texts(const mr_aggregation *all, size_t column);

/* Borrows its arguments. */
void mr_aggregation_start_map(mr_aggregation *all, mr_arena memory, mr_sink *next);
/* Borrows a batch's columns until it is added, reads their numbers, and adds the cells that are
 * missing to *missing. A failure is for the row *bad_row, and changes no state. The numbers of
 * a column without texts must have been filled in. */
mr_status mr_aggregation_read(mr_aggregation *all, const mr_column *columns, size_t count,
                              char point, uint64_t *missing, size_t *bad_row, mr_error *err);
/* Where a column's numbers go, for a caller that fills them in itself instead. */
mr_numbers *mr_aggregation_numbers(mr_aggregation *all, size_t column);
/* Adds each row to the states of its key. The keys are padded as a column's texts are. */
mr_status mr_aggregation_add(mr_aggregation *all, const mr_bytes *keys, size_t count,
                             mr_error *err);
/* As mr_aggregation_add, but a key is looked up only when its code is new. */
mr_status mr_aggregation_add_coded(mr_aggregation *all, const mr_bytes *keys, mr_key_codes codes,
                                   size_t count, mr_error *err);
/* Passes all the states on. */
mr_status mr_aggregation_flush(mr_aggregation *all, mr_error *err);

/* Borrows its arguments. What does not fit in `memory` goes to nameless files in `folder`. */
void mr_aggregation_start_reduce(mr_aggregation *all, mr_arena memory, const char *folder);
/* Takes one of a key's values, in input order. */
mr_status mr_aggregation_merge(mr_aggregation *all, mr_bytes value, mr_error *err);
/* Gives the key's results in the order in which they were wanted, and gets ready for the next key.
 * They live until this is next called. */
mr_status mr_aggregation_finish(mr_aggregation *all, const mr_cell **results, mr_error *err);
