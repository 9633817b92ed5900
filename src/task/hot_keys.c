#include "task/hot_keys.h"

#include "base/hash.h"
#include "shuffle/grouping.h"

enum { MIN_RECORDS = 50 };

static bool is_current(const mr_hot_keys *keys, const mr_record *record) {
    return mr_hash(0, mr_key_group(record->key, keys->fields)) == keys->current.hash;
}

/* How many of `count` records have the current key, from `edge` on in steps of `direction`. */
static size_t run_length(const mr_hot_keys *keys, const mr_record *edge, ptrdiff_t direction,
                         size_t count) {
    if (count == 0 || !is_current(keys, edge)) return 0;
    size_t low = 1;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (is_current(keys, edge + direction * (ptrdiff_t)middle))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void end_run(mr_hot_keys *keys) {
    for (size_t i = MR_HOT_KEYS; i-- > 0 && keys->current.records > keys->hottest[i].records;) {
        if (i + 1 < MR_HOT_KEYS) keys->hottest[i + 1] = keys->hottest[i];
        keys->hottest[i] = keys->current;
    }
    keys->current.records = 0;
}

static void look_at(mr_hot_keys *keys, const mr_record *records, size_t count) {
    mr_key_run *run = &keys->current;
    size_t continued = run_length(keys, records, 1, count);
    run->records += continued;
    if (continued == count) return;
    end_run(keys);
    const mr_record *last = &records[count - 1];
    mr_bytes key = mr_key_group(last->key, keys->fields);
    run->hash = mr_hash(0, key);
    run->size = MR_MIN(key.size, sizeof run->start);
    mr_put_bytes(run->start, (mr_bytes){key.data, run->size});
    run->records = 1 + (count > 1 ? run_length(keys, last - 1, -1, count - 1) : 0);
}

/* In halves, so that a key with most of the records is seen even if there is only one batch. */
static mr_status next_batch(mr_iter *iter, mr_batch *out, mr_error *err) {
    mr_hot_keys *keys = (mr_hot_keys *)iter;
    MR_TRY(keys->sorted->next(keys->sorted, out, err));
    if (out->count == 0) {
        end_run(keys);
        return MR_OK;
    }
    size_t half = mr_divide_up(out->count, 2);
    look_at(keys, out->records, half);
    look_at(keys, out->records + half, out->count - half);
    return MR_OK;
}

mr_iter *mr_hot_keys_watch(mr_hot_keys *keys, mr_iter *sorted, uint32_t fields) {
    keys->iter.next = next_batch;
    keys->sorted = sorted;
    keys->fields = fields;
    return &keys->iter;
}

Mr__Load *mr_hot_keys_report(const mr_hot_keys *keys, uint64_t elapsed_ms) {
    Mr__HotKey found[MR_HOT_KEYS], *list[MR_HOT_KEYS];
    Mr__Load load = MR__LOAD__INIT;
    load.elapsed_ms = elapsed_ms;
    load.hot_keys = list;
    for (size_t i = 0; i < MR_HOT_KEYS && keys->hottest[i].records >= MIN_RECORDS; i++) {
        mr__hot_key__init(list[load.n_hot_keys++] = &found[i]);
        found[i].key = mr_to_binary((mr_bytes){keys->hottest[i].start, keys->hottest[i].size});
        found[i].records = keys->hottest[i].records;
    }
    return mr_message_copy(&load);
}
