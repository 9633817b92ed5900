/* Exact quantiles of any number of values.
 *
 * A value is kept as its double's code: a word that sorts as the double does. To find the code of a
 * given rank, a histogram of the range that holds it narrows that range a thousandfold, again and
 * again, until few codes are left. Each step only reads the spool, so it is the same in a file.
 *
 * A large group's first histogram serves all of its quantiles, and each goes on with a copy of the
 * few buckets that it needs. */
#include "shuffle/aggregate/value_list.h"

#define SIGN_BIT ((uint64_t)1 << 63)

enum { BUCKET_BITS = 10, BUCKETS = 1 << BUCKET_BITS, FEW = 24, MANY = 16384 };

static uint64_t code_of(double number) {
    const uint64_t bits = mr_load64(&number);
    return bits ^ (-(bits >> 63) | SIGN_BIT);
}

static double double_of(uint64_t code) {
    const uint64_t bits = code & SIGN_BIT ? code ^ SIGN_BIT : ~code;
    double number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

static double double_in_row(const mr_numbers *column, size_t row) {
    const mr_decimal number = mr_numbers_decimal(column, row);
    if (number.scale != MR_WIDE_SCALE) return mr_decimal_divide(number, 1);
    const mr_numeral numeral = mr_numbers_numeral(column, row);
    return mr_numeral_to_double(&numeral);
}

static mr_status add(mr_aggregator *self, const mr_keyed_rows *rows, mr_error *err) {
    for (size_t row = rows->first; row < rows->end; row++) {
        if (rows->column->scales[row] == MR_MISSING_SCALE) continue;
        const uint64_t code = code_of(double_in_row(rows->column, row));
        memcpy(mr_value_list_append(mr_state_of(self, rows, row), self->pool, sizeof code), &code,
               sizeof code);
    }
    return MR_OK;
}

static mr_status merge(mr_aggregator *self, void *state, mr_bytes saved, mr_error *err) {
    if (saved.size % sizeof(uint64_t) != 0) return mr_malformed_state(err);
    return mr_spool_append(&self->spool, saved, err);
}

/* The codes from `low` to `high`, and what a reading of the spool finds out about them. */
typedef struct {
    uint64_t low, high;
    uint64_t count, least, most;
    int shift;
    uint64_t *found; /* A count for each bucket, or the codes themselves. */
} code_range;

#define FOR_EACH_CODE(code, bytes)                                                                 \
    for (uint64_t at = 0, code;                                                                    \
         at < (bytes).size && ((code) = mr_load64((bytes).data + at), true);                       \
         at += sizeof(uint64_t))

static mr_status find_ends(void *owner, mr_bytes codes, mr_error *err) {
    code_range range = *(code_range *)owner;
    FOR_EACH_CODE(code, codes) {
        const uint64_t inside = -(uint64_t)(code - range.low <= range.high - range.low);
        range.count -= inside;
        range.least = MR_MIN(range.least, code | ~inside);
        range.most = MR_MAX(range.most, code & inside);
    }
    *(code_range *)owner = range;
    return MR_OK;
}

static mr_status fill_buckets(void *owner, mr_bytes codes, mr_error *err) {
    const code_range range = *(code_range *)owner;
    FOR_EACH_CODE(code, codes) {
        if (code - range.low <= range.high - range.low)
            range.found[(code - range.low) >> range.shift]++;
    }
    return MR_OK;
}

static mr_status gather_in_order(void *owner, mr_bytes codes, mr_error *err) {
    code_range *range = owner;
    FOR_EACH_CODE(code, codes) {
        if (code - range->low > range->high - range->low) continue;
        uint64_t *place = range->found + range->count++;
        for (; place > range->found && place[-1] > code; place--) *place = place[-1];
        *place = code;
    }
    return MR_OK;
}

/* Shrinks the range to the least and the greatest code in it, and counts them. */
static mr_status tighten(mr_spool *spool, code_range *range, mr_error *err) {
    *range = (code_range){.low = range->low, .high = range->high, .least = UINT64_MAX};
    MR_TRY(mr_spool_read(spool, find_ends, range, err));
    range->low = range->least;
    range->high = range->most;
    return MR_OK;
}

/* Counts the codes of a tight range in BUCKETS of one width. */
static mr_status make_histogram(mr_spool *spool, code_range *range, uint64_t *counts,
                                mr_error *err) {
    range->shift = MR_MAX(64 - __builtin_clzll((range->high - range->low) | 1) - BUCKET_BITS, 0);
    range->found = memset(counts, 0, BUCKETS * sizeof *counts);
    return mr_spool_read(spool, fill_buckets, range, err);
}

/* The bucket that holds the code of *rank, which it changes to the rank there. */
static code_range bucket_of(const code_range *histogram, uint64_t *rank) {
    uint64_t bucket = 0;
    while (*rank >= histogram->found[bucket]) *rank -= histogram->found[bucket++];
    const uint64_t low = histogram->low + (bucket << histogram->shift);
    const uint64_t width = MR_MIN(histogram->high - low, ((uint64_t)1 << histogram->shift) - 1);
    return (code_range){.low = low, .high = low + width, .count = histogram->found[bucket]};
}

/* It writes one code beyond those that it keeps. */
static mr_status copy_inside(void *owner, mr_bytes codes, mr_error *err) {
    code_range range = *(code_range *)owner;
    FOR_EACH_CODE(code, codes) {
        range.found[range.count] = code;
        range.count += code - range.low <= range.high - range.low;
    }
    *(code_range *)owner = range;
    return MR_OK;
}

/* If that is worth it, fills `copy` with some adjacent codes, among which are those of *rank and of
 * the next, and changes *rank to match. In a reduce, a state points to its histogram. */
static mr_status narrow(mr_aggregator *self, code_range **histogram, uint64_t *rank, mr_spool *copy,
                        mr_error *err) {
    const uint64_t count = self->spool.size / sizeof(uint64_t);
    if (count < MANY) return MR_OK;
    if (!*histogram) {
        *histogram = mr_pool_take(self->pool, sizeof **histogram);
        **histogram = (code_range){.high = UINT64_MAX};
        MR_TRY(tighten(&self->spool, *histogram, err));
        MR_TRY(make_histogram(&self->spool, *histogram,
                              mr_pool_take(self->pool, BUCKETS * sizeof(uint64_t)), err));
    }
    uint64_t own_rank = *rank, next_rank = MR_MIN(*rank + 1, count - 1);
    const code_range own = bucket_of(*histogram, &own_rank);
    const code_range next = bucket_of(*histogram, &next_rank);
    const size_t size = (own.count + (next.low == own.low ? 0 : next.count)) * sizeof(uint64_t);
    if (size > self->spool.size / 2 || size + sizeof(uint64_t) > self->workspace.size) return MR_OK;
    *copy = (mr_spool){.memory = self->workspace, .used = size, .size = size};
    *rank = own_rank;
    code_range both = {.low = own.low, .high = next.high, .found = (void *)self->workspace.data};
    return mr_spool_read(&self->spool, copy_inside, &both, err);
}

/* `rank` counts from 0. */
static mr_status find_code(mr_spool *spool, uint64_t rank, uint64_t *out, mr_error *err) {
    uint64_t found[BUCKETS];
    code_range range = {.high = UINT64_MAX, .count = spool->size / sizeof(uint64_t)};
    while (range.count > FEW) {
        MR_TRY(tighten(spool, &range, err));
        *out = range.low;
        if (range.low == range.high) return MR_OK;
        MR_TRY(make_histogram(spool, &range, found, err));
        range = bucket_of(&range, &rank);
    }
    range.count = 0;
    range.found = found;
    MR_TRY(mr_spool_read(spool, gather_in_order, &range, err));
    assert(rank < range.count);
    *out = found[rank];
    return MR_OK;
}

/* The number that the double's shortest digits stand for, which is usually what the input had. */
static void set_as_written(mr_exact *exact, double number) {
    char room[MR_DOUBLE_TEXT_SIZE];
    mr_numeral numeral;
    mr_numeral_read(mr_double_format(number, room), '.', &numeral);
    mr_exact_set_numeral(exact, &numeral);
}

/* The number that lies part / whole of the way from `low` to `high`, rounded only once. */
static double interpolate(double low, double high, uint64_t part, uint64_t whole) {
    mr_exact sum, other;
    mr_exact_init(&sum);
    mr_exact_init(&other);
    set_as_written(&sum, low);
    set_as_written(&other, high);
    mpz_mul_ui(sum.units, sum.units, whole - part);
    mpz_mul_ui(other.units, other.units, part);
    mr_exact_add(&sum, &other);
    const double between = mr_exact_divide(&sum, whole);
    mr_exact_free(&sum);
    mr_exact_free(&other);
    return between;
}

static mr_status finish(mr_aggregator *self, void *state, mr_question question, mr_answer *out,
                        mr_error *err) {
    const uint64_t count = self->spool.size / sizeof(uint64_t);
    if (count == 0) return MR_OK;
    const uint64_t whole = 100 * (uint64_t)MR_POWERS_OF_TEN[question.percent.scale];
    const __uint128_t place = (__uint128_t)(count - 1) * (uint64_t)question.percent.units;
    const uint64_t part = (uint64_t)(place % whole);
    uint64_t rank = (uint64_t)(place / whole), code;
    mr_spool copy = {0};
    MR_TRY(narrow(self, state, &rank, &copy, err));
    mr_spool *spool = copy.size > 0 ? &copy : &self->spool;
    MR_TRY(find_code(spool, rank, &code, err));
    if (part == 0) return mr_answer_double(out, double_of(code));
    code_range above = {.low = code + 1, .high = UINT64_MAX};
    MR_TRY(tighten(spool, &above, err));
    const uint64_t later = spool->size / sizeof(uint64_t) - 1 - rank;
    const uint64_t next = above.count == later ? above.low : code;
    return mr_answer_double(out, interpolate(double_of(code), double_of(next), part, whole));
}

const mr_aggregator_ops MR_QUANTILES = {.size = sizeof(mr_value_list),
                                        .reads = MR_READS_NUMBERS,
                                        .keeps_values = true,
                                        .add = add,
                                        .save = mr_value_list_save,
                                        .merge = merge,
                                        .finish = finish};
