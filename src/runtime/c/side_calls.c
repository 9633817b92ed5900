#include "runtime/c/side_calls.h"

#include "runtime/c/context.h"

mr_side_state mr_call_side_state(mr_task *task) {
    const mr_account *account = mr_context_of(task)->account;
    if (account->fills_side) return MR_SIDE_FILLING;
    if (account->side) return MR_SIDE_READY;
    return account->job->side_is_large ? MR_SIDE_LARGE : MR_SIDE_NONE;
}

static bool next_value(mr_values *values, mr_bytes *value) {
    mr_side_values *self = (mr_side_values *)values;
    return mr_lookup_has_value(self->cursor) && self->err->code == MR_OK &&
           mr_lookup_next(self->table, &self->cursor, value, self->err) == MR_OK;
}

static mr_bytes no_key(mr_values *values) {
    return MR_NO_VALUE;
}

mr_values *mr_call_look_up(mr_task *task, mr_bytes key) {
    static const struct mr_calls CALLS = {
        .size = sizeof CALLS, .values_next = next_value, .values_key = no_key};
    mr_context *context = mr_context_of(task);
    mr_side_values *found = &context->side_values;
    *found =
        (mr_side_values){.values = {&CALLS}, .table = context->account->side, .err = context->err};
    if (found->table && found->err->code == MR_OK)
        mr_lookup_find(found->table, key, &found->cursor, found->err);
    return &found->values;
}

int mr_call_find_keys(mr_task *task, const mr_bytes *keys, size_t count, bool *found) {
    mr_context *context = mr_context_of(task);
    for (size_t i = 0; i < count; i++) found[i] = false;
    if (!context->account->side || context->err->code != MR_OK) return (int)context->err->code;
    return (int)mr_lookup_find_each(context->account->side, keys, count, found, context->err);
}
