#include "runtime/groups.h"

#include "shuffle/grouping.h"
#include "shuffle/key_fields.h"
#include "shuffle/total.h"

void mr_groups_start(mr_groups *groups, mr_error *err) {
    *groups = (mr_groups){.err = err, .key = {"", 0}, .sort_key = {"", 0}};
}

void mr_groups_read(mr_groups *groups, mr_iter *sorted) {
    groups->iter = sorted;
    groups->batch.count = 0;
    groups->in_group = groups->has_key = false;
}

static bool has_record(mr_groups *groups) {
    if (MR_LIKELY(groups->batch.count > 0)) return true;
    if (groups->err->code != MR_OK) return false;
    if (groups->iter->next(groups->iter, &groups->batch, groups->err) != MR_OK)
        groups->batch.count = 0;
    return groups->batch.count > 0;
}

static mr_bytes key_ahead(const mr_groups *groups) {
    return mr_key_group(groups->batch.records->key, groups->fields);
}

static bool take_value(mr_groups *groups, mr_bytes *value) {
    groups->in_group =
        groups->in_group && has_record(groups) && mr_keys_equal(key_ahead(groups), groups->key);
    if (!groups->in_group) return false;
    groups->whole_key = groups->batch.records->key;
    *value = groups->batch.records++->value;
    groups->batch.count--;
    return true;
}

bool mr_groups_next_value(mr_values *values, mr_bytes *value) {
    mr_groups *groups = (mr_groups *)values;
    if (MR_LIKELY(!groups->total.data)) return take_value(groups, value);
    *value = groups->total;
    groups->total = MR_NO_VALUE;
    return true;
}

mr_bytes mr_groups_whole_key(mr_values *values) {
    const mr_groups *groups = (const mr_groups *)values;
    return groups->fields && groups->in_group ? groups->whole_key : groups->key;
}

static mr_status fold_values(mr_groups *groups) {
    mr_total total;
    mr_total_start(&total, groups->fold);
    for (mr_bytes value; take_value(groups, &value);)
        if (mr_total_add(&total, value, groups->err) != MR_OK) break;
    if (groups->err->code == MR_OK) groups->total = mr_total_format(&total, &groups->total_text);
    mr_total_free(&total);
    return groups->err->code;
}

bool mr_groups_next_key(mr_groups *groups) {
    for (mr_bytes unread; take_value(groups, &unread);) continue;
    groups->total = MR_NO_VALUE;
    if (!has_record(groups)) return false;
    groups->key_copy.size = 0;
    mr_buffer_append(&groups->key_copy, key_ahead(groups));
    groups->key = groups->whole_key = groups->sort_key = mr_buffer_bytes(&groups->key_copy);
    if (groups->sort_order)
        groups->sort_key = mr_key_group_code(groups->sort_order, groups->key, &groups->key_code);
    groups->in_group = groups->has_key = true;
    return !groups->fold || fold_values(groups) == MR_OK;
}

mr_status mr_groups_drain(mr_groups *groups, mr_sink *sink) {
    assert(!groups->has_key);
    if ((!groups->fold || groups->is_folded) && !groups->tracks_key)
        return mr_iter_drain(groups->iter, sink, groups->err);
    while (mr_groups_next_key(groups))
        for (mr_bytes value; mr_groups_next_value(&groups->values, &value);)
            MR_TRY(sink->put(sink, groups->key, value, groups->err));
    return groups->err->code;
}

void mr_groups_free(mr_groups *groups) {
    mr_buffer_free(&groups->key_copy);
    mr_buffer_free(&groups->key_code);
}
