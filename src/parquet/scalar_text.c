#include "parquet/scalar_text.h"

#include "base/bytes.h"
#include "base/shortest.h"
#include "parquet/integers.h"

#include <math.h>

enum { SECONDS_PER_DAY = 86400, WORD_DIGITS = 8, WORD_LIMIT = 100000000, WIDE_DIGITS = 19 };

static const uint64_t ZEROS = 0x3030303030303030;
static const int64_t POWERS[] = {1,      10,      100,      1000,      10000,
                                 100000, 1000000, 10000000, 100000000, 1000000000};

/* The eight digits of a number below WORD_LIMIT, one in each byte, with the first in the lowest. */
MR_HOT_INLINE uint64_t spread_digits(uint64_t number) {
    const uint64_t halves = number / 10000 | number % 10000 << 32;
    const uint64_t hundreds = (halves * 10486 >> 20) & 0x7f0000007f;
    const uint64_t pairs = hundreds | (halves - 100 * hundreds) << 16;
    const uint64_t tens = (pairs * 103 >> 10) & 0xf000f000f000f;
    return tens | (pairs - 10 * tens) << 8;
}

/* The last four of those, which most numbers in tables need no more than. */
enum { SMALL_LIMIT = 10000 };
static uint32_t small_digits[SMALL_LIMIT];

void mr_scalar_text_prepare(void) {
    if (small_digits[SMALL_LIMIT - 1]) return;
    for (uint64_t i = 0; i < SMALL_LIMIT; i++) small_digits[i] = (uint32_t)(spread_digits(i) >> 32);
}

MR_HOT_INLINE char *put_last_digits(char *to, uint64_t digits, int count) {
    const uint64_t text = htole64((digits | ZEROS) >> 8 * (WORD_DIGITS - count));
    memcpy(to, &text, sizeof text);
    return to + count;
}

/* Writes just `count` digits, which is at least 1. */
// NOLINTNEXTLINE(misc-no-recursion): once for each eight digits.
static char *put_padded(char *to, uint64_t number, int count) {
    if (count > WORD_DIGITS) to = put_padded(to, number / WORD_LIMIT, count - WORD_DIGITS);
    return put_last_digits(to, spread_digits(number % WORD_LIMIT), MR_MIN(count, WORD_DIGITS));
}

MR_HOT_INLINE char *put_short(char *to, uint64_t digits) {
    return put_last_digits(to, digits, WORD_DIGITS - __builtin_ctzll(digits | 1ULL << 56) / 8);
}

static char *put_long(char *to, uint64_t number) {
    const uint64_t two_words = (uint64_t)WORD_LIMIT * WORD_LIMIT;
    const bool has_three = number >= two_words;
    to = put_short(to, spread_digits(has_three ? number / two_words : number / WORD_LIMIT));
    return put_padded(to, number, has_three ? 2 * WORD_DIGITS : WORD_DIGITS);
}

MR_HOT_INLINE char *put_unsigned(char *to, uint64_t number) {
    if (number < SMALL_LIMIT) return put_short(to, (uint64_t)small_digits[number] << 32);
    return number < WORD_LIMIT ? put_short(to, spread_digits(number)) : put_long(to, number);
}

char *mr_put_unsigned(char *to, uint64_t number) {
    return put_unsigned(to, number);
}

char *mr_put_signed(char *to, int64_t number) {
    *to = '-';
    return put_unsigned(to + (number < 0), number < 0 ? -(uint64_t)number : (uint64_t)number);
}

static char *put_not_finite(char *to, double number) {
    if (isnan(number)) return mr_put_bytes(to, mr_str("NaN"));
    return mr_put_bytes(to, mr_str(number < 0 ? "-Infinity" : "Infinity"));
}

/* As Python prints floats. */
static bool needs_exponent(double number) {
    return number != 0 && (fabs(number) < 1e-4 || fabs(number) >= 1e16);
}

static char *ensure_point(const char *start, char *end) {
    return memchr(start, '.', (size_t)(end - start)) ? end : mr_put_bytes(end, mr_str(".0"));
}

enum { DECIMALS = 4, SCALE = SMALL_LIMIT };

/* Most doubles in tables have few decimals. No two numbers of 15 digits share a double, so such a
 * one that gives it back is its shortest text. Returns its size times SCALE, or else -1. */
MR_HOT_INLINE int64_t round_units(double number) {
    const double size = fabs(number);
    if (!(size < 1e11)) return -1;
    const int64_t units = (int64_t)(size * SCALE + 0.5);
    return (double)units / SCALE == size ? units : -1;
}

/* How many of a fraction's DECIMALS digits are not written. The first always is. */
MR_HOT_INLINE int last_zeros(uint64_t fraction) {
    return __builtin_clz(small_digits[fraction] | 1) / 8;
}

bool mr_double_as_decimal(double number, mr_decimal *out) {
    const int64_t units = round_units(number);
    if (units < 0) return false;
    const int zeros = last_zeros((uint64_t)units % SCALE);
    /* The quotient is whole, so doubles give it exactly, and sooner. */
    *out = (mr_decimal){(int64_t)copysign((double)units / (double)POWERS[zeros], number),
                        (unsigned)(DECIMALS - zeros)};
    return true;
}

/* Returns NULL if it is not round. */
MR_HOT_INLINE char *put_round_double(char *to, double number) {
    const int64_t units = round_units(number);
    if (units < 0) return NULL;
    *to = '-';
    to = put_unsigned(to + (signbit(number) != 0), (uint64_t)units / SCALE);
    *to++ = '.';
    const uint64_t fraction = (uint64_t)units % SCALE;
    return put_last_digits(to, (uint64_t)small_digits[fraction] << 32, DECIMALS) -
           last_zeros(fraction);
}

char *mr_put_double(char *to, double number) {
    char *end = put_round_double(to, number);
    if (end) return end;
    if (!isfinite(number)) return put_not_finite(to, number);
    end = mr_put_shortest(to, to + MR_SCALAR_TEXT_SIZE, number, needs_exponent(number));
    return needs_exponent(number) ? end : ensure_point(to, end);
}

char *mr_put_float(char *to, float number) {
    if (!isfinite(number)) return put_not_finite(to, number);
    char *end = mr_put_shortest_float(to, to + MR_SCALAR_TEXT_SIZE, number, needs_exponent(number));
    return needs_exponent(number) ? end : ensure_point(to, end);
}

/* Writes a number of several words, with the lowest first, and destroys it. */
// NOLINTNEXTLINE(misc-no-recursion): once for each 19 digits.
static char *put_wide(char *to, uint64_t *words, size_t count) {
    const uint64_t divisor = 10000000000000000000ULL;
    while (count > 1 && words[count - 1] == 0) count--;
    if (count == 1) return mr_put_unsigned(to, *words);
    __uint128_t rest = 0;
    for (size_t i = count; i-- > 0; rest %= divisor) {
        rest = rest << 64 | words[i];
        words[i] = (uint64_t)(rest / divisor);
    }
    return put_padded(put_wide(to, words, count), (uint64_t)rest, WIDE_DIGITS);
}

static char *put_scaled_word(char *to, int64_t units, int scale) {
    const uint64_t size = units < 0 ? -(uint64_t)units : (uint64_t)units;
    const uint64_t one = (uint64_t)POWERS[scale];
    *to = '-';
    to = put_unsigned(to + (units < 0), size / one);
    *to = '.';
    return scale > 0 ? put_padded(to + 1, size % one, scale) : to;
}

char *mr_put_scaled(char *to, const void *units, size_t size, int scale) {
    int64_t word;
    if (size == sizeof(mr_int128) && scale < (int)MR_COUNT(POWERS) && mr_fits_word(units, &word))
        return put_scaled_word(to, word, scale);
    uint64_t words[4];
    const bool is_negative = ((const int8_t *)units)[size - 1] < 0;
    memset(words, is_negative ? 0xff : 0, sizeof words);
    memcpy(words, units, size);
    bool carries = true;
    for (size_t i = 0; is_negative && i < MR_COUNT(words); i++) {
        words[i] = ~words[i] + carries;
        carries = carries && words[i] == 0;
    }
    char room[MR_SCALAR_TEXT_SIZE];
    mr_bytes digits = mr_bytes_between(room, put_wide(room, words, MR_COUNT(words)));
    const size_t decimals = (size_t)scale, whole = digits.size - MR_MIN(decimals, digits.size);
    if (is_negative) *to++ = '-';
    to = mr_put_bytes(to, whole > 0 ? (mr_bytes){room, whole} : mr_str("0"));
    if (decimals == 0) return to;
    *to++ = '.';
    for (size_t place = digits.size; place < decimals; place++) *to++ = '0';
    return mr_put_bytes(to, mr_bytes_after(digits, whole));
}

static int64_t divide_down(int64_t dividend, int64_t divisor) {
    return dividend / divisor - (dividend % divisor < 0);
}

static char *put_two_after(char *to, char mark, uint64_t number) {
    *to = mark;
    return put_padded(to + 1, number, 2);
}

/* Years are counted from March, so that a leap day is the last, and in eras of 400. */
char *mr_put_date(char *to, int64_t days) {
    enum { DAYS_PER_ERA = 146097, DAYS_BEFORE_1970 = 719468 };
    const int64_t era = divide_down(days + DAYS_BEFORE_1970, DAYS_PER_ERA);
    const int64_t in_era = days + DAYS_BEFORE_1970 - era * DAYS_PER_ERA;
    const int64_t years = (in_era - in_era / 1460 + in_era / 36524 - in_era / 146096) / 365;
    const int64_t in_year = in_era - (365 * years + years / 4 - years / 100);
    const int64_t months = (5 * in_year + 2) / 153, year = 400 * era + years + (months >= 10);
    const uint64_t size = (uint64_t)(year < 0 ? -year : year);
    if (year < 0 || year > 9999) *to++ = year < 0 ? '-' : '+';
    to = size > 9999 ? mr_put_unsigned(to, size) : put_padded(to, size, 4);
    to = put_two_after(to, '-', (uint64_t)(months + 2) % 12 + 1);
    return put_two_after(to, '-', (uint64_t)(in_year - (153 * months + 2) / 5 + 1));
}

char *mr_put_time(char *to, uint64_t count, int decimals) {
    const uint64_t per_second = (uint64_t)POWERS[decimals];
    const uint64_t seconds = count / per_second, hours = seconds / 3600;
    to = hours > 99 ? mr_put_unsigned(to, hours) : put_padded(to, hours, 2);
    to = put_two_after(put_two_after(to, ':', seconds / 60 % 60), ':', seconds % 60);
    if (count % per_second == 0) return to;
    *to = '.';
    return put_padded(to + 1, count % per_second, decimals);
}

char *mr_put_timestamp(char *to, int64_t count, int decimals) {
    const int64_t per_day = SECONDS_PER_DAY * POWERS[decimals], rest = count % per_day;
    to = mr_put_date(to, divide_down(count, per_day));
    *to = 'T';
    return mr_put_time(to + 1, (uint64_t)(rest < 0 ? rest + per_day : rest), decimals);
}

char *mr_put_uuid(char *to, const uint8_t bytes[16]) {
    static const char HEX[] = "0123456789abcdef";
    for (int i = 0; i < 16; i++) {
        if (i == 4 || i == 6 || i == 8 || i == 10) *to++ = '-';
        *to++ = HEX[bytes[i] >> 4];
        *to++ = HEX[bytes[i] & 15];
    }
    return to;
}
