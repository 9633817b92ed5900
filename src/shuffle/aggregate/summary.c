/* The count, sum, least and most of a column's numbers, and in a full summary the sum of their
 * squares. All are kept in units of the finest scale so far, so that adding a number is a few
 * instructions; a state that outgrows its words becomes an mr_wide_summary.
 *
 * A saved state is a byte that says whether it is wide, and then its binary form. */
#include "shuffle/aggregate/wide_summary.h"

#include "base/memory.h"

#include <stdlib.h>

#define SIGN_BIT ((uint64_t)1 << 63)

enum { WIDE = -1 }; /* As a scale. */

/* An entry aligns its states only for words. */
typedef __uint128_t __attribute__((aligned(8))) two_words;

typedef struct {
    union {
        int64_t sum;
        mr_wide_summary *wide;
    };
    uint64_t least, most; /* As ranks, so that zero is the right start for both. */
    uint32_t count;
    int32_t scale;
    two_words squares; /* Only a full summary has room for this. */
} summary;

/* Grows as the number does. Its inverse is the rank for `least`. */
MR_HOT_INLINE uint64_t rank_of(int64_t units) {
    return (uint64_t)units ^ SIGN_BIT;
}

static int64_t least_of(const summary *state) {
    return (int64_t)(~state->least ^ SIGN_BIT);
}

static int64_t most_of(const summary *state) {
    return (int64_t)(state->most ^ SIGN_BIT);
}

static bool is_full(const mr_aggregator *self) {
    return self->ops == &MR_FULL_SUMMARY;
}

/* Takes in a summary of the same scale. Like the two below, it returns false if the result would
 * not fit, and then changes nothing. */
MR_HOT_INLINE bool merge_narrow(summary *state, const summary *other, bool full) {
    int64_t sum;
    uint32_t count;
    __uint128_t squares = 0;
    if (MR_UNLIKELY(__builtin_add_overflow(state->sum, other->sum, &sum)) ||
        MR_UNLIKELY(__builtin_add_overflow(state->count, other->count, &count)) ||
        (full && __builtin_add_overflow(state->squares, other->squares, &squares)))
        return false;
    state->sum = sum;
    state->count = count;
    state->least = MR_MAX(state->least, other->least);
    state->most = MR_MAX(state->most, other->most);
    if (full) state->squares = squares;
    return true;
}

/* It also returns false if the state is wide, or the scale is finer than the state's or a mark. */
MR_HOT_INLINE bool add_narrow(summary *state, int64_t units, int32_t scale, bool full) {
    if (MR_UNLIKELY(!mr_units_rescale(&units, (unsigned)(state->scale - scale)))) return false;
    const summary one = {.sum = units,
                         .least = ~rank_of(units),
                         .most = rank_of(units),
                         .count = 1,
                         .squares = (__uint128_t)((__int128_t)units * units)};
    return merge_narrow(state, &one, full);
}

/* Gives a state at least this scale. */
static bool rescale(summary *state, int32_t scale, bool full) {
    if (state->scale == WIDE) return false;
    if (scale <= state->scale) return true;
    if (state->count > 0) {
        const unsigned more = (unsigned)(scale - state->scale);
        int64_t sum = state->sum, least = least_of(state), most = most_of(state);
        if (!mr_units_rescale(&sum, more) || !mr_units_rescale(&least, more) ||
            !mr_units_rescale(&most, more))
            return false;
        const __uint128_t factor = (uint64_t)MR_POWERS_OF_TEN[more];
        __uint128_t squares = 0;
        if (full && __builtin_mul_overflow(state->squares, factor * factor, &squares)) return false;
        state->sum = sum;
        state->least = ~rank_of(least);
        state->most = rank_of(most);
        if (full) state->squares = squares;
    }
    state->scale = scale;
    return true;
}

static void copy_to_wide(const summary *state, bool full, mr_wide_summary *wide) {
    const unsigned scale = (unsigned)state->scale;
    mr_wide_summary_init(wide);
    if (state->count == 0) return;
    wide->count = state->count;
    mr_exact_set_decimal(&wide->sum, (mr_decimal){state->sum, scale});
    mr_exact_set_decimal(&wide->least, (mr_decimal){least_of(state), scale});
    mr_exact_set_decimal(&wide->most, (mr_decimal){most_of(state), scale});
    if (!full) return;
    mpz_import(wide->squares.units, 1, -1, sizeof state->squares, 0, 0, &state->squares);
    wide->squares.scale = 2 * scale;
}

static mr_wide_summary *widen(mr_aggregator *self, summary *state) {
    if (state->scale == WIDE) return state->wide;
    mr_wide_summary *wide = MR_NEW(mr_wide_summary);
    copy_to_wide(state, is_full(self), wide);
    self->pool->heap_size += mr_wide_summary_size(wide);
    state->scale = WIDE;
    return state->wide = wide;
}

/* `room` is for a wide number. */
__attribute__((noinline)) static void add_slowly(mr_aggregator *self, summary *state,
                                                 const mr_numbers *column, size_t row,
                                                 mr_exact *room) {
    const int32_t scale = column->scales[row];
    const bool full = is_full(self);
    if (scale == MR_MISSING_SCALE) return;
    if (scale != MR_WIDE_SCALE && rescale(state, scale, full) &&
        add_narrow(state, column->units[row], scale, full))
        return;
    mr_wide_summary *wide = widen(self, state);
    self->pool->heap_size -= mr_wide_summary_size(wide);
    mr_numbers_exact(column, row, room);
    mr_wide_summary_add(wide, room, full);
    self->pool->heap_size += mr_wide_summary_size(wide);
}

MR_HOT_INLINE mr_status add_rows(mr_aggregator *self, const mr_keyed_rows *rows, bool full) {
    const mr_numbers *column = rows->column;
    char *const *entries = rows->entries;
    mr_exact room;
    mr_exact_init(&room);
    for (size_t row = rows->first, end = rows->end, offset = self->offset; row < end; row++) {
        summary *state = (summary *)(entries[row] + offset);
        if (MR_UNLIKELY(!add_narrow(state, column->units[row], column->scales[row], full)))
            add_slowly(self, state, column, row, &room);
    }
    mr_exact_free(&room);
    return MR_OK;
}

static mr_status add(mr_aggregator *self, const mr_keyed_rows *rows, mr_error *err) {
    return is_full(self) ? add_rows(self, rows, true) : add_rows(self, rows, false);
}

static bool save(mr_aggregator *self, void *bytes, mr_buffer *out) {
    const summary *state = bytes;
    const char is_wide = (char)(state->scale == WIDE);
    if (!is_wide && state->count == 0) return false;
    *mr_buffer_reserve(out, 1 + self->size) = is_wide;
    out->size++;
    if (is_wide)
        mr_wide_summary_save(state->wide, out);
    else
        mr_buffer_append(out, (mr_bytes){bytes, self->size});
    return false;
}

static mr_status merge(mr_aggregator *self, void *bytes, mr_bytes saved, mr_error *err) {
    const bool full = is_full(self), is_wide = *saved.data;
    summary *state = bytes;
    mr_wide_summary wide;
    saved = mr_bytes_after(saved, 1);
    if (is_wide) {
        mr_wide_summary_init(&wide);
    } else {
        summary other = {0};
        if (saved.size != self->size) return mr_malformed_state(err);
        mr_put_bytes((char *)&other, saved);
        if ((uint32_t)other.scale > MR_MAX_DECIMAL_SCALE) return mr_malformed_state(err);
        if (rescale(state, other.scale, full) && rescale(&other, state->scale, full) &&
            merge_narrow(state, &other, full))
            return MR_OK;
        copy_to_wide(&other, full, &wide);
    }
    const bool is_valid = !is_wide || mr_wide_summary_load(&wide, saved);
    if (is_valid) mr_wide_summary_merge(widen(self, state), &wide);
    mr_wide_summary_free(&wide);
    return is_valid ? MR_OK : mr_malformed_state(err);
}

static mr_status answer_decimal(mr_answer *out, int64_t units, int32_t scale) {
    return mr_answer_number(out,
                            mr_decimal_format((mr_decimal){units, (unsigned)scale}, &out->room));
}

static mr_status finish(mr_aggregator *self, void *bytes, mr_question question, mr_answer *out,
                        mr_error *err) {
    const summary *state = bytes;
    const int32_t scale = state->scale;
    if (scale == WIDE) return mr_wide_summary_finish(state->wide, question.kind, out);
    if (state->count == 0) return MR_OK;
    switch (question.kind) {
    case MR_SUM: return answer_decimal(out, state->sum, scale);
    case MR_FOLDED_LEAST: return answer_decimal(out, least_of(state), scale);
    case MR_FOLDED_MOST: return answer_decimal(out, most_of(state), scale);
    case MR_MEAN:
        return mr_answer_double(
            out, mr_decimal_divide((mr_decimal){state->sum, (unsigned)scale}, state->count));
    default: break;
    }
    mr_wide_summary wide;
    copy_to_wide(state, is_full(self), &wide);
    const mr_status status = mr_wide_summary_finish(&wide, question.kind, out);
    mr_wide_summary_free(&wide);
    return status;
}

static void release(void *bytes) {
    summary *state = bytes;
    if (state->scale != WIDE) return;
    mr_wide_summary_free(state->wide);
    free(state->wide);
}

const mr_aggregator_ops MR_SUMMARY = {.size = offsetof(summary, squares),
                                      .reads = MR_READS_NUMBERS,
                                      .add = add,
                                      .save = save,
                                      .merge = merge,
                                      .finish = finish,
                                      .release = release};
const mr_aggregator_ops MR_FULL_SUMMARY = {.size = sizeof(summary),
                                           .reads = MR_READS_NUMBERS,
                                           .add = add,
                                           .save = save,
                                           .merge = merge,
                                           .finish = finish,
                                           .release = release};
