#include "parquet/scalars.h"

#include "base/shortest.h"
#include "base/text.h"
#include "parquet/integers.h"

#include <ctype.h>
#include <float.h>
#include <math.h>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a number's low bytes come first");

enum { MAX_DECIMAL_WIDTH = 32, DAY_SECONDS = 24 * 60 * 60, UUID_TEXT_SIZE = 36 };

static bool take_number(mr_bytes *text, size_t least_digits, size_t most_digits, int64_t *out) {
    const mr_bytes digits = mr_take_digits(text);
    if (digits.size < least_digits || digits.size > most_digits) return false;
    *out = 0;
    for (size_t i = 0; i < digits.size; i++) *out = *out * 10 + (digits.data[i] - '0');
    return true;
}

bool mr_read_integer(mr_bytes text, size_t width, bool is_signed, char *out) {
    mr_int128 number;
    const mr_decimal_type whole = {.width = sizeof number, .precision = MR_INT128_DIGITS};
    if (mr_is_whole_number(text) ? !mr_read_whole_number(text, &number)
                                 : !mr_read_decimal(text, whole, (char *)&number))
        return false;
    const mr_int128 limit = (mr_int128)1 << (8 * width - is_signed);
    memcpy(out, &number, width);
    return number < limit && number >= (is_signed ? -limit : 0);
}

/* IEEE 754's binary16, to the nearest. */
static uint16_t half_of(double number) {
    enum { SIGN = 0x8000, INFINITE = 0x7c00, QUIET = 0x200, FRACTION_BITS = 10, LEAST_POWER = -14 };
    const unsigned sign = signbit(number) ? SIGN : 0;
    if (isnan(number)) return INFINITE | QUIET;
    if (isinf(number)) return (uint16_t)(sign | INFINITE);
    const int power = number == 0 ? LEAST_POWER : MR_MAX(ilogb(number), (int)LEAST_POWER);
    const long bits = lrint(ldexp(fabs(number), FRACTION_BITS - power)) +
                      ((long)(power - LEAST_POWER) << FRACTION_BITS);
    return (uint16_t)(sign | (unsigned)MR_MIN(bits, (long)INFINITE));
}

/* An identifier of 19 digits must not quietly become its neighbour. */
static bool is_rounded_whole(mr_bytes text, double number) {
    mr_int128 whole;
    if (fabs(number) < 0x1p53 || !mr_is_whole_number(text)) return false;
    return mr_read_whole_number(text, &whole) && (mr_int128)number != whole;
}

/* A later file may have doubles where the first has floats. Six digits always survive. */
static bool read_single(mr_bytes text, char *out) {
    const char *end = text.data + text.size;
    float single;
    if (!mr_parse_float(text.data, end, &single)) return false;
    memcpy(out, &single, sizeof single);
    if (text.size <= FLT_DIG) return true;
    char shortest[32];
    double given, kept;
    return mr_parse_double(text.data, end, &given) &&
           (given == (double)single ||
            (mr_parse_double(
                 shortest,
                 mr_put_shortest_float(shortest, shortest + sizeof shortest, single, true),
                 &kept) &&
             kept == given));
}

bool mr_read_float(mr_bytes text, size_t width, char *out) {
    if (width == sizeof(float)) return read_single(text, out);
    double number;
    if (!mr_parse_double(text.data, text.data + text.size, &number) ||
        is_rounded_whole(text, number))
        return false;
    if (width == sizeof number)
        memcpy(out, &number, sizeof number);
    else
        memcpy(out, &(uint16_t){half_of(number)}, sizeof(uint16_t));
    return true;
}

/* A decimal's digits as one number. */
typedef struct {
    uint32_t limbs[MAX_DECIMAL_WIDTH / sizeof(uint32_t)];
    size_t limb_count;
    int digits; /* From the first that is not 0. */
} coefficient;

static void push_digit(coefficient *self, unsigned digit) {
    uint64_t carry = digit;
    self->digits += self->digits > 0 || digit > 0;
    for (size_t i = 0; i < self->limb_count; i++, carry >>= 32) {
        carry += (uint64_t)self->limbs[i] * 10;
        self->limbs[i] = (uint32_t)carry;
    }
}

static void negate(coefficient *self) {
    uint64_t carry = 1;
    for (size_t i = 0; i < self->limb_count; i++, carry >>= 32) {
        carry += (uint32_t)~self->limbs[i];
        self->limbs[i] = (uint32_t)carry;
    }
}

static bool take_exponent(mr_bytes *text, int64_t *out) {
    enum { MOST_DIGITS = 3 };
    *out = 0;
    if (!mr_take_byte(text, 'e') && !mr_take_byte(text, 'E')) return true;
    const bool is_negative = mr_take_minus(text);
    if (!take_number(text, 1, MOST_DIGITS, out)) return false;
    if (is_negative) *out = -*out;
    return true;
}

bool mr_read_decimal(mr_bytes text, mr_decimal_type type, char *out) {
    assert(type.width <= MAX_DECIMAL_WIDTH);
    const bool is_negative = mr_take_byte(&text, '-');
    const mr_bytes whole = mr_take_digits(&text);
    const mr_bytes fraction = mr_take_byte(&text, '.') ? mr_take_digits(&text) : mr_str("");
    int64_t exponent;
    if (whole.size == 0 || !take_exponent(&text, &exponent) || text.size > 0) return false;
    const size_t written = whole.size + fraction.size;
    const size_t kept = (size_t)MR_MAX((int64_t)whole.size + exponent + type.scale, (int64_t)0);
    coefficient number = {.limb_count = type.width / sizeof(uint32_t)};
    for (size_t i = 0; i < MR_MAX(kept, written); i++) {
        char digit = '0';
        if (i < written)
            digit = *(i < whole.size ? whole.data + i : fraction.data + i - whole.size);
        if (i < kept) push_digit(&number, (unsigned)(digit - '0'));
        if (i < kept ? number.digits > type.precision : digit != '0') return false;
    }
    if (is_negative) negate(&number);
    memcpy(out, number.limbs, type.width);
    return true;
}

/* Years are counted from March, so that a leap day comes last. They repeat every 400. */
static int64_t days_since_1970(int64_t year, int64_t month, int64_t day) {
    enum { CYCLE_DAYS = 146097, DAYS_BEFORE_1970 = 719468 };
    year -= month <= 2;
    const int64_t cycle = (year >= 0 ? year : year - 399) / 400, within = year - cycle * 400;
    const int64_t of_year = (153 * ((month + 9) % 12) + 2) / 5 + day - 1;
    return cycle * CYCLE_DAYS + within * 365 + within / 4 - within / 100 + of_year -
           DAYS_BEFORE_1970;
}

static bool take_date(mr_bytes *text, int64_t *days) {
    enum { LONGEST_YEAR = 12 };
    const bool is_negative = mr_take_minus(text);
    int64_t year, month, day;
    if (!take_number(text, 4, LONGEST_YEAR, &year) || !mr_take_byte(text, '-') ||
        !take_number(text, 2, 2, &month) || !mr_take_byte(text, '-') ||
        !take_number(text, 2, 2, &day))
        return false;
    if (is_negative) year = -year;
    *days = days_since_1970(year, month, day);
    return month >= 1 && month <= 12 && day >= 1 &&
           *days < days_since_1970(year + (month == 12), month % 12 + 1, 1);
}

static bool take_time(mr_bytes *text, int64_t per_second, int64_t *units) {
    int64_t hour, minute, second;
    if (!take_number(text, 2, 2, &hour) || !mr_take_byte(text, ':') ||
        !take_number(text, 2, 2, &minute) || !mr_take_byte(text, ':') ||
        !take_number(text, 2, 2, &second))
        return false;
    *units = ((hour * 60 + minute) * 60 + second) * per_second;
    const mr_bytes decimals = mr_take_byte(text, '.') ? mr_take_digits(text) : mr_str("");
    for (size_t i = 0; i < decimals.size; i++) {
        per_second /= 10;
        if (per_second == 0 && decimals.data[i] != '0') return false;
        *units += (decimals.data[i] - '0') * per_second;
    }
    return hour <= 24 && minute < 60 && second < 60;
}

bool mr_read_time(mr_bytes text, mr_time_type type, int64_t *out) {
    int64_t days = 0, units = 0;
    if (type.has_date && !take_date(&text, &days)) return false;
    if (type.has_date && type.has_time && !mr_take_byte(&text, 'T') && !mr_take_byte(&text, ' '))
        return false;
    if (type.has_time && !take_time(&text, type.per_second, &units)) return false;
    if (type.has_date && type.has_time) mr_take_byte(&text, 'Z');
    const mr_int128 total =
        (mr_int128)days * MR_MAX(DAY_SECONDS * type.per_second, (int64_t)1) + units;
    *out = (int64_t)total;
    return text.size == 0 && *out == total;
}

/* One more than each digit's value, and 0 for any other byte. */
static const uint8_t *base64_values(void) {
    static const char DIGITS[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    static uint8_t values[256];
    if (!values['/'])
        for (uint8_t i = 0; DIGITS[i]; i++) values[(uint8_t)DIGITS[i]] = i + 1;
    return values;
}

bool mr_read_base64(mr_bytes text, mr_buffer *out) {
    const uint8_t *values = base64_values();
    if (text.size % 4 != 0) return false;
    size_t padding = 0;
    while (padding < MR_MIN(text.size, (size_t)2) && text.data[text.size - 1 - padding] == '=')
        padding++;
    char *to = mr_buffer_reserve(out, text.size + 1), last[4];
    for (size_t at = 0; at < text.size; at += 4) {
        const char *digits = text.data + at;
        if (at + 4 == text.size) digits = memcpy(memset(last, 'A', 4), digits, 4 - padding);
        uint32_t bits = 0;
        for (size_t i = 0; i < 4; i++) bits = bits << 6 | (values[(uint8_t)digits[i]] - 1u);
        if (bits >> 24) return false;
        for (int shift = 16; shift >= 0; shift -= 8) *to++ = (char)(bits >> shift);
    }
    out->size += text.size / 4 * 3 - padding;
    return true;
}

bool mr_read_uuid(mr_bytes text, mr_buffer *out) {
    if (text.size != UUID_TEXT_SIZE) return false;
    while (text.size >= 2) {
        int byte = 0;
        for (size_t i = 0; i < 2; i++) {
            if (!isxdigit((uint8_t)text.data[i])) return false;
            byte = byte << 4 | ((text.data[i] & 0xf) + (text.data[i] > '9' ? 9 : 0));
        }
        mr_buffer_append_byte(out, (char)byte);
        text = mr_bytes_after(text, 2);
        mr_take_byte(&text, '-');
    }
    return text.size == 0;
}
