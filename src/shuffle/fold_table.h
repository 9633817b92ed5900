/* Shrinks a stream of records before it is shuffled or sorted, by folding each key's values in a
 * hash table.
 *
 * It only ever makes partial results, so it may pass any record on as it is: when a total would
 * overflow, when a key is very long, and for a while after it finds that keys seldom repeat.
 * Call order: start, put through the sink or add (any number), flush. */
#pragma once

#include "job/job.h"
#include "job/record.h"
#include "shuffle/aggregate/numbers.h"
#include "shuffle/hot_table.h"
#include "shuffle/key_table.h"

enum { MR_FOLD_VALUE_SIZE = 4 * MR_KIB }; /* Longer values are not checked for repeats. */

typedef struct {
    mr_sink sink;
    mr_sink *next;
    mr_fold fold;
    /* The caller's current input: see mr_key_loads_whole. */
    mr_bytes padded_input;
    uint64_t input_size; /* The owner may set this to the bytes that the records come from. */
    uint64_t bypass;     /* Records still to pass on before folding is tried again. */
    uint64_t added;      /* Since the table was last empty. */
    size_t trial_keys;   /* At so many keys, it is next judged. */
    uint64_t missing;    /* The values that were passed over. */
    bool has_leaked;     /* Something has gone on before the flush. */

    /* An entry passes through these in turn. */
    mr_hot_table hot;   /* Its slots are NULL where it would not pay. */
    unsigned hot_pause; /* The batches of rows that are still to go past it. */
    mr_fold_entry queue[MR_KEY_BATCH_SIZE];
    mr_key_table keys;

    size_t queued, queued_keys_size;
    char *queued_keys; /* The long ones. */

    /* MR_DROP_REPEATS: an entry's `units` is the generation of the last value passed on. */
    int64_t generation;
    mr_bytes value;
    char value_copy[MR_FOLD_VALUE_SIZE];
} mr_fold_table;

/* Takes up to `budget` bytes, and at least 1 MiB, from `memory`. */
void mr_fold_table_start(mr_fold_table *table, mr_fold fold, mr_phase phase, mr_sink *next,
                         mr_arena *memory, size_t budget);
/* Spares an empty table the growing. The order of its output then depends on `keys`. */
void mr_fold_table_expect(mr_fold_table *table, size_t keys);
/* Likewise, but it must still show early that folding pays. */
void mr_fold_table_reserve(mr_fold_table *table, size_t keys);
/* Sets *is_whole if each key since the last flush has gone on just once, with its final number. */
mr_status mr_fold_table_flush(mr_fold_table *table, bool *is_whole, mr_error *err);

/* Folds a number in, without the parsing that the sink does. */
mr_status mr_fold_table_add(mr_fold_table *table, mr_bytes key, mr_decimal number, mr_error *err);
/* Likewise from *row on, and moves that to the first row whose scale is a mark. The keys are padded
 * as a column's texts are. */
mr_status mr_fold_table_add_rows(mr_fold_table *table, const mr_bytes *keys,
                                 const mr_numbers *numbers, size_t *row, size_t count,
                                 mr_error *err);
/* These do what the sink would do for each record, faster. */
mr_status mr_fold_table_put_each(mr_fold_table *table, const mr_bytes *keys, size_t count,
                                 mr_bytes value, mr_error *err);
mr_status mr_fold_table_put_block(mr_fold_table *table, mr_block block, mr_error *err);
