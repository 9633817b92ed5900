#include "shuffle/aggregate/wide_summary.h"

#include <math.h>

void mr_wide_summary_init(mr_wide_summary *summary) {
    summary->count = 0;
    mr_exact_init(&summary->sum);
    mr_exact_init(&summary->least);
    mr_exact_init(&summary->most);
    mr_exact_init(&summary->squares);
    summary->least.infinities = MR_PLUS_INFINITY;
    summary->most.infinities = MR_MINUS_INFINITY;
}

void mr_wide_summary_free(mr_wide_summary *summary) {
    mr_exact_free(&summary->sum);
    mr_exact_free(&summary->least);
    mr_exact_free(&summary->most);
    mr_exact_free(&summary->squares);
}

size_t mr_wide_summary_size(const mr_wide_summary *summary) {
    enum { OVERHEAD = 32 }; /* Of each allocation. */
    const size_t limbs = MR_MAX(mpz_size(summary->least.units), mpz_size(summary->most.units));
    return sizeof *summary + 5 * (OVERHEAD + limbs * sizeof(mp_limb_t));
}

void mr_wide_summary_add(mr_wide_summary *summary, mr_exact *number, bool with_square) {
    summary->count++;
    mr_exact_add(&summary->sum, number);
    mr_exact_keep(&summary->least, number, -1);
    mr_exact_keep(&summary->most, number, 1);
    if (!with_square) return;
    mpz_mul(number->units, number->units, number->units);
    number->scale *= 2;
    mr_exact_add(&summary->squares, number);
}

void mr_wide_summary_merge(mr_wide_summary *summary, mr_wide_summary *other) {
    summary->count += other->count;
    mr_exact_add(&summary->sum, &other->sum);
    mr_exact_keep(&summary->least, &other->least, -1);
    mr_exact_keep(&summary->most, &other->most, 1);
    mr_exact_add(&summary->squares, &other->squares);
}

void mr_wide_summary_save(const mr_wide_summary *summary, mr_buffer *out) {
    mr_buffer_append(out, (mr_bytes){(const char *)&summary->count, sizeof summary->count});
    mr_exact_save(&summary->sum, out);
    mr_exact_save(&summary->least, out);
    mr_exact_save(&summary->most, out);
    mr_exact_save(&summary->squares, out);
}

bool mr_wide_summary_load(mr_wide_summary *summary, mr_bytes saved) {
    if (saved.size < sizeof summary->count) return false;
    summary->count = mr_load64(saved.data);
    saved = mr_bytes_after(saved, sizeof summary->count);
    return mr_exact_load(&summary->sum, &saved) && mr_exact_load(&summary->least, &saved) &&
           mr_exact_load(&summary->most, &saved) && mr_exact_load(&summary->squares, &saved) &&
           saved.size == 0;
}

/* The root of (n * squares - sum^2) / (n * (n - 1)). Being exact, the difference loses nothing. */
static double standard_deviation(const mr_wide_summary *summary) {
    if (summary->sum.infinities) return NAN;
    assert(summary->squares.scale == 2 * summary->sum.scale);
    mr_exact spread;
    mr_exact_init(&spread);
    mr_exact_set(&spread, &summary->squares);
    mpz_mul_ui(spread.units, spread.units, summary->count);
    mpz_submul(spread.units, summary->sum.units, summary->sum.units);
    mpz_t pairs;
    mpz_init_set_ui(pairs, summary->count);
    mpz_mul_ui(pairs, pairs, summary->count - 1);
    const double root = mr_exact_root(&spread, pairs);
    mpz_clear(pairs);
    mr_exact_free(&spread);
    return root;
}

mr_status mr_wide_summary_finish(const mr_wide_summary *summary, mr_result_kind kind,
                                 mr_answer *out) {
    mr_number_text *room = &out->room;
    switch (kind) {
    case MR_THE_RESULT:
    case MR_SUM: return mr_answer_number(out, mr_exact_format(&summary->sum, room));
    case MR_MEAN: return mr_answer_double(out, mr_exact_divide(&summary->sum, summary->count));
    case MR_LEAST: return mr_answer_number(out, mr_exact_format_briefly(&summary->least, room));
    case MR_MOST: return mr_answer_number(out, mr_exact_format_briefly(&summary->most, room));
    case MR_FOLDED_LEAST: return mr_answer_number(out, mr_exact_format(&summary->least, room));
    case MR_FOLDED_MOST: return mr_answer_number(out, mr_exact_format(&summary->most, room));
    case MR_STDDEV: break;
    }
    return summary->count > 1 ? mr_answer_double(out, standard_deviation(summary)) : MR_OK;
}
