#include "task/groups.h"

#include "shuffle/grouping.h"
#include "task/context.h"

void mr_groups_start(mr_groups *groups, mr_error *err) {
    *groups = (mr_groups){.values = {&mr_engine_calls}, .err = err, .key = {"", 0}};
}

void mr_groups_read(mr_groups *groups, mr_iter *sorted) {
    groups->iter = sorted;
    groups->batch.count = 0;
    groups->in_group = false;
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
    if (MR_LIKELY(!groups->replacement.data)) return take_value(groups, value);
    *value = groups->replacement;
    groups->replacement = MR_NO_VALUE;
    return true;
}

mr_bytes mr_groups_whole_key(mr_values *values) {
    const mr_groups *groups = (const mr_groups *)values;
    return groups->fields && groups->in_group ? groups->whole_key : groups->key;
}

bool mr_groups_next_key(mr_groups *groups) {
    for (mr_bytes unread; take_value(groups, &unread);) continue;
    groups->replacement = MR_NO_VALUE;
    if (!has_record(groups)) return false;
    groups->key_copy.size = 0;
    mr_buffer_append(&groups->key_copy, key_ahead(groups));
    groups->key = groups->whole_key = mr_buffer_bytes(&groups->key_copy);
    return groups->in_group = true;
}

void mr_groups_free(mr_groups *groups) {
    mr_buffer_free(&groups->key_copy);
}
