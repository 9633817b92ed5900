/* Exact decimal numbers, for folds.
 *
 * A number is written [+-]digits[.digits][e[+-]digits], with blanks allowed around it. Nearly all
 * fit an mr_decimal; the rest, and totals that outgrow one, take the slower mr_wide. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

enum {
    MR_DECIMAL_DIGITS = 18,
    MR_WIDE_DIGITS = 72, /* The most on each side of a number's point. */
    MR_WIDE_LIMBS = 2 * MR_WIDE_DIGITS / 9 + 3,
    MR_NUMBER_TEXT_SIZE = 9 * MR_WIDE_LIMBS + 2,
};

/* units / 10^scale */
typedef struct {
    int64_t units;
    unsigned scale;
} mr_decimal;

/* Reads only [-]digits[.digits] of up to 18 digits. Otherwise, try mr_wide_parse. */
MR_HOT_INLINE bool mr_decimal_parse(mr_bytes text, mr_decimal *out) {
    if (text.size == 0) return false;
    bool negative = *text.data == '-';
    const char *at = text.data + negative, *end = text.data + text.size, *point = NULL;
    if (at == end || end - at > MR_DECIMAL_DIGITS) return false;
    int64_t units = 0;
    for (; at < end; at++) {
        unsigned digit = (unsigned)(*at - '0');
        if (MR_LIKELY(digit < 10))
            units = 10 * units + digit;
        else if (*at == '.' && !point && at + 1 < end)
            point = at;
        else
            return false;
    }
    *out = (mr_decimal){negative ? -units : units, point ? (unsigned)(end - point - 1) : 0};
    return true;
}

/* For a text of which eight bytes can be read however short it is. Returns whether it is one to
 * eight digits, and puts their values in the highest bytes of *digits. */
MR_HOT_INLINE bool mr_load_digits(mr_bytes text, uint64_t *digits) {
    if (MR_UNLIKELY(text.size - 1 >= 8)) return false;
    *digits = (mr_load64(text.data) ^ 0x3030303030303030) << 8 * (8 - text.size);
    return !((*digits | (*digits + 0x7676767676767676)) & 0x8080808080808080);
}

/* As mr_decimal_parse, for such a text. Its digits are added up all at once. */
MR_HOT_INLINE bool mr_decimal_parse_padded(mr_bytes text, mr_decimal *out) {
    uint64_t digits;
    if (MR_UNLIKELY(!mr_load_digits(text, &digits))) return mr_decimal_parse(text, out);
    digits = (digits * (10 << 8 | 1) >> 8) & 0x00ff00ff00ff00ff;
    digits = (digits * (100 << 16 | 1) >> 16) & 0x0000ffff0000ffff;
    *out = (mr_decimal){(int64_t)(digits * ((uint64_t)10000 << 32 | 1) >> 32), 0};
    return true;
}

/* Room for a number's text, which is written from the end. */
typedef struct {
    char text[MR_NUMBER_TEXT_SIZE];
} mr_number_text;

mr_bytes mr_decimal_format(mr_decimal number, mr_number_text *room);

/* Base 10^9, least significant first, with the point at a fixed place. Every limb but the last is
 * kept in [0, 10^9), so the last holds the sign. There is room to add up 2^64 numbers. */
typedef struct {
    int32_t limbs[MR_WIDE_LIMBS];
    unsigned scale; /* Digits to print after the point. */
} mr_wide;

/* The error is MR_APP_FAILED, and quotes the text. */
mr_status mr_wide_parse(mr_bytes text, mr_wide *out, mr_error *err);
void mr_wide_add(mr_wide *total, const mr_wide *number);
int mr_wide_compare(const mr_wide *a, const mr_wide *b);
mr_bytes mr_wide_format(const mr_wide *number, mr_number_text *room);
