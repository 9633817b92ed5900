/* Counts of rows and of cells. */
#include "shuffle/aggregate/aggregator.h"

static mr_status add_rows(mr_aggregator *self, const mr_keyed_rows *rows, mr_error *err) {
    char *const *entries = rows->entries;
    for (size_t row = rows->first, end = rows->end, offset = self->offset; row < end; row++)
        ++*(uint64_t *)(entries[row] + offset);
    return MR_OK;
}

static mr_status add_cells(mr_aggregator *self, const mr_keyed_rows *rows, mr_error *err) {
    for (size_t row = rows->first; row < rows->end; row++)
        *(uint64_t *)mr_state_of(self, rows, row) += rows->column->cells.kinds[row] < MR_CELL_EMPTY;
    return MR_OK;
}

static mr_status merge(mr_aggregator *self, void *state, mr_bytes saved, mr_error *err) {
    if (saved.size != sizeof(uint64_t)) return mr_malformed_state(err);
    *(uint64_t *)state += mr_load64(saved.data);
    return MR_OK;
}

static mr_status finish(mr_aggregator *self, void *state, mr_question question, mr_answer *out,
                        mr_error *err) {
    return mr_answer_count(out, *(uint64_t *)state);
}

const mr_aggregator_ops MR_ROW_COUNTER = {.size = sizeof(uint64_t),
                                          .reads = MR_READS_NO_COLUMN,
                                          .add = add_rows,
                                          .merge = merge,
                                          .finish = finish};
const mr_aggregator_ops MR_VALUE_COUNTER = {.size = sizeof(uint64_t),
                                            .reads = MR_READS_KINDS,
                                            .add = add_cells,
                                            .merge = merge,
                                            .finish = finish};
