/* The exact number of different texts. They are counted in a hash set, or if they do not fit in
 * one, by sorting them. Each is kept as a varint of its size and its bytes. */
#include "shuffle/aggregate/value_list.h"

#include "base/hash.h"
#include "shuffle/sorter.h"

enum { BATCH = 64, LEAST_SLOTS = 4 * BATCH };

static mr_status add(mr_aggregator *self, const mr_keyed_rows *rows, mr_error *err) {
    const mr_column cells = rows->column->cells;
    for (size_t row = rows->first; row < rows->end; row++) {
        if (cells.kinds[row] >= MR_CELL_EMPTY) continue;
        const mr_bytes text = cells.texts[row];
        char head[MR_VARINT_SIZE];
        const size_t size = (size_t)(mr_put_varint(head, text.size) - head) + text.size;
        char *to = mr_value_list_append(mr_state_of(self, rows, row), self->pool, size);
        mr_put_bytes(mr_put_varint(to, text.size), text);
    }
    return MR_OK;
}

static mr_status merge(mr_aggregator *self, void *state, mr_bytes saved, mr_error *err) {
    return mr_spool_append(&self->spool, saved, err);
}

/* Returns false if no whole text is at the front. */
MR_HOT_INLINE bool take_text(mr_bytes *texts, mr_bytes *out) {
    const char *end = texts->data + texts->size;
    out->data = mr_get_varint(texts->data, end, &out->size);
    if (!out->data || out->size > (size_t)(end - out->data)) return false;
    *texts = mr_bytes_between(out->data + out->size, end);
    return true;
}

/* Open addressing. A slot has half of a text's hash, and where its copy ends. */
typedef struct {
    uint32_t tag, end;
} slot;

typedef struct {
    slot *slots;
    size_t capacity, count;
    mr_arena copies; /* Each is followed by its size. */
    size_t used;
    bool is_full;
} text_set;

MR_HOT_INLINE mr_bytes copy_in(const text_set *set, slot place) {
    uint32_t size;
    memcpy(&size, set->copies.data + place.end, sizeof size);
    return (mr_bytes){set->copies.data + place.end - size, size};
}

MR_HOT_INLINE void insert(text_set *set, mr_bytes text, uint64_t hash) {
    const uint32_t tag = (uint32_t)(hash >> 32) | 1, size = (uint32_t)text.size;
    size_t at = hash & (set->capacity - 1);
    for (; set->slots[at].tag; at = (at + 1) & (set->capacity - 1))
        if (set->slots[at].tag == tag && mr_keys_equal(copy_in(set, set->slots[at]), text)) return;
    if (set->count >= set->capacity / 4 * 3 || set->used + size + sizeof size > set->copies.size) {
        set->is_full = true;
        return;
    }
    memcpy(mr_put_bytes(set->copies.data + set->used, text), &size, sizeof size);
    set->slots[at] = (slot){tag, (uint32_t)set->used + size};
    set->used += size + sizeof size;
    set->count++;
}

static mr_status insert_all(void *owner, mr_bytes texts, mr_error *err) {
    text_set *set = owner;
    while (texts.size > 0 && !set->is_full) {
        mr_bytes batch[BATCH];
        uint64_t hashes[BATCH];
        size_t count = 0;
        for (; count < BATCH && texts.size > 0; count++) {
            if (!take_text(&texts, &batch[count])) return mr_malformed_state(err);
            hashes[count] = mr_hash(0, batch[count]);
            __builtin_prefetch(&set->slots[hashes[count] & (set->capacity - 1)]);
        }
        for (size_t i = 0; i < count; i++) insert(set, batch[i], hashes[i]);
    }
    return MR_OK;
}

/* It starts small, to stay in the cache, and starts again larger whenever it is full. */
static mr_status count_in_set(mr_aggregator *self, text_set *set, mr_error *err) {
    enum { FIRST_SLOTS = 1 << 18, GROWTH = 8 };
    const size_t room = MR_MIN(self->workspace.size, UINT32_MAX), most = room / 2 / sizeof(slot);
    size_t capacity = LEAST_SLOTS, too_small = 0;
    for (size_t wanted = MR_MIN(self->spool.size / 2, FIRST_SLOTS);; wanted = GROWTH * capacity) {
        while (capacity < wanted && 2 * capacity <= most) capacity *= 2;
        if (capacity == too_small) return MR_OK;
        *set = (text_set){.capacity = capacity, .copies = {self->workspace.data, room}};
        const mr_arena slots = mr_arena_take(&set->copies, capacity * sizeof(slot));
        set->slots = memset(slots.data, 0, slots.size);
        MR_TRY(mr_spool_read(&self->spool, insert_all, set, err));
        if (!set->is_full) return MR_OK;
        too_small = capacity;
    }
}

static mr_status sort_all(void *owner, mr_bytes texts, mr_error *err) {
    mr_sink *sorter = owner;
    for (mr_bytes text; texts.size > 0;) {
        if (!take_text(&texts, &text)) return mr_malformed_state(err);
        MR_TRY(sorter->put(sorter, text, MR_NO_VALUE, err));
    }
    return MR_OK;
}

typedef struct {
    mr_sink sink;
    mr_buffer last;
    uint64_t count;
} change_counter;

static mr_status count_change(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    change_counter *changes = (change_counter *)sink;
    if (changes->count > 0 && mr_keys_equal(key, mr_buffer_bytes(&changes->last))) return MR_OK;
    changes->count++;
    changes->last.size = 0;
    mr_buffer_append(&changes->last, key);
    return MR_OK;
}

static mr_status count_by_sorting(mr_aggregator *self, mr_answer *out, mr_error *err) {
    change_counter changes = {.sink = {count_change}};
    mr_sorter sorter;
    mr_iter *sorted = NULL;
    mr_sorter_start(&sorter, self->workspace, self->spool.folder);
    mr_status status = mr_spool_read(&self->spool, sort_all, &sorter.sink, err);
    if (status == MR_OK) status = mr_sorter_finish(&sorter, &sorted, err);
    if (status == MR_OK) status = mr_iter_drain(sorted, &changes.sink, err);
    mr_iter_close(sorted);
    mr_sorter_clear(&sorter);
    mr_buffer_free(&changes.last);
    return status == MR_OK ? mr_answer_count(out, changes.count) : status;
}

static mr_status finish(mr_aggregator *self, void *state, mr_question question, mr_answer *out,
                        mr_error *err) {
    text_set set = {0};
    MR_TRY(count_in_set(self, &set, err));
    return set.is_full ? count_by_sorting(self, out, err) : mr_answer_count(out, set.count);
}

const mr_aggregator_ops MR_DISTINCT = {.size = sizeof(mr_value_list),
                                       .keeps_values = true,
                                       .add = add,
                                       .save = mr_value_list_save,
                                       .merge = merge,
                                       .finish = finish};
