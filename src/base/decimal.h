/* Exact decimal numbers that fit a word, as nearly all do. The rest, and totals that outgrow a
 * word, take the slower mr_exact. */
#pragma once

#include "base/numeral.h"

enum {
    MR_DECIMAL_DIGITS = 18,
    MR_MAX_DECIMAL_SCALE = 250, /* A scale is kept in a byte, whose other values are marks. */
    MR_MISSING_SCALE = 255,     /* Marks a missing value. */
    MR_EXACT_DIGITS = 1100,     /* The most on each side of a point: enough for any double. */
    MR_NUMBER_TEXT_SIZE = 2 * MR_EXACT_DIGITS + 32, /* With room to add up 2^64 numbers. */
};

/* units / 10^scale */
typedef struct {
    int64_t units;
    unsigned scale;
} mr_decimal;

extern const int64_t MR_POWERS_OF_TEN[MR_DECIMAL_DIGITS + 1];

/* Reads only [-]digits[.digits] of up to 18 bytes. Otherwise, try mr_numeral_read. */
MR_HOT_INLINE bool mr_decimal_parse(mr_bytes text, char point, mr_decimal *out) {
    if (text.size == 0) return false;
    bool negative = *text.data == '-';
    const char *at = text.data + negative, *end = text.data + text.size, *mark = NULL;
    if (at == end || end - at > MR_DECIMAL_DIGITS) return false;
    int64_t units = 0;
    for (; at < end; at++) {
        unsigned digit = (unsigned)(*at - '0');
        if (MR_LIKELY(digit < 10))
            units = 10 * units + digit;
        else if (*at == point && !mark && at + 1 < end)
            mark = at;
        else
            return false;
    }
    *out = (mr_decimal){negative ? -units : units, mark ? (unsigned)(end - mark - 1) : 0};
    return true;
}

/* The high bit of each byte that is above 9. One that is above 127 may also mark the next. */
MR_HOT_INLINE uint64_t mr_non_digits(uint64_t digits) {
    return (digits | (digits + 0x7676767676767676)) & 0x8080808080808080;
}

/* The number that eight digits make, the first of which is in the lowest byte. */
MR_HOT_INLINE int64_t mr_digits_value(uint64_t digits) {
    digits = (digits * (10 << 8 | 1) >> 8) & 0x00ff00ff00ff00ff;
    digits = (digits * (100 << 16 | 1) >> 16) & 0x0000ffff0000ffff;
    return (int64_t)(digits * ((uint64_t)10000 << 32 | 1) >> 32);
}

/* For a text of which eight bytes can be read however short it is. Returns whether it is one to
 * eight digits, and puts their values in the highest bytes of *digits. */
MR_HOT_INLINE bool mr_load_digits(mr_bytes text, uint64_t *digits) {
    if (MR_UNLIKELY(text.size - 1 >= 8)) return false;
    *digits = (mr_load64(text.data) ^ 0x3030303030303030) << 8 * (8 - text.size);
    return !mr_non_digits(*digits);
}

/* As mr_decimal_parse, for such a text of up to eight bytes. No branch depends on its sign, its
 * length or the place of its point, which a processor could not predict. */
MR_HOT_INLINE bool mr_decimal_parse_word(mr_bytes text, char point, mr_decimal *out) {
    if (MR_UNLIKELY(text.size - 1 >= 8)) return false;
    const uint64_t word = mr_load64(text.data), negative = (char)word == '-';
    /* A minus becomes a leading zero. */
    uint64_t digits = (word ^ 0x3030303030303030 ^ (-negative & ('-' ^ '0')))
                      << 8 * (8 - text.size);
    const uint64_t others = mr_non_digits(digits), mark = others >> 7;
    digits ^= mark * (uint8_t)(point ^ '0');
    const uint64_t wrong = (others & (others - 1)) | (digits & mark * 0xff) | others >> 63;
    if (MR_UNLIKELY(wrong | (text.size == negative))) return false;
    const uint64_t whole = digits & (mark - (mark != 0));
    const int64_t size = mr_digits_value(digits + whole * 0xff); /* Closes the point's gap. */
    out->units = (size ^ -(int64_t)negative) + (int64_t)negative;
    out->scale = (unsigned)(mark * 0x0706050403020100 >> 56);
    return true;
}

/* As mr_decimal_parse, for a text of which eight bytes can be read. */
MR_HOT_INLINE bool mr_decimal_parse_padded(mr_bytes text, char point, mr_decimal *out) {
    uint64_t digits;
    if (MR_LIKELY(mr_load_digits(text, &digits))) {
        *out = (mr_decimal){mr_digits_value(digits), 0};
        return true;
    }
    return mr_decimal_parse_word(text, point, out) || mr_decimal_parse(text, point, out);
}

/* Returns false if the number does not fit. */
bool mr_decimal_from_numeral(const mr_numeral *number, mr_decimal *out);

/* Gives a number more decimals. Returns false, changing nothing, if it would not fit. */
MR_HOT_INLINE bool mr_units_rescale(int64_t *units, unsigned more) {
    int64_t scaled;
    if (more > MR_DECIMAL_DIGITS || __builtin_mul_overflow(*units, MR_POWERS_OF_TEN[more], &scaled))
        return false;
    *units = scaled;
    return true;
}

/* Room for a number's text, which is written from the end. */
typedef struct {
    char text[MR_NUMBER_TEXT_SIZE];
} mr_number_text;

/* With all of its decimals. A missing value is empty. */
mr_bytes mr_decimal_format(mr_decimal number, mr_number_text *room);
/* The double that is nearest to number / divisor. */
double mr_decimal_divide(mr_decimal number, uint64_t divisor);
