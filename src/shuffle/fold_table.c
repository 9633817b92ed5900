#include "shuffle/fold_table.h"

#include "shuffle/total_batch.h"

enum {
    PROMOTED_SHARE = 16,         /* Of the keys that miss the hot table, one in so many moves in. */
    FIRST_TRIAL_KEYS = 48 << 10, /* From so many keys on, the table must show that it pays. */
    LONGEST_CYCLE = 192 << 10,   /* So many keys may take turns, and still be folded. */
    BYPASS_FACTOR = 32,          /* So a failed trial wastes about a thirtieth of the work. */
    HOT_PAUSE = 32,              /* In batches. */
    PREFETCH_AHEAD = 16,
    MAX_KEY_SIZE = 16 * MR_KIB,
    HOT_BUDGET = 2 * MR_MIB, /* With less, the key table needs it all. */
};

_Static_assert((int)MR_BLOCK_PADDING >= MR_ENTRY_PADDING, "keys are loaded from blocks");

static mr_status pass_on(mr_fold_table *table, mr_bytes key, mr_decimal number, mr_error *err) {
    table->has_leaked = true;
    mr_number_text room;
    mr_bytes value =
        table->fold == MR_DROP_REPEATS ? table->value : mr_decimal_format(number, &room);
    return table->next->put(table->next, key, value, err);
}

static mr_status pass_each_on(mr_fold_table *table, const mr_fold_entry *entries, size_t count,
                              mr_error *err) {
    const bool has_long_keys = table->keys.keys_size > 0;
    mr_total_batch batch;
    mr_total_batch_start(&batch, table->next);
    table->has_leaked |= count > 0;
    for (size_t i = 0; i < count; i++) {
        if (has_long_keys && i + PREFETCH_AHEAD < count)
            mr_entry_prefetch_key(&entries[i + PREFETCH_AHEAD]);
        const mr_bytes key = mr_entry_key(&entries[i]);
        MR_TRY(table->fold == MR_DROP_REPEATS
                   ? mr_total_batch_add_text(&batch, key, table->value, err)
                   : mr_total_batch_add(&batch, key, mr_entry_number(&entries[i]), err));
    }
    return mr_total_batch_send(&batch, err);
}

/* Leaves the key table fit only to be cleared. */
static mr_status pass_all_on(mr_fold_table *table, mr_error *err) {
    if (table->fold == MR_DROP_REPEATS) return MR_OK; /* They went when they were first seen. */
    return pass_each_on(table, mr_key_table_drain(&table->keys), table->keys.count, err);
}

static void clear(mr_fold_table *table, size_t expected_keys) {
    mr_key_table_clear(&table->keys, expected_keys);
    table->added = 0;
    table->trial_keys = MR_MAX(expected_keys, (size_t)FIRST_TRIAL_KEYS);
}

/* A key that is in both tables counts twice. */
static size_t count_keys(const mr_fold_table *table) {
    size_t count = table->keys.count;
    for (size_t i = 0; table->hot.slots && i < MR_HOT_SLOTS; i++)
        count += mr_entry_is_used(&table->hot.slots[i]);
    return count;
}

/* Whether the input will end before half of its keys are repeats, which is what folding needs to
 * pay. Among keys that are drawn at random, the share of repeats grows no faster than their number.
 * Keys that take turns hardly repeat at first, and allow no forecast. */
static bool ends_too_soon(const mr_fold_table *table) {
    const mr_key_table *keys = &table->keys;
    if (table->input_size == 0 || table->fold == MR_DROP_REPEATS) return false;
    const double repeats = 1 - (double)count_keys(table) / (double)table->added;
    const double share_read =
        (double)table->added * mr_key_table_mean_size(keys) / (double)table->input_size;
    return repeats > 1.0 / 256 && repeats < 0.1 && repeats < share_read / 2;
}

static size_t new_percent(const mr_fold_table *table) {
    return 100 * table->keys.count / MR_MAX(table->added, 1);
}

/* It is judged leniently, since repeats get likelier as it grows. */
static bool fails_trial(mr_fold_table *table) {
    if (table->keys.count < table->trial_keys) return false;
    table->trial_keys *= 4;
    if (!ends_too_soon(table))
        return table->keys.count >= LONGEST_CYCLE && new_percent(table) >= 95;
    table->input_size = 0; /* If the input outlasts the bypass, the forecast was wrong. */
    return true;
}

static mr_status make_room(mr_fold_table *table, mr_error *err) {
    mr_key_table *keys = &table->keys;
    if (!fails_trial(table) && (mr_key_table_has_room(keys) || mr_key_table_grow(keys)))
        return MR_OK;
    if (new_percent(table) >= 70) table->bypass = BYPASS_FACTOR * table->added;
    MR_TRY(pass_all_on(table, err));
    clear(table, keys->capacity / 2);
    return MR_OK;
}

/* A key gets in by chance, so the more often it comes, the more of the time it is there. */
static void promote_some(mr_fold_table *table) {
    for (size_t i = 0; i < table->queued / PROMOTED_SHARE; i++) {
        mr_fold_entry *entry = &table->queue[i];
        if (mr_entry_is_long(entry)) continue;
        mr_fold_entry *slot = mr_hot_slot(table->hot, entry->words[0], entry->words[1]),
                      evicted = *slot;
        *slot = *entry;
        *entry = mr_entry_is_used(&evicted) ? evicted : table->queue[--table->queued];
    }
}

static mr_status fold_queue(mr_fold_table *table, mr_error *err) {
    mr_fold_entry leaving[MR_KEY_BATCH_SIZE];
    size_t count =
        mr_key_table_fold(&table->keys, table->fold, table->queue, table->queued, leaving);
    MR_TRY(pass_each_on(table, leaving, count, err));
    table->queued = table->queued_keys_size = 0;
    return make_room(table, err);
}

static mr_status fold_full_queue(mr_fold_table *table, mr_error *err) {
    if (table->hot.slots && !table->hot.drops_repeats) promote_some(table);
    return fold_queue(table, err);
}

MR_HOT_INLINE mr_status enqueue(mr_fold_table *table, mr_fold_entry entry, bool is_wanted,
                                mr_error *err) {
    table->queue[table->queued] = entry;
    table->queued += is_wanted;
    table->added++;
    return MR_UNLIKELY(table->queued == MR_KEY_BATCH_SIZE) ? fold_full_queue(table, err) : MR_OK;
}

static bool has_room_for_key(const mr_fold_table *table) {
    return table->queued_keys_size + MAX_KEY_SIZE <= MR_KEY_BATCH_BYTES;
}

static mr_status add_long(mr_fold_table *table, mr_bytes key, mr_decimal number, mr_error *err) {
    char *copy = table->queued_keys + table->queued_keys_size;
    table->queued_keys_size += key.size;
    /* The original is hashed, since bytes that were written a moment ago are slow to load. */
    mr_fold_entry entry = mr_long_entry(key, number);
    entry.words[1] = (uintptr_t)copy;
    mr_put_bytes(copy, key);
    MR_TRY(enqueue(table, entry, true, err));
    return has_room_for_key(table) ? MR_OK : fold_queue(table, err);
}

MR_HOT_INLINE mr_status add_short(mr_fold_table *table, mr_bytes key, mr_decimal number,
                                  mr_error *err) {
    mr_fold_entry entry = mr_short_entry(key, number);
    return enqueue(table, entry, !table->hot.slots || !mr_hot_table_take(table->hot, entry), err);
}

__attribute__((noinline)) static mr_status add_slowly(mr_fold_table *table, mr_bytes key,
                                                      mr_decimal number, mr_error *err) {
    if (table->bypass > 0 || key.size > MAX_KEY_SIZE) {
        table->bypass -= table->bypass > 0;
        return pass_on(table, key, number, err);
    }
    if (key.size > MR_INLINE_KEY_SIZE) return add_long(table, key, number, err);
    char padded[24] = {0};
    mr_put_bytes(padded, key);
    return add_short(table, (mr_bytes){padded, key.size}, number, err);
}

MR_HOT_INLINE mr_status add(mr_fold_table *table, mr_bytes key, mr_decimal number, mr_error *err) {
    if (MR_LIKELY(mr_key_loads_whole(key, table->padded_input) && !table->bypass))
        return add_short(table, key, number, err);
    return add_slowly(table, key, number, err);
}

mr_status mr_fold_table_add(mr_fold_table *table, mr_bytes key, mr_decimal number, mr_error *err) {
    return add(table, key, number, err);
}

MR_HOT_INLINE bool is_usual_row(const mr_bytes *keys, const mr_numbers *numbers, size_t row) {
    return keys[row].size <= MR_INLINE_KEY_SIZE && numbers->scales[row] <= MR_MAX_DECIMAL_SCALE;
}

/* Queues usual rows for as long as there is room, and returns the next row. The hot table is passed
 * over for a while after a batch of which it has taken little. */
static size_t queue_rows(mr_fold_table *table, const mr_bytes *keys, const mr_numbers *numbers,
                         size_t first, size_t count) {
    const mr_hot_table hot = table->hot;
    const bool tries_hot = hot.slots && table->hot_pause == 0;
    mr_fold_entry *const start = table->queue + table->queued, *entry = start;
    size_t row = first;
    count = MR_MIN(count, first + MR_KEY_BATCH_SIZE - table->queued);
    for (; row < count && MR_LIKELY(is_usual_row(keys, numbers, row)); row++) {
        const mr_fold_entry next = mr_short_entry(keys[row], mr_numbers_decimal(numbers, row));
        *entry = next;
        entry += !tries_hot || !mr_hot_table_take(hot, next);
    }
    const size_t rows = row - first, queued = (size_t)(entry - start);
    table->queued += queued;
    table->added += rows;
    table->hot_pause -= table->hot_pause > 0;
    if (tries_hot && table->keys.count > MR_HOT_SLOTS && queued > rows / 4 * 3)
        table->hot_pause = HOT_PAUSE;
    return row;
}

/* A number that is only digits goes on as it was written. */
static mr_status pass_rows_on(mr_fold_table *table, const mr_bytes *keys, const mr_numbers *numbers,
                              size_t *row, size_t count, mr_error *err) {
    const mr_bytes *texts = numbers->cells.texts;
    mr_total_batch batch;
    mr_total_batch_start(&batch, table->next);
    size_t at = *row;
    for (uint64_t digits; at < count && numbers->scales[at] <= MR_MAX_DECIMAL_SCALE; at++)
        MR_TRY(texts && mr_load_digits(texts[at], &digits)
                   ? mr_total_batch_add_text(&batch, keys[at], texts[at], err)
                   : mr_total_batch_add(&batch, keys[at], mr_numbers_decimal(numbers, at), err));
    table->bypass -= MR_MIN(table->bypass, at - *row);
    table->has_leaked = true;
    *row = at;
    return mr_total_batch_send(&batch, err);
}

mr_status mr_fold_table_add_rows(mr_fold_table *table, const mr_bytes *keys,
                                 const mr_numbers *numbers, size_t *row, size_t count,
                                 mr_error *err) {
    while (*row < count && numbers->scales[*row] <= MR_MAX_DECIMAL_SCALE) {
        if (table->bypass) return pass_rows_on(table, keys, numbers, row, count, err);
        if (!is_usual_row(keys, numbers, *row)) {
            MR_TRY(add_slowly(table, keys[*row], mr_numbers_decimal(numbers, *row), err));
            ++*row;
            continue;
        }
        *row = queue_rows(table, keys, numbers, *row, count);
        if (table->queued >= MR_KEY_BATCH_SIZE / 2) MR_TRY(fold_full_queue(table, err));
    }
    return MR_OK;
}

static mr_status pass_text_on(mr_fold_table *table, mr_bytes key, mr_bytes value, mr_error *err) {
    table->bypass -= table->bypass > 0;
    table->has_leaked = true;
    return table->next->put(table->next, key, value, err);
}

/* A missing value has a scale of its own, so a key that has no others still goes on. */
__attribute__((noinline)) static mr_status put_unusual_number(mr_fold_table *table, mr_bytes key,
                                                              mr_bytes value, mr_error *err) {
    mr_decimal number;
    MR_TRY(mr_cell_read_number((mr_cell){value, MR_CELL_TEXT}, '.', &number, err));
    table->missing += number.scale == MR_MISSING_SCALE;
    if (number.scale == MR_WIDE_SCALE) return pass_text_on(table, key, value, err);
    return add_slowly(table, key, number, err);
}

__attribute__((noinline)) static mr_status put_any_number(mr_fold_table *table, mr_bytes key,
                                                          mr_bytes value, mr_error *err) {
    mr_decimal number;
    const bool is_plain = mr_starts_in(value, table->padded_input)
                              ? mr_decimal_parse_padded(value, '.', &number)
                              : mr_decimal_parse(value, '.', &number);
    if (MR_UNLIKELY(!is_plain)) return put_unusual_number(table, key, value, err);
    return table->bypass ? pass_text_on(table, key, value, err) : add(table, key, number, err);
}

/* A table in bypass only checks the number, and for the usual kind needs no stack frame to. */
static mr_status put_number(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    mr_fold_table *table = (mr_fold_table *)sink;
    uint64_t digits;
    if (!table->bypass || !mr_starts_in(value, table->padded_input) ||
        !mr_load_digits(value, &digits))
        return put_any_number(table, key, value, err);
    table->bypass--;
    table->has_leaked = true;
    return table->next->put(table->next, key, value, err);
}

static mr_status put_one(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    return add((mr_fold_table *)sink, key, (mr_decimal){1, 0}, err);
}

static bool is_current_value(const mr_fold_table *table, mr_bytes value) {
    if (!value.data || !table->value.data) return value.data == table->value.data;
    return mr_bytes_equal(value, table->value);
}

static mr_status change_value(mr_fold_table *table, mr_bytes value, mr_error *err) {
    MR_TRY(fold_queue(table, err));
    table->generation++;
    /* Every entry is now stale. Dropping them keeps the table as small as one value needs. */
    if (table->keys.count > table->keys.capacity / 8) clear(table, table->keys.capacity / 2);
    table->value = MR_NO_VALUE;
    if (value.data && value.size <= MR_FOLD_VALUE_SIZE)
        table->value = mr_bytes_between(table->value_copy, mr_put_bytes(table->value_copy, value));
    return MR_OK;
}

static mr_status put_unless_repeated(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    mr_fold_table *table = (mr_fold_table *)sink;
    if (MR_UNLIKELY(!is_current_value(table, value))) {
        MR_TRY(change_value(table, value, err));
        if (value.size > MR_FOLD_VALUE_SIZE) return table->next->put(table->next, key, value, err);
    }
    return add(table, key, (mr_decimal){table->generation, 0}, err);
}

/* Whether the hot table can take a value as it is, and what it would add. */
static bool as_hot_number(const mr_fold_table *table, mr_bytes value, mr_decimal *out) {
    if (!table->hot.slots || table->bypass) return false;
    if (table->fold == MR_FOLD_SUM) return mr_decimal_parse(value, '.', out);
    *out = (mr_decimal){table->fold == MR_FOLD_COUNT ? 1 : table->generation, 0};
    return table->fold == MR_FOLD_COUNT || is_current_value(table, value);
}

mr_status mr_fold_table_put_each(mr_fold_table *table, const mr_bytes *keys, size_t count,
                                 mr_bytes value, mr_error *err) {
    for (size_t taken; count > 0; keys += taken, count -= taken) {
        mr_decimal number;
        if (!as_hot_number(table, value, &number)) {
            MR_TRY(table->sink.put(&table->sink, *keys, value, err));
            taken = 1;
            continue;
        }
        mr_fold_entry *missed = table->queue + table->queued;
        mr_bytes unfit[MR_HOT_BATCH_SIZE];
        taken = MR_MIN(MR_MIN(count, MR_COUNT(unfit)), MR_KEY_BATCH_SIZE - table->queued);
        const size_t unfit_count = mr_hot_table_take_each(
            table->hot, keys, taken, table->padded_input, number, &missed, unfit);
        table->queued = (size_t)(missed - table->queue);
        table->added += taken - unfit_count;
        for (size_t i = 0; i < unfit_count; i++) MR_TRY(add_slowly(table, unfit[i], number, err));
        if (table->queued >= MR_KEY_BATCH_SIZE / 2) MR_TRY(fold_full_queue(table, err));
    }
    return MR_OK;
}

/* Queues the records at the front of a block for as long as they are of the usual kind. Long keys
 * stay in the block. */
static const char *queue_records(mr_fold_table *table, const char *at, const char *end) {
    mr_fold_entry *const first = table->queue + table->queued, *entry = first;
    while (entry < table->queue + MR_KEY_BATCH_SIZE) {
        mr_record record;
        mr_decimal number;
        const char *next = mr_record_decode(at, end, &record);
        if (!next || !mr_decimal_parse_padded(record.value, '.', &number)) break;
        if (MR_LIKELY(record.key.size <= MR_INLINE_KEY_SIZE)) {
            *entry++ = mr_short_entry(record.key, number);
        } else {
            if (record.key.size > MAX_KEY_SIZE || !has_room_for_key(table)) break;
            table->queued_keys_size += record.key.size;
            *entry++ = mr_long_entry(record.key, number);
        }
        at = next;
    }
    table->queued += (size_t)(entry - first);
    table->added += (size_t)(entry - first);
    return at;
}

mr_status mr_fold_table_put_block(mr_fold_table *table, mr_block block, mr_error *err) {
    const char *at = block.bytes.data, *end = at + block.bytes.size;
    table->padded_input = block.bytes;
    for (mr_record record; at < end;) {
        if (!table->bypass) at = queue_records(table, at, end);
        if (table->queued == MR_KEY_BATCH_SIZE || !has_room_for_key(table)) {
            MR_TRY(fold_queue(table, err));
        } else if (at < end) {
            if (!(at = mr_record_decode(at, end, &record))) return mr_malformed_block(err);
            MR_TRY(put_number(&table->sink, record.key, record.value, err));
        }
    }
    return table->queued_keys_size > 0 ? fold_queue(table, err) : MR_OK;
}

void mr_fold_table_start(mr_fold_table *table, mr_fold fold, mr_phase phase, mr_sink *next,
                         mr_arena *memory, size_t budget) {
    *table = (mr_fold_table){.next = next, .fold = fold, .trial_keys = FIRST_TRIAL_KEYS};
    table->sink.put = fold == MR_DROP_REPEATS ? put_unless_repeated
                      : fold == MR_FOLD_COUNT ? put_one
                                              : put_number;
    table->queued_keys = mr_arena_take(memory, MR_KEY_BATCH_BYTES).data;
    /* A reduce meets a key once for each map, however frequent it was. */
    const bool has_hot =
        phase == MR_MAP && fold != MR_FOLD_MIN && fold != MR_FOLD_MAX && budget >= HOT_BUDGET;
    const size_t hot_size = has_hot ? MR_HOT_SLOTS * sizeof(mr_fold_entry) : 0;
    if (has_hot)
        table->hot = (mr_hot_table){memset(mr_arena_take(memory, hot_size).data, 0, hot_size),
                                    fold == MR_DROP_REPEATS};
    /* Keys that arrive in the order of another table's slots would pile up, so the seeds differ. */
    mr_key_table_start(&table->keys, mr_hash_number(0, phase + 1), memory,
                       budget - MR_KEY_BATCH_BYTES - hot_size);
}

void mr_fold_table_expect(mr_fold_table *table, size_t keys) {
    clear(table, keys + keys / 16);
}

void mr_fold_table_reserve(mr_fold_table *table, size_t keys) {
    assert(table->added == 0);
    mr_key_table_clear(&table->keys, keys);
}

static mr_status empty_hot_table(mr_fold_table *table, mr_error *err) {
    for (mr_fold_entry *slot = table->hot.slots; slot && slot < table->hot.slots + MR_HOT_SLOTS;
         slot++) {
        if (table->queued + 1 == MR_KEY_BATCH_SIZE) MR_TRY(fold_queue(table, err));
        if (mr_entry_is_used(slot) && table->fold != MR_DROP_REPEATS)
            MR_TRY(enqueue(table, *slot, true, err));
        *slot = (mr_fold_entry){0};
    }
    return fold_queue(table, err);
}

mr_status mr_fold_table_flush(mr_fold_table *table, bool *is_whole, mr_error *err) {
    MR_TRY(empty_hot_table(table, err));
    *is_whole = !table->has_leaked;
    MR_TRY(pass_all_on(table, err));
    const mr_fold_entry *entries = table->keys.slots;
    for (size_t i = 0; *is_whole && i < table->keys.count; i++)
        *is_whole = mr_entry_number(&entries[i]).scale == mr_entry_number(entries).scale;
    clear(table, 0);
    table->has_leaked = false;
    return MR_OK;
}
