/* What the two codes that sort as bytes share: that of order_key.c, and that of key_fields.c. */
#pragma once

#include "base/numeral.h"

/* Reverses the order of a code that is no prefix of another. */
static inline void mr_invert_code(char *start, const char *end) {
    for (char *at = start; at < end; at++) *at = (char)~*at;
}

/* Returns how many there were. */
static inline size_t mr_drop_first_zeros(mr_bytes *digits) {
    size_t count = 0;
    while (count < digits->size && digits->data[count] == '0') count++;
    if (count > 0) *digits = mr_bytes_after(*digits, count);
    return count;
}

static inline void mr_drop_last_zeros(mr_bytes *digits) {
    while (digits->size > 0 && digits->data[digits->size - 1] == '0') digits->size--;
}

/* Leaves a finite number only its significant digits, of which zero has none. Returns the power of
 * ten by which 0.DIGITS gives its size. */
static inline int64_t mr_keep_significant_digits(mr_numeral *number) {
    mr_drop_first_zeros(&number->whole);
    int64_t power = number->exponent + (int64_t)number->whole.size;
    if (number->whole.size == 0) power -= (int64_t)mr_drop_first_zeros(&number->fraction);
    mr_drop_last_zeros(&number->fraction);
    if (number->fraction.size == 0) mr_drop_last_zeros(&number->whole);
    return power;
}
