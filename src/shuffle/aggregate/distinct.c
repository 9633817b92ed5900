/* The exact number of different texts. They are counted in a hash set, or if they do not fit in
 * one, by sorting them. Each is kept as a varint of its size and its bytes.
 *
 * One set for all of a hot key's texts would outgrow the caches, and its reduce would hold the job
 * up. So the maps drop that key's recent repeats, and deal the rest by hash into lots, each of
 * which is counted by itself. A saved piece starts with its lot's number, or NO_LOT. */
#include "shuffle/aggregate/value_list.h"

#include "base/hash.h"
#include "base/memory.h"
#include "shuffle/sorter.h"

enum { BATCH = 64, LEAST_SLOTS = 4 * BATCH };
enum { LOTS = 32, NO_LOT = LOTS, RECENT_TEXTS = 4096 };

/* What a map keeps for its hot key, until that is saved. */
typedef struct mr_hot_texts {
    const void *state;
    mr_value_list lots[LOTS];
    struct {
        const char *text; /* In a lot. */
        uint32_t size, tag;
    } recent[RECENT_TEXTS];
} hot_texts;

/* Returns false if no whole text is at the front. */
MR_HOT_INLINE bool take_text(mr_bytes *texts, mr_bytes *out) {
    const char *end = texts->data + texts->size;
    out->data = mr_get_varint(texts->data, end, &out->size);
    if (!out->data || out->size > (size_t)(end - out->data)) return false;
    *texts = mr_bytes_between(out->data + out->size, end);
    return true;
}

/* By bits that do not choose a set's slots. */
static size_t lot_of(uint64_t hash) {
    return (hash >> 33) % LOTS;
}

/* Returns the copy of the text. */
MR_HOT_INLINE const char *keep(mr_value_list *list, mr_pool *pool, mr_bytes text) {
    char head[MR_VARINT_SIZE];
    const size_t size = (size_t)(mr_put_varint(head, text.size) - head) + text.size;
    char *to = mr_put_varint(mr_value_list_append(list, pool, size), text.size);
    mr_put_bytes(to, text);
    return to;
}

static void deal(hot_texts *hot, mr_pool *pool, mr_bytes text) {
    const uint64_t hash = mr_hash(0, text);
    const uint32_t tag = (uint32_t)(hash >> 32) | 1;
    __auto_type seen = &hot->recent[hash % RECENT_TEXTS];
    if (seen->tag == tag && mr_keys_equal((mr_bytes){seen->text, seen->size}, text)) return;
    seen->text = keep(&hot->lots[lot_of(hash)], pool, text);
    seen->size = (uint32_t)text.size;
    seen->tag = tag;
}

/* A key is hot if it has a quarter of some evenly spaced rows, and one of the first few. */
static char *find_hot_entry(const mr_keyed_rows *rows) {
    enum { POLLED = 32, CANDIDATES = 4 };
    const size_t step = (rows->end - rows->first) / POLLED;
    char *polled[POLLED];
    if (step == 0) return NULL;
    for (size_t i = 0; i < POLLED; i++) polled[i] = rows->entries[rows->first + i * step];
    for (size_t candidate = 0; candidate < CANDIDATES; candidate++) {
        size_t votes = 0;
        for (size_t i = 0; i < POLLED; i++) votes += polled[i] == polled[candidate];
        if (votes > POLLED / 4) return polled[candidate];
    }
    return NULL;
}

static void seek_hot_key(mr_aggregator *self, const mr_keyed_rows *rows) {
    const char *entry = find_hot_entry(rows);
    if (!entry) return;
    self->hot = memset(mr_pool_take(self->pool, sizeof *self->hot), 0, sizeof *self->hot);
    self->hot->state = entry + self->offset;
}

static mr_status add(mr_aggregator *self, const mr_keyed_rows *rows, mr_error *err) {
    const mr_column cells = rows->column->cells;
    if (!self->hot) seek_hot_key(self, rows);
    const void *hot_state = self->hot ? self->hot->state : NULL;
    size_t hot_rows[MR_MAX_ROWS], hot_count = 0;
    for (size_t row = rows->first; row < rows->end; row++) {
        if (cells.kinds[row] >= MR_CELL_EMPTY) continue;
        void *state = mr_state_of(self, rows, row);
        if (state == hot_state)
            hot_rows[hot_count++] = row;
        else
            keep(state, self->pool, cells.texts[row]);
    }
    for (size_t i = 0; i < hot_count; i++) deal(self->hot, self->pool, cells.texts[hot_rows[i]]);
    return MR_OK;
}

static bool save_piece(mr_aggregator *self, mr_value_list *list, char lot, mr_buffer *out) {
    if (!list->last) return false;
    mr_buffer_append_byte(out, lot);
    return mr_value_list_save(self, list, out);
}

static bool save(mr_aggregator *self, void *state, mr_buffer *out) {
    const bool is_hot = self->hot && self->hot->state == state;
    for (size_t lot = 0; is_hot && lot < LOTS; lot++) {
        if (!self->hot->lots[lot].last) continue;
        save_piece(self, &self->hot->lots[lot], (char)lot, out);
        return true;
    }
    if (is_hot) self->hot = NULL;
    return save_piece(self, state, NO_LOT, out);
}

/* The lots share the memory that the spool has left, so that gets no more texts. They lie close
 * together and move apart as they grow, or each would cost a huge page from the start. */
static void widen_lots(mr_aggregator *self, size_t size) {
    const mr_spool *spool = &self->spool;
    size = MR_MIN(size, (spool->memory.size - spool->used) / LOTS);
    if (size <= self->lots->memory.size) return;
    for (size_t number = LOTS; number-- > 0;) {
        mr_spool *lot = &self->lots[number];
        char *place = spool->memory.data + spool->used + number * size;
        if (lot->used > 0) memmove(place, lot->memory.data, lot->used);
        lot->memory = (mr_arena){place, size};
    }
}

static void start_lots(mr_aggregator *self) {
    self->lots = mr_alloc(LOTS, sizeof *self->lots);
    self->lot_count = LOTS;
    for (size_t lot = 0; lot < LOTS; lot++) self->lots[lot].folder = self->spool.folder;
}

static mr_status add_to_lot(mr_aggregator *self, size_t number, mr_bytes texts, mr_error *err) {
    mr_spool *lot = &self->lots[number];
    if (lot->used + texts.size > lot->memory.size) widen_lots(self, 2 * (lot->used + texts.size));
    return mr_spool_append(lot, texts, err);
}

static mr_status deal_all(void *owner, mr_bytes texts, mr_error *err) {
    for (mr_bytes text; texts.size > 0;) {
        const char *start = texts.data;
        if (!take_text(&texts, &text)) return mr_malformed_state(err);
        MR_TRY(
            add_to_lot(owner, lot_of(mr_hash(0, text)), mr_bytes_between(start, texts.data), err));
    }
    return MR_OK;
}

static mr_status merge(mr_aggregator *self, void *state, mr_bytes saved, mr_error *err) {
    const size_t lot = (uint8_t)*saved.data;
    const mr_bytes texts = mr_bytes_after(saved, 1);
    if (lot > NO_LOT || texts.size == 0) return mr_malformed_state(err);
    if (lot == NO_LOT && self->lots) return deal_all(self, texts, err);
    if (lot == NO_LOT) return mr_spool_append(&self->spool, texts, err);
    if (!self->lots) start_lots(self);
    return add_to_lot(self, lot, texts, err);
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

/* It starts with about `wanted` slots, and starts again larger whenever it is full. */
static mr_status count_in_set(mr_aggregator *self, mr_spool *spool, size_t wanted, text_set *set,
                              mr_error *err) {
    enum { GROWTH = 8 };
    const size_t room = MR_MIN(self->workspace.size, UINT32_MAX), most = room / 2 / sizeof(slot);
    size_t capacity = LEAST_SLOTS, too_small = 0;
    for (;; wanted = GROWTH * capacity) {
        while (capacity < wanted && 2 * capacity <= most) capacity *= 2;
        if (capacity == too_small) return MR_OK;
        *set = (text_set){.capacity = capacity, .copies = {self->workspace.data, room}};
        const mr_arena slots = mr_arena_take(&set->copies, capacity * sizeof(slot));
        set->slots = memset(slots.data, 0, slots.size);
        MR_TRY(mr_spool_read(spool, insert_all, set, err));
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

static mr_status count_by_sorting(mr_aggregator *self, mr_spool *spool, uint64_t *out,
                                  mr_error *err) {
    change_counter changes = {.sink = {count_change}};
    mr_sorter sorter;
    mr_iter *sorted = NULL;
    mr_sorter_start(&sorter, self->workspace, self->spool.folder);
    mr_status status = mr_spool_read(spool, sort_all, &sorter.sink, err);
    if (status == MR_OK) status = mr_sorter_finish(&sorter, &sorted, err);
    if (status == MR_OK) status = mr_iter_drain(sorted, &changes.sink, err);
    mr_iter_close(sorted);
    mr_sorter_clear(&sorter);
    mr_buffer_free(&changes.last);
    *out = changes.count;
    return status;
}

/* `expected` is a likely count, or 0. */
static mr_status count_texts(mr_aggregator *self, mr_spool *spool, uint64_t expected, uint64_t *out,
                             mr_error *err) {
    enum { CACHED_SLOTS = 1 << 18 };
    const size_t slots = expected > 0 ? 2 * expected : MR_MIN(spool->size / 2, CACHED_SLOTS);
    text_set set = {0};
    MR_TRY(count_in_set(self, spool, slots, &set, err));
    *out = set.count;
    return set.is_full ? count_by_sorting(self, spool, out, err) : MR_OK;
}

static mr_status finish(mr_aggregator *self, void *state, mr_question question, mr_answer *out,
                        mr_error *err) {
    uint64_t total = 0;
    if (!self->lots) {
        MR_TRY(count_texts(self, &self->spool, 0, &total, err));
        return mr_answer_count(out, total);
    }
    MR_TRY(mr_spool_read(&self->spool, deal_all, self, err));
    mr_spool_clear(&self->spool);
    for (uint64_t lot = 0, count = 0; lot < LOTS; lot++, total += count)
        MR_TRY(count_texts(self, &self->lots[lot], count, &count, err));
    return mr_answer_count(out, total);
}

const mr_aggregator_ops MR_DISTINCT = {.size = sizeof(mr_value_list),
                                       .keeps_values = true,
                                       .add = add,
                                       .save = save,
                                       .merge = merge,
                                       .finish = finish};
