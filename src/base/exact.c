#include "base/exact.h"

#include "base/log.h"

#include <math.h>
#include <stdio.h>

void mr_exact_init(mr_exact *number) {
    *number = (mr_exact){0};
    mpz_init(number->units);
}

void mr_exact_free(mr_exact *number) {
    mpz_clear(number->units);
}

static mr_bytes without_leading_zeros(mr_bytes digits) {
    while (digits.size > 0 && *digits.data == '0') digits = mr_bytes_after(digits, 1);
    return digits;
}

mr_status mr_exact_check(mr_bytes text, char point, mr_numeral *out, mr_error *err) {
    if (!mr_numeral_read(text, point, out)) return mr_numeral_refuse(text, point, err);
    out->whole = without_leading_zeros(out->whole);
    const int64_t scale = (int64_t)out->fraction.size - out->exponent;
    size_t digits = out->whole.size + out->fraction.size;
    if (out->whole.size == 0) digits = without_leading_zeros(out->fraction).size;
    if (scale <= MR_EXACT_DIGITS && (digits == 0 || (int64_t)digits - scale <= MR_EXACT_DIGITS))
        return MR_OK;
    return mr_error_set(err, MR_APP_FAILED,
                        "%s overflows the limit of %d digits on each side of the point",
                        mr_quote(text).text, MR_EXACT_DIGITS);
}

static void shift_left(mpz_t units, uint64_t digits) {
    while (digits > 0 && mpz_sgn(units) != 0) {
        const uint64_t step = MR_MIN(digits, MR_DECIMAL_DIGITS);
        mpz_mul_si(units, units, MR_POWERS_OF_TEN[step]);
        digits -= step;
    }
}

static void append_digits(mpz_t units, mr_bytes digits) {
    while (digits.size > 0) {
        const size_t step = MR_MIN(digits.size, MR_DECIMAL_DIGITS);
        uint64_t value = 0;
        for (size_t i = 0; i < step; i++) value = 10 * value + (uint64_t)(digits.data[i] - '0');
        shift_left(units, step);
        mpz_add_ui(units, units, value);
        digits = mr_bytes_after(digits, step);
    }
}

void mr_exact_set_numeral(mr_exact *number, const mr_numeral *numeral) {
    const int64_t scale = (int64_t)numeral->fraction.size - numeral->exponent;
    mr_exact_set_decimal(number, (mr_decimal){0, (unsigned)MR_MAX(scale, 0)});
    if (numeral->is_infinite)
        number->infinities = numeral->negative ? MR_MINUS_INFINITY : MR_PLUS_INFINITY;
    append_digits(number->units, numeral->whole);
    append_digits(number->units, numeral->fraction);
    if (scale < 0) shift_left(number->units, (uint64_t)-scale);
    if (numeral->negative) mpz_neg(number->units, number->units);
}

void mr_exact_set_decimal(mr_exact *number, mr_decimal decimal) {
    mpz_set_si(number->units, decimal.units);
    number->scale = decimal.scale;
    number->infinities = 0;
}

void mr_exact_set(mr_exact *number, const mr_exact *other) {
    mpz_set(number->units, other->units);
    number->scale = other->scale;
    number->infinities = other->infinities;
}

/* Gives it at least so many decimals. */
static void rescale(mr_exact *number, unsigned scale) {
    if (scale <= number->scale) return;
    shift_left(number->units, scale - number->scale);
    number->scale = scale;
}

static void align(mr_exact *a, mr_exact *b) {
    rescale(a, b->scale);
    rescale(b, a->scale);
}

void mr_exact_add(mr_exact *total, mr_exact *number) {
    align(total, number);
    mpz_add(total->units, total->units, number->units);
    total->infinities |= number->infinities;
}

/* -1, 0 or 1. */
static int sign_of_infinity(const mr_exact *number) {
    return (number->infinities == MR_PLUS_INFINITY) - (number->infinities == MR_MINUS_INFINITY);
}

void mr_exact_keep(mr_exact *best, mr_exact *number, int sign) {
    align(best, number);
    int order = sign_of_infinity(number) - sign_of_infinity(best);
    if (order == 0) order = mpz_cmp(number->units, best->units);
    if (sign < 0 ? order < 0 : order > 0) mr_exact_set(best, number);
}

static double infinite_value(const mr_exact *number) {
    return sign_of_infinity(number) * (double)INFINITY; /* NaN, if it has both. */
}

/* The double nearest to |number| / divisor, or to its square root. The result is first found as a
 * whole number of about 62 bits, made odd if anything was left over, so that it rounds as the true
 * value does. */
static double nearest_double(const mr_exact *number, const mpz_t divisor, bool takes_root) {
    const long degree = takes_root ? 2 : 1;
    mpz_t above, below, rest;
    mpz_inits(above, below, rest, NULL);
    mpz_abs(above, number->units);
    mpz_set(below, divisor);
    shift_left(below, number->scale);
    const long shift =
        62 - ((long)mpz_sizeinbase(above, 2) - (long)mpz_sizeinbase(below, 2)) / degree;
    if (shift > 0)
        mpz_mul_2exp(above, above, (mp_bitcnt_t)(degree * shift));
    else
        mpz_mul_2exp(below, below, (mp_bitcnt_t)(degree * -shift));
    mpz_tdiv_qr(above, rest, above, below);
    bool is_inexact = mpz_sgn(rest) != 0;
    if (takes_root) mpz_sqrtrem(above, rest, above);
    is_inexact |= mpz_sgn(rest) != 0;
    const uint64_t bits = mpz_get_ui(above) | is_inexact;
    mpz_clears(above, below, rest, NULL);
    return (double)ldexpl((long double)bits, (int)-shift);
}

double mr_exact_divide(const mr_exact *number, uint64_t divisor) {
    if (number->infinities) return infinite_value(number);
    mpz_t below;
    mpz_init_set_ui(below, divisor);
    const double size = nearest_double(number, below, false);
    mpz_clear(below);
    return mpz_sgn(number->units) * size;
}

double mr_exact_root(const mr_exact *number, const mpz_t divisor) {
    assert(!number->infinities && mpz_sgn(number->units) >= 0);
    return nearest_double(number, divisor, true);
}

/* With no sign. */
static mr_bytes digits_of(const mr_exact *number, mr_number_text *room) {
    assert(mpz_sizeinbase(number->units, 10) + 4 <= sizeof room->text);
    return mr_str(mpz_get_str(room->text, 10, number->units) + (mpz_sgn(number->units) < 0));
}

static mr_bytes put_point(mr_bytes digits, size_t scale, bool negative, mr_number_text *room) {
    char *end = room->text + sizeof room->text, *at = end;
    for (size_t place = 0; place <= scale || place < digits.size; place++) {
        if (place == scale && scale > 0) *--at = '.';
        *--at = (char)(place < digits.size ? digits.data[digits.size - 1 - place] : '0');
    }
    if (negative) *--at = '-';
    return mr_bytes_between(at, end);
}

mr_bytes mr_exact_format(const mr_exact *number, mr_number_text *room) {
    if (number->infinities) return mr_double_format(infinite_value(number), room->text);
    mr_number_text digits;
    return put_point(digits_of(number, &digits), number->scale, mpz_sgn(number->units) < 0, room);
}

mr_bytes mr_exact_format_briefly(const mr_exact *number, mr_number_text *room) {
    enum {
        LEAST_PLAIN_POWER = -4,
        MOST_PLAIN_POWER = 39
    }; /* Whole numbers of 128 bits are plain. */
    if (number->infinities) return mr_exact_format(number, room);
    if (mpz_sgn(number->units) == 0) return mr_str("0");
    mr_number_text text;
    mr_bytes digits = digits_of(number, &text);
    const bool negative = mpz_sgn(number->units) < 0;
    const int power = (int)digits.size - 1 - (int)number->scale;
    const bool is_plain = power >= LEAST_PLAIN_POWER && power <= MOST_PLAIN_POWER;
    size_t scale = is_plain ? number->scale : digits.size - 1;
    for (; scale > 0 && digits.data[digits.size - 1] == '0'; scale--) digits.size--;
    const mr_bytes front = put_point(digits, scale, negative, room);
    if (is_plain) return front;
    memmove(room->text, front.data, front.size);
    snprintf(room->text + front.size, sizeof room->text - front.size, "e%+03d", power);
    return mr_str(room->text);
}

/* The digits follow, least significant byte first. */
typedef struct {
    uint16_t size, scale;
    uint8_t infinities, negative;
} saved_head;

void mr_exact_save(const mr_exact *number, mr_buffer *out) {
    size_t size;
    char *to = mr_buffer_reserve(out, sizeof(saved_head) + mpz_sizeinbase(number->units, 256));
    mpz_export(to + sizeof(saved_head), &size, -1, 1, 0, 0, number->units);
    const saved_head head = {.size = (uint16_t)size,
                             .scale = (uint16_t)number->scale,
                             .infinities = (uint8_t)number->infinities,
                             .negative = mpz_sgn(number->units) < 0};
    memcpy(to, &head, sizeof head);
    out->size += sizeof head + size;
}

bool mr_exact_load(mr_exact *number, mr_bytes *saved) {
    saved_head head;
    if (saved->size < sizeof head) return false;
    memcpy(&head, saved->data, sizeof head);
    if (saved->size < sizeof head + head.size) return false;
    mpz_import(number->units, head.size, -1, 1, 0, 0, saved->data + sizeof head);
    if (head.negative) mpz_neg(number->units, number->units);
    number->scale = head.scale;
    number->infinities = head.infinities;
    *saved = mr_bytes_after(*saved, sizeof head + head.size);
    return true;
}
