/* The first and the last cell that is not missing. A saved one is its kind and its text. */
#include "shuffle/aggregate/aggregator.h"

typedef struct {
    char *saved;
    uint32_t size, capacity;
} kept_cell;

static void keep(mr_aggregator *self, kept_cell *kept, uint8_t kind, mr_bytes text) {
    if (self->ops == &MR_FIRST_CELL && kept->saved) return;
    kept->size = (uint32_t)text.size + 1;
    if (kept->size > kept->capacity || !kept->saved) {
        kept->capacity = MR_MAX(kept->size, 2 * kept->capacity);
        kept->saved = mr_pool_take(self->pool, kept->capacity);
    }
    *kept->saved = (char)kind;
    mr_put_bytes(kept->saved + 1, text);
}

static mr_status add(mr_aggregator *self, const mr_keyed_rows *rows, mr_error *err) {
    const mr_column cells = rows->column->cells;
    for (size_t row = rows->first; row < rows->end; row++)
        if (cells.kinds[row] < MR_CELL_EMPTY)
            keep(self, mr_state_of(self, rows, row), cells.kinds[row], cells.texts[row]);
    return MR_OK;
}

static bool save(mr_aggregator *self, void *state, mr_buffer *out) {
    const kept_cell *kept = state;
    if (kept->saved) mr_buffer_append(out, (mr_bytes){kept->saved, kept->size});
    return false;
}

static mr_status merge(mr_aggregator *self, void *state, mr_bytes saved, mr_error *err) {
    if ((uint8_t)*saved.data >= MR_CELL_EMPTY) return mr_malformed_state(err);
    keep(self, state, (uint8_t)*saved.data, mr_bytes_after(saved, 1));
    return MR_OK;
}

static mr_status finish(mr_aggregator *self, void *state, mr_question question, mr_answer *out,
                        mr_error *err) {
    const kept_cell *kept = state;
    if (kept->saved)
        out->cell = (mr_cell){{kept->saved + 1, kept->size - 1}, (mr_cell_kind)*kept->saved};
    return MR_OK;
}

const mr_aggregator_ops MR_FIRST_CELL = {
    .size = sizeof(kept_cell), .add = add, .save = save, .merge = merge, .finish = finish};
const mr_aggregator_ops MR_LAST_CELL = {
    .size = sizeof(kept_cell), .add = add, .save = save, .merge = merge, .finish = finish};
