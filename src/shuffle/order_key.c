/* No code is a prefix of another, so the first cell that differs decides, and inverting a code's
 * bytes reverses its order. A number of up to 11 digits fits the prefix of a sort entry.
 *
 *   text       its bytes, with ESCAPE before any that is not above ESCAPE; then END
 *   zero       ZERO
 *   positive   the power of ten; each significant digit plus 1, in four bits; four zero bits
 *   infinity   INFINITE
 *   negative   the code of its magnitude, inverted
 *   missing    MISSING, which is never inverted */
#include "shuffle/order_key.h"

#include "shuffle/order_code.h"

#include <stdlib.h>

enum {
    END = 0,
    ESCAPE = 1,
    ZERO = 0x80,
    TINY_POWER = 0x81,  /* The power follows. */
    SMALL_POWER = 0xc0, /* Plus the power. */
    HUGE_POWER = 0xfd,  /* The power follows. */
    INFINITE = 0xfe,
    MISSING = 0xff,
    MOST_OVERHEAD = 9,
    WORD_DIGITS = 16, /* Of four bits each. */
};

static char *put_byte(char *to, int byte) {
    *to = (char)byte;
    return to + 1;
}

static char *put_text(char *to, mr_bytes text) {
    for (size_t i = 0; i < text.size; i++) {
        if (MR_UNLIKELY((unsigned char)text.data[i] <= ESCAPE)) *to++ = ESCAPE;
        *to++ = text.data[i];
    }
    return put_byte(to, END);
}

/* With the digits of any record, the power fits 32 bits. */
static char *put_power(char *to, int64_t power) {
    const int mark = (int)MR_CLAMP(SMALL_POWER + power, TINY_POWER, HUGE_POWER);
    to = put_byte(to, mark);
    if (mark == TINY_POWER || mark == HUGE_POWER)
        for (int shift = 24; shift >= 0; shift -= 8) *to++ = (char)((uint64_t)power >> shift);
    return to;
}

static char *put_digits(char *to, mr_bytes whole, mr_bytes fraction) {
    const size_t count = whole.size + fraction.size;
    unsigned pair = 0;
    for (size_t i = 0; i < count; i++) {
        const char digit = i < whole.size ? whole.data[i] : fraction.data[i - whole.size];
        pair = pair << 4 | (unsigned)(digit - '0' + 1);
        to[i / 2] = (char)pair;
    }
    return put_byte(to + count / 2, count % 2 ? (int)(pair << 4 & 0xff) : 0);
}

static char *put_number(char *to, mr_numeral *number) {
    char *end;
    if (number->is_infinite) {
        end = put_byte(to, INFINITE);
    } else {
        const int64_t power = mr_keep_significant_digits(number);
        if (number->whole.size + number->fraction.size == 0) return put_byte(to, ZERO);
        end = put_digits(put_power(to, power), number->whole, number->fraction);
    }
    if (number->negative) mr_invert_code(to, end);
    return end;
}

/* Most numbers are a few digits and a point, whose code can be made within one word. Returns NULL
 * for any other text. */
static char *put_plain_number(char *to, mr_bytes text, char point) {
    if (text.size >= WORD_DIGITS) return NULL;
    uint64_t digits = 0;
    size_t point_at = text.size;
    for (size_t i = 0; i < text.size; i++) {
        const unsigned digit = (unsigned)(text.data[i] - '0');
        if (digit < 10)
            digits = digits << 4 | digit;
        else if (text.data[i] == point && point_at == text.size)
            point_at = i;
        else
            return NULL;
    }
    if (digits == 0) return NULL;
    const int decimals = point_at < text.size ? (int)(text.size - point_at - 1) : 0;
    const int unused = __builtin_clzll(digits) / 4;
    digits <<= 4 * unused;
    const int count = WORD_DIGITS - __builtin_ctzll(digits) / 4;
    digits = htobe64(digits + (0x1111111111111111 & ~(UINT64_MAX >> 4 * count)));
    to = put_byte(to, SMALL_POWER + WORD_DIGITS - unused - decimals);
    memcpy(to, &digits, sizeof digits);
    return to + count / 2 + 1;
}

/* Returns NULL if the text must be a number, and is not. */
static char *put_any_number(char *to, mr_bytes text, int order, char point) {
    char *end = put_plain_number(to, text, point);
    if (MR_LIKELY(end)) return end;
    mr_numeral number;
    /* The largest exponent also stands for any larger one, so it has no exact place. */
    if (mr_numeral_read(text, point, &number) && llabs(number.exponent) < MR_MAX_EXPONENT)
        return put_number(to, &number);
    if (!(order & MR_AS_NUMBER)) return NULL;
    return mr_numeral_take(&text, point, &number) ? put_number(to, &number) : put_byte(to, ZERO);
}

bool mr_order_key_append(mr_buffer *key, mr_cell cell, int order, char point, bool is_last) {
    char *start = mr_buffer_reserve(key, 2 * cell.text.size + MOST_OVERHEAD), *end;
    if (!(order & (MR_AS_NUMBER | MR_AS_FLOAT))) {
        const bool needs_end = !is_last || order & MR_REVERSED;
        end = needs_end ? put_text(start, cell.text) : mr_put_bytes(start, cell.text);
    } else if (order & MR_AS_FLOAT ? mr_cell_is_missing_number(cell) : cell.kind >= MR_CELL_EMPTY) {
        end = put_byte(start, MISSING);
        order &= ~MR_REVERSED;
    } else {
        end = put_any_number(start, cell.text, order, cell.kind == MR_CELL_NUMBER ? '.' : point);
        if (!end) return false;
    }
    if (order & MR_REVERSED) mr_invert_code(start, end);
    key->size += (size_t)(end - start);
    return true;
}
