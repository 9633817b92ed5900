/* What is kept of one column for each key: a binary state, which starts as zeros.
 *
 *     a map, for each key:     add any number, save, release
 *     a reduce, for each key:  merge any number, finish any number, release
 *
 * Finish must give the same however the rows were divided among states. */
#pragma once

#include "shuffle/aggregate/numbers.h"
#include "shuffle/aggregate/pool.h"
#include "shuffle/aggregate/spool.h"

/* Which of a state's results is wanted. */
typedef enum {
    MR_THE_RESULT, /* Of a state that has only one. */
    MR_SUM,
    MR_MEAN,
    MR_LEAST,
    MR_MOST,
    MR_FOLDED_LEAST, /* With as many decimals as the number that had the most. */
    MR_FOLDED_MOST,  /* Likewise. */
    MR_STDDEV,
} mr_result_kind;

typedef struct {
    mr_result_kind kind;
    mr_decimal percent; /* For a quantile. */
} mr_question;

/* Some rows of one column, and for each the entry of its key. */
typedef struct {
    size_t first, end;
    char *const *entries;
    const mr_numbers *column; /* Only its cells are set, unless the aggregator reads numbers. */
} mr_keyed_rows;

typedef struct {
    const struct mr_aggregator_ops *ops;
    size_t size;   /* Of a state. */
    size_t offset; /* Of the state in an entry. */
    mr_pool *pool;
    mr_spool spool;     /* In a reduce, if it keeps every value. */
    mr_arena workspace; /* Likewise. It is lent for one call of finish. */

    /* MR_DISTINCT divides the values of a hot key: */
    struct mr_hot_texts *hot; /* in a map, within the pool, */
    mr_spool *lots;           /* and in a reduce, on the heap. */
    size_t lot_count;

    const mr_aggregate *custom; /* If it is an app's own, */
    mr_task *task;              /* and what its callbacks get. */
} mr_aggregator;

/* Where finish puts a result. */
typedef struct {
    mr_cell cell; /* Null at first. Its text may lie in the state, or in `room`. */
    mr_number_text room;
} mr_answer;

/* How much of its column an aggregator needs. */
typedef enum {
    MR_READS_TEXTS,
    MR_READS_NUMBERS, /* A cell that is neither a number nor missing is a bad record. */
    MR_READS_KINDS,   /* Only whether each cell is missing. */
    MR_READS_NO_COLUMN,
} mr_column_use;

typedef struct mr_aggregator_ops {
    size_t size; /* Of a state. */
    mr_column_use reads;
    bool keeps_values; /* A reduce gives it a spool. */
    /* Adds each row to its state. */
    mr_status (*add)(mr_aggregator *self, const mr_keyed_rows *rows, mr_error *err);
    /* Appends a piece for merge, or nothing. Returns true if it must be called again for another.
     * If it is NULL, the piece is the state's bytes. */
    bool (*save)(mr_aggregator *self, void *state, mr_buffer *out);
    /* Takes in a piece, whose rows come after those so far. */
    mr_status (*merge)(mr_aggregator *self, void *state, mr_bytes saved, mr_error *err);
    /* Answers one question. */
    mr_status (*finish)(mr_aggregator *self, void *state, mr_question question, mr_answer *out,
                        mr_error *err);
    /* Frees what a state holds on the heap. It may be NULL. */
    void (*release)(void *state);
} mr_aggregator_ops;

extern const mr_aggregator_ops MR_ROW_COUNTER;
extern const mr_aggregator_ops MR_VALUE_COUNTER; /* Counts the cells that are not missing. */
extern const mr_aggregator_ops MR_SUMMARY;       /* Sum, mean, least and most. */
extern const mr_aggregator_ops MR_FULL_SUMMARY;  /* Those, and the standard deviation. */
extern const mr_aggregator_ops MR_FIRST_CELL;
extern const mr_aggregator_ops MR_LAST_CELL;
extern const mr_aggregator_ops MR_QUANTILES;
extern const mr_aggregator_ops MR_DISTINCT;
extern const mr_aggregator_ops MR_CUSTOM; /* Calls an mr_aggregate. */

/* The state of a row's key. */
MR_HOT_INLINE void *mr_state_of(const mr_aggregator *self, const mr_keyed_rows *rows, size_t row) {
    return rows->entries[row] + self->offset;
}

/* Gives a number's text as the answer. */
static inline mr_status mr_answer_number(mr_answer *out, mr_bytes text) {
    out->cell = (mr_cell){text, MR_CELL_NUMBER};
    return MR_OK;
}

/* Gives a count as the answer. */
static inline mr_status mr_answer_count(mr_answer *out, uint64_t count) {
    return mr_answer_number(out, mr_decimal_format((mr_decimal){(int64_t)count, 0}, &out->room));
}

/* Gives a computed number as the answer. */
static inline mr_status mr_answer_double(mr_answer *out, double number) {
    return mr_answer_number(out, mr_double_format(number, out->room.text));
}

/* Fails with the error for a piece that no save made. */
static inline mr_status mr_malformed_state(mr_error *err) {
    return mr_error_set(err, MR_APP_FAILED,
                        "a value is not one of the states that the job's aggregates make");
}
