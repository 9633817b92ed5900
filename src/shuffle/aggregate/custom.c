/* An app's own mr_aggregate. */
#include "shuffle/aggregate/aggregator.h"

static mr_status check(int returned, mr_error *err) {
    if (returned == 0 || err->code != MR_OK) return err->code;
    return mr_error_set(err, MR_APP_FAILED,
                        "an aggregate returned %d without saying why through mr_fail", returned);
}

static mr_status add(mr_aggregator *self, const mr_keyed_rows *rows, mr_error *err) {
    void *states[MR_MAX_ROWS];
    const size_t first = rows->first;
    const mr_column cells = {rows->column->cells.texts + first, rows->column->cells.kinds + first};
    for (size_t row = first; row < rows->end; row++)
        states[row - first] = mr_state_of(self, rows, row);
    return check(self->custom->add(self->task, states, cells, rows->end - first), err);
}

static mr_status merge(mr_aggregator *self, void *state, mr_bytes saved, mr_error *err) {
    if (saved.size != self->size) return mr_malformed_state(err);
    void *aligned = memcpy(self->workspace.data, saved.data, saved.size);
    return check(self->custom->merge(self->task, state, aligned), err);
}

static mr_status finish(mr_aggregator *self, void *state, mr_question question, mr_answer *out,
                        mr_error *err) {
    return check(self->custom->finish(self->task, state, &out->cell), err);
}

const mr_aggregator_ops MR_CUSTOM = {.add = add, .merge = merge, .finish = finish};
